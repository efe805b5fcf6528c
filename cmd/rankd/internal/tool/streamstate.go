package tool

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const largestStreamID = "18446744073709551615-18446744073709551615"

// compareStreamIDs orders two IDs as a server prints them, which is without leading zeros.
func compareStreamIDs(a, b string) int {
	timeA, sequenceA, _ := strings.Cut(a, "-")
	timeB, sequenceB, _ := strings.Cut(b, "-")
	return cmp.Or(cmp.Compare(len(timeA), len(timeB)), cmp.Compare(timeA, timeB), cmp.Compare(len(sequenceA), len(sequenceB)), cmp.Compare(sequenceA, sequenceB))
}

// streamState has the fields of XINFO STREAM and XINFO GROUPS. A field that is null is empty.
type streamState struct {
	fields map[string]string
	groups []map[string]string // sorted by name
}

func (s streamState) lastID() string { return s.fields["last-generated-id"] }

func (d *openDatabase) readStreamState(ctx context.Context, key string) (s streamState, err error) {
	s.fields, err = namedValues(d.Do(ctx, "XINFO", "STREAM", key).Slice())
	if err == nil && s.fields["groups"] != "0" {
		s.groups, err = namedRecords(d.Do(ctx, "XINFO", "GROUPS", key))
	}
	return s, err
}

func (d *openDatabase) readConsumers(ctx context.Context, key, group string) (names []string, err error) {
	consumers, err := namedRecords(d.Do(ctx, "XINFO", "CONSUMERS", key, group))
	for _, consumer := range consumers {
		names = append(names, consumer["name"])
	}
	return names, err
}

func namedRecords(reply *redis.Cmd) (records []map[string]string, err error) {
	listed, err := reply.Slice()
	for _, element := range listed {
		fields, _ := element.([]any)
		record, _ := namedValues(fields, nil)
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b map[string]string) int { return cmp.Compare(a["name"], b["name"]) })
	return records, err
}

// isStreamGone reports whether a read has failed because a stream or one of its groups was deleted meanwhile.
func isStreamGone(err error) bool {
	return isWrongType(err) || redis.HasErrorPrefix(err, "no such key") || redis.HasErrorPrefix(err, "NOGROUP")
}

// pendingEntry is a row of XPENDING.
type pendingEntry struct{ id, consumer, idleMilliseconds, deliveries string }

// isReleased reports whether XNACK has taken the entry from its consumer.
func (p *pendingEntry) isReleased() bool { return p.consumer == "" && p.idleMilliseconds == "-1" }

// A pendingReader reads the pending entries of a group in pages.
type pendingReader struct {
	from          *openDatabase
	key, group    string
	start, lastID string
	pageSize      int
	page          []pendingEntry
	isDone        bool
}

// peek returns the next entry, or nil after the last.
func (r *pendingReader) peek(ctx context.Context) (*pendingEntry, error) {
	if len(r.page) == 0 && !r.isDone {
		rows, err := r.from.Do(ctx, "XPENDING", r.key, r.group, cmp.Or(r.start, "-"), r.lastID, r.pageSize).Slice()
		if err != nil {
			return nil, err
		}
		r.isDone = len(rows) < r.pageSize
		for _, row := range rows {
			cells := flatten(nil, row)
			if len(cells) < 4 {
				return nil, errMalformedReply
			}
			r.page = append(r.page, pendingEntry{cells[0], cells[1], cells[2], cells[3]})
			r.start, r.isDone = "("+cells[0], r.isDone || cells[0] == r.lastID
		}
	}
	if len(r.page) == 0 {
		return nil, nil
	}
	return &r.page[0], nil
}

// skip passes the entry that peek has returned.
func (r *pendingReader) skip() { r.page = r.page[1:] }

// numberIn returns 0 for a text that is not a number, such as that of an absent field.
func numberIn(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
