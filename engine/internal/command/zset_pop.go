package command

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// end is the side of a board that a pop takes from.
type end bool

const (
	lowest  end = false
	highest end = true
)

// ranks returns the ranks of count members at this end, or of all members if there are fewer.
func (e end) ranks(b *board.Board, count int) (from, to int) {
	count = min(count, b.Len())
	if e == highest {
		return b.Len() - count, b.Len()
	}
	return 0, count
}

func (e end) popEvent() string {
	if e == highest {
		return "zpopmax"
	}
	return "zpopmin"
}

func zpop(side end) Handler {
	return func(ctx *Context, args [][]byte) error {
		count, counted, err := parsePopCount(args)
		if err != nil {
			return err
		}
		key, err := findWritable(ctx, args[1])
		if err != nil {
			return err
		}
		b := sets.Board(&key)
		from, to := side.ranks(b, count)
		if counted || from == to {
			replyEntries(ctx.Out, to-from, b.Range(from, to, side == highest), true)
		} else {
			replyPair(ctx.Out, b.At(from))
		}
		removeRange(ctx, args, &key, from, to)
		notifyRemoved(&key, sortedSetEvents, side.popEvent(), to-from)
		return nil
	}
}

func planPop(side end) planner {
	return func(ctx *Context, args [][]byte) plan {
		count, errCount := parseAtLeast(args[2], 0, errNotPositive)
		key, errKey := findWritable(ctx, args[1])
		if errCount != nil || errKey != nil || len(args) > 3 {
			return nil
		}
		from, to := side.ranks(sets.Board(&key), count)
		return planRemoval(&key, from, to)
	}
}

func planMultiPop(ctx *Context, args [][]byte) plan {
	query, errQuery := parseMultiPop(args[1:])
	key, errKey := firstSortedSet(ctx, query.keys)
	if errQuery != nil || errKey != nil {
		return nil
	}
	from, to := query.side.ranks(sets.Board(&key), query.count)
	return planRemoval(&key, from, to)
}

func zmpop(ctx *Context, args [][]byte) error {
	query, err := parseMultiPop(args[1:])
	if err != nil {
		return err
	}
	popped, err := popFirst(ctx, args, query)
	if err == nil && !popped {
		ctx.Out.NullArray()
	}
	return err
}

type multiPop struct {
	keys  [][]byte
	side  end
	count int
}

// parseMultiPop reads the arguments from numkeys on.
func parseMultiPop(args [][]byte) (q multiPop, err error) {
	n, err := parseAtLeast(args[0], 1, "ERR numkeys should be greater than 0")
	if err != nil {
		return q, err
	}
	if n >= len(args)-1 || !is(args[n+1], "min") && !is(args[n+1], "max") {
		return q, errSyntax
	}
	q = multiPop{keys: args[1 : n+1], side: end(is(args[n+1], "max")), count: 1}
	options := args[n+2:]
	if len(options) >= 2 && is(options[0], "count") {
		q.count, err = parseAtLeast(options[1], 1, "ERR count should be greater than 0")
		if err != nil {
			return q, err
		}
		options = options[2:]
	}
	if len(options) > 0 {
		return q, errSyntax
	}
	return q, nil
}

// popFirst pops from the first key that has members. If no key has any, it writes no reply.
func popFirst(ctx *Context, args [][]byte, q multiPop) (popped bool, err error) {
	key, err := firstSortedSet(ctx, q.keys)
	if err != nil || sets.Board(&key).Len() == 0 {
		return false, err
	}
	from, to := q.side.ranks(sets.Board(&key), q.count)
	ctx.Out.Array(2)
	ctx.Out.Bulk(key.Name())
	ctx.Out.Array(to - from)
	for entry := range sets.Board(&key).Range(from, to, q.side == highest) {
		replyPair(ctx.Out, entry)
		if ctx.Out.Overflowed() {
			break
		}
	}
	removeRange(ctx, args, &key, from, to)
	notifyRemoved(&key, sortedSetEvents, q.side.popEvent(), to-from)
	return true, nil
}

// firstSortedSet returns the first of some keys that has members, if any does.
func firstSortedSet(ctx *Context, names [][]byte) (key keyspace.Key, err error) {
	for _, name := range names {
		key, err = findWritable(ctx, name)
		if err != nil || sets.Board(&key).Len() > 0 {
			break
		}
	}
	return key, err
}

func replyPair(out *resp.Writer, entry board.Entry) {
	out.Array(2)
	out.Bulk(entry.Member)
	out.Score(entry.Score)
}
