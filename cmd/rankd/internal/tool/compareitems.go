package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const noteChanged = "it was replaced during the comparison"

// An itemCheck reads a key on one server, and looks up each of its items on the other.
type itemCheck struct {
	itemReader
	pair *keyPair
	// findsExtras says that the check reads the target, and notes only the items that the source lacks.
	findsExtras bool
	hasMissing  bool
}

func newItemCheck(p *keyPair, read keyState) *itemCheck {
	return &itemCheck{itemReader: newItemReader(read), pair: p}
}

// otherKey is the key's name on the other server, which differs for an archive that sharding has renamed.
func (c *itemCheck) otherKey() string {
	if c.findsExtras {
		return c.pair.there.key
	}
	return c.pair.here.key
}

// isPositional reports whether the items have positions, as opposed to names.
func (r *itemReader) isPositional() bool {
	return r.typeName == "string" || r.typeName == "list" || r.typeName == rankingType
}

func checkItems(ctx context.Context, from, other *openDatabase, checks []*itemCheck) error {
	for len(checks) > 0 {
		n := countForRound(checks)
		if err := checkPieces(ctx, from, other, checks[:n]); err != nil {
			return err
		}
		checks = slices.DeleteFunc(slices.Clone(checks), func(check *itemCheck) bool { return check.isDone })
	}
	return nil
}

func checkPieces(ctx context.Context, from, other *openDatabase, checks []*itemCheck) error {
	reads, lookups := from.Pipeline(), other.Pipeline()
	for _, check := range checks {
		reads.Do(ctx, check.command(from.level)...)
	}
	pieces, _ := reads.Exec(ctx) // Each reply carries its own error.
	finishers := make([]func() error, len(checks))
	for i, check := range checks {
		before := check.itemReader
		before.key = check.otherKey()
		items, errRead := check.advance(pieces[i].(*redis.Cmd))
		found := askForItems(ctx, lookups, other.level, before, items)
		expiring, expiringOnOther := from.askForFieldExpiries(ctx, reads, &check.keyState, items), other.askForFieldExpiries(ctx, lookups, &check.keyState, items)
		finishers[i] = func() error {
			values, errLookup := found()
			fields, errExpiry := expiring()
			otherFields, errOtherExpiry := expiringOnOther()
			if err := cmp.Or(errRead, errLookup, errExpiry, errOtherExpiry); err != nil {
				return err
			}
			check.compare(items, values, append(fields, otherFields...))
			return nil
		}
	}
	_, _ = reads.Exec(ctx)
	_, _ = lookups.Exec(ctx)
	for i, check := range checks {
		if err := finishers[i](); isWrongType(err) {
			check.pair.note(noteChanged)
			check.isDone = true
		} else if err != nil {
			return fmt.Errorf("%q: %w", check.key, err)
		}
	}
	return nil
}

// askForItems adds the lookups of a piece to a pipeline. Once that has run, the result returns the values that were
// found, by name. The reader must be as it was before it read the piece.
func askForItems(ctx context.Context, lookups redis.Pipeliner, level int, reader itemReader, items []keyItem) func() (map[string][]string, error) {
	var replies []*redis.Cmd
	switch lookup := map[string]string{"zset": "ZMSCORE", "hash": "HMGET", "set": "SMISMEMBER"}[reader.typeName]; {
	case len(items) == 0:
	case lookup != "":
		reply := lookups.Do(ctx, namesCommand(items, lookup, reader.key)...)
		return func() (map[string][]string, error) { return parseLookup(reply, items) }
	case reader.isPositional():
		replies = append(replies, lookups.Do(ctx, reader.command(level)...))
	default:
		for _, entry := range items {
			replies = append(replies, lookups.Do(ctx, "XRANGE", reader.key, entry.name, entry.name))
		}
	}
	return func() (map[string][]string, error) {
		values := make(map[string][]string, len(items))
		for _, reply := range replies {
			found, err := reader.advance(reply)
			if err != nil {
				return nil, err
			}
			for _, item := range found {
				values[item.name] = item.value
			}
		}
		return values, nil
	}
}

func parseLookup(reply *redis.Cmd, items []keyItem) (map[string][]string, error) {
	answers, err := reply.Slice()
	if err != nil || len(answers) != len(items) {
		return nil, cmp.Or(err, errMalformedReply)
	}
	values := make(map[string][]string, len(items))
	for i, answer := range answers {
		if text, isText := answer.(string); isText {
			values[items[i].name] = []string{text}
		} else if answer == int64(1) {
			values[items[i].name] = nil
		}
	}
	return values, nil
}

var itemNouns = map[string]string{"zset": "member", "set": "member", "hash": "field", "stream": "entry", "list": "element", rankingType: "the row at rank"}

func (c *itemCheck) compare(items []keyItem, values map[string][]string, expiringFields []string) {
	for _, item := range items {
		value, isFound := values[item.name]
		switch {
		case !isFound && c.findsExtras:
			c.pair.note("%s exists only here", c.label(item))
		case !isFound:
			c.hasMissing = true
			if c.typeName != "list" { // The sizes of the two lists say this in one line.
				c.pair.note("%s is missing here", c.label(item))
			}
		case c.findsExtras, slices.Equal(item.value, value), c.typeName == "zset" && isSameScore(item.value[0], value[0]):
		default:
			c.pair.note("%s is %s", c.label(item), contrast(item.value, value))
		}
	}
	if !c.findsExtras {
		for _, field := range expiringFields {
			c.pair.note("field %.60q has an expiry, which rankd lacks", field)
		}
	}
}

func (c *itemCheck) label(item keyItem) string {
	switch {
	case c.isLongString():
		return "its value from byte " + item.name
	case c.typeName == "string":
		return "its value"
	case c.isPositional() || c.typeName == "stream":
		return itemNouns[c.typeName] + " " + item.name
	}
	return fmt.Sprintf("%s %.60q", itemNouns[c.typeName], item.name)
}

// isSameScore compares numbers, because servers print the same double with different digits.
func isSameScore(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errors.Join(errA, errB) == nil && x == y
}

// contrast shows two values that differ. It shortens long ones to the part where they begin to differ.
func contrast(there, here []string) string {
	const shownBytes, sharedBytes = 60, 20
	a, b := strings.Join(there, " "), strings.Join(here, " ")
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	show := func(text string) string {
		start := 0
		if max(len(a), len(b)) > shownBytes {
			start = max(0, same-sharedBytes)
		}
		end := min(len(text), start+shownBytes)
		shown := strconv.Quote(text[start:end])
		if start > 0 {
			shown = "..." + shown
		}
		if end < len(text) {
			shown += "..."
		}
		return shown
	}
	return show(a) + " there and " + show(b) + " here"
}
