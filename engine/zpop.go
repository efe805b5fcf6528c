package engine

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// end is the side of a board that a pop takes from.
type end bool

const (
	lowest  end = false
	highest end = true
)

// ranks returns the count members at this end, or all if there are fewer.
func (e end) ranks(b *board.Board, count int) (from, to int) {
	if count = min(count, b.Len()); e == highest {
		return b.Len() - count, b.Len()
	}
	return 0, count
}

func zpop(side end) handler {
	return func(x *execution, args [][]byte) (err error) {
		count, counted := 1, len(args) == 3
		if len(args) > 3 {
			return errSyntax
		}
		if counted {
			if count, err = parseAtLeast(args[2], 0, errNotPositive); err != nil {
				return err
			}
		}
		key, err := x.findSortedSet(args[1])
		if err != nil {
			return err
		}
		b := key.Board()
		from, to := side.ranks(b, count)
		if counted || from == to {
			x.replyEntries(to-from, b.Range(from, to, side == highest), true)
		} else {
			x.replyPair(b.At(from))
		}
		key.RemoveRange(from, to)
		return nil
	}
}

func zmpop(x *execution, args [][]byte) error {
	query, err := parseMultiPop(args[1:])
	if err != nil {
		return err
	}
	return x.multiPop(query)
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
		if q.count, err = parseAtLeast(options[1], 1, "ERR count should be greater than 0"); err != nil {
			return q, err
		}
		options = options[2:]
	}
	if len(options) > 0 {
		return q, errSyntax
	}
	return q, nil
}

func (x *execution) multiPop(q multiPop) error {
	key, err := x.firstSortedSet(q.keys)
	if err != nil {
		return err
	}
	if key.Board().Len() == 0 {
		x.out.NullArray()
		return nil
	}
	from, to := q.side.ranks(key.Board(), q.count)
	x.out.Array(2)
	x.out.Bulk(key.Name())
	x.out.Array(to - from)
	for entry := range key.Board().Range(from, to, q.side == highest) {
		if x.replyPair(entry); x.out.Overflowed() {
			break
		}
	}
	key.RemoveRange(from, to)
	return nil
}

// firstSortedSet returns the first of some keys that has members, if any does.
func (x *execution) firstSortedSet(names [][]byte) (key keyspace.Key, err error) {
	for _, name := range names {
		if key, err = x.findSortedSet(name); err != nil || key.Board().Len() > 0 {
			break
		}
	}
	return key, err
}

func (x *execution) replyPair(entry board.Entry) {
	x.out.Array(2)
	x.out.Bulk(entry.Member)
	x.out.Score(entry.Score)
}
