package tool

// This file puts together what the groups hold of each spread board, and judges it.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"rankd/engine"
	"rankd/engine/slot"
)

// askSpreadKeys sends SHARDING BOARDS or SNAPSHOT BOARDS.
func askSpreadKeys(ctx context.Context, do func(context.Context, ...any) *redis.Cmd, args ...any) (keys []engine.SpreadKey, err error) {
	text, err := do(ctx, args...).Text()
	if err != nil {
		return nil, withoutErrorCode(err)
	}
	return keys, json.Unmarshal([]byte(text), &keys)
}

// surveyBoards asks some groups for their heads and parts. They answer at different moments.
func surveyBoards(ctx context.Context, client *redis.Client, groupNames []string) ([]*surveyedBoard, error) {
	var all []engine.SpreadKey
	for _, name := range groupNames {
		keys, err := askSpreadKeys(ctx, client.Do, "SHARDING", "BOARDS", name)
		if err != nil {
			return nil, fmt.Errorf("listing the spread boards of %s: %w", name, err)
		}
		all = append(all, keys...)
	}
	return gatherBoards(all), nil
}

// boardID tells a spread board from others that have had its name.
type boardID struct {
	name   string
	layout uint64
}

// surveyedBoard has those keys of a spread board that were found.
type surveyedBoard struct {
	boardID
	head  *engine.SpreadKey
	parts []*engine.SpreadKey // by index; nil for a missing part
	owner *surveyedBoard      // see SpreadKey.Owner
}

// gatherBoards returns the boards in the order of their names.
func gatherBoards(keys []engine.SpreadKey) []*surveyedBoard {
	byID := map[boardID]*surveyedBoard{}
	for i := range keys {
		key, id := &keys[i], boardID{string(keys[i].Board), keys[i].Layout}
		if byID[id] == nil {
			byID[id] = &surveyedBoard{boardID: id, parts: make([]*engine.SpreadKey, max(key.Parts, 0))}
		}
		if b := byID[id]; key.Index < 0 {
			b.head = key
		} else if key.Index < len(b.parts) {
			b.parts[key.Index] = key
		}
	}
	boards := slices.SortedFunc(maps.Values(byID), func(a, b *surveyedBoard) int {
		return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.layout, b.layout))
	})
	for _, b := range boards {
		if b.head != nil && b.head.Owner != nil {
			b.owner = findHead(boards, b.head.Owner)
		}
	}
	return boards
}

// slots returns those of the parts, including the parts that a head has yet to make.
func (b *surveyedBoard) slots() (slots slot.Set) {
	for _, part := range b.parts {
		if part != nil {
			slots.Add(part.Slot)
		}
	}
	if b.head != nil {
		for _, n := range b.head.PartSlots {
			slots.Add(int(n))
		}
	}
	return slots
}

func (b *surveyedBoard) isCopying() bool {
	return b.head != nil && (b.head.Phase == engine.HeadCopying || b.head.Phase == engine.HeadFrozen)
}

// isAmong reports whether another survey has found the board with each key at the same step. As no key ever returns
// to an earlier step, the board then really was in that state at some moment between the two surveys.
func (b *surveyedBoard) isAmong(others []*surveyedBoard) bool {
	isSame := func(x, y *engine.SpreadKey) bool { return x == y || x != nil && y != nil && x.IsInStateOf(y) }
	return slices.ContainsFunc(others, func(other *surveyedBoard) bool {
		return other.boardID == b.boardID && isSame(b.head, other.head) && slices.EqualFunc(b.parts, other.parts, isSame)
	})
}

// partsWhere lists the indexes of some parts, in the notation of slots.
func (b *surveyedBoard) partsWhere(holds func(part *engine.SpreadKey) bool) (indexes slot.Set) {
	for i, part := range b.parts {
		if holds(part) {
			indexes.Add(i)
		}
	}
	return indexes
}

// damage says what keeps the servers from making a whole board of the keys, or from making none of them. It is
// empty if they only have to finish a change, or to collect some parts. The time is in Unix milliseconds.
func (b *surveyedBoard) damage(now int) string {
	isLive := func(part *engine.SpreadKey) bool {
		return part != nil && part.Phase != engine.PartDormant && (part.Deadline == 0 || part.Deadline >= now)
	}
	missing, live := b.partsWhere(func(part *engine.SpreadKey) bool { return part == nil }), b.partsWhere(isLive)
	if b.owner != nil && b.owner.head.Phase == engine.HeadPublishing && b.head.Phase == engine.HeadPublishing {
		// The part of a new archive appears when the board's part ends its season.
		missing = missing.Without(b.owner.partsWhere(func(part *engine.SpreadKey) bool { return part != nil && part.Phase == engine.PartFenced }))
	}
	switch {
	case b.head == nil && live.Len() > 0:
		return fmt.Sprintf("has no head, but still %s of %d", describeParts(live), len(b.parts))
	case b.isCopying() && live.Len() > 0:
		return fmt.Sprintf("is still being spread, although it serves from %s", describeParts(live))
	case b.head == nil, b.isCopying():
		return ""
	case missing.Len() > 0 && b.head.Phase != engine.HeadDeleting:
		return fmt.Sprintf("lacks %s of %d", describeParts(missing), len(b.parts))
	}
	if stale := b.partsWhere(func(part *engine.SpreadKey) bool { return part != nil && !isInStep(b.head, part) }); stale.Len() > 0 {
		return fmt.Sprintf("has its head and %s of %d from different moments", describeParts(stale), len(b.parts))
	}
	return ""
}

// isInStep reports whether a part is at a step from which the driver can bring it to its head's.
func isInStep(head, part *engine.SpreadKey) bool {
	switch part.Phase {
	case engine.PartDormant:
		return head.Phase != engine.HeadSettled && part.Attempt == head.Attempt && part.Staged >= head.Staged
	case engine.PartFenced:
		return head.Phase != engine.HeadSettled && part.Attempt == head.Attempt
	default:
		return head.Phase != engine.HeadDeleting && part.Version == head.Version && part.Attempt <= head.Attempt
	}
}

func describeParts(indexes slot.Set) string {
	if indexes.Len() == 1 {
		return "part " + indexes.String()
	}
	return "the parts " + abbreviate(indexes)
}

func (b *surveyedBoard) String() string { return "the spread board " + strconv.Quote(b.name) }

// describeDamage adds what an operator can do.
func (b *surveyedBoard) describeDamage(now int) string {
	return fmt.Sprintf("%s %s; LB.ALTER with PARTS %d repairs it, with lost parts empty, and DEL removes it", b, b.damage(now), len(b.parts))
}

func damagedBoards(boards []*surveyedBoard, now int) []*surveyedBoard {
	return slices.DeleteFunc(slices.Clone(boards), func(b *surveyedBoard) bool { return b.damage(now) == "" })
}

func findHead(boards []*surveyedBoard, name []byte) *surveyedBoard {
	for _, b := range boards {
		if b.head != nil && bytes.Equal(b.head.Board, name) {
			return b
		}
	}
	return nil
}
