package command

import (
	"cmp"
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
)

func bzpop(side end) Handler {
	return func(ctx *Context, args [][]byte) error {
		names, _, errArgs := parseBlockingPop(args)
		key, errKey := firstSortedSet(ctx, names)
		if err := cmp.Or(errArgs, errKey); err != nil {
			return err
		}
		if sets.Board(&key).Len() == 0 {
			ctx.replyNothingReady()
			return nil
		}
		from, to := side.ranks(sets.Board(&key), 1)
		entry := sets.Board(&key).At(from)
		ctx.Out.Array(3)
		ctx.Out.Bulk(key.Name())
		ctx.Out.Bulk(entry.Member)
		ctx.Out.Score(entry.Score)
		sets.RemoveRange(&key, from, to)
		notifyRemoved(&key, sortedSetEvents, side.popEvent(), 1)
		return nil
	}
}

func bzmpop(ctx *Context, args [][]byte) error {
	query, errQuery := parseMultiPop(args[2:])
	_, errTimeout := parseTimeout(args[1])
	if err := cmp.Or(errQuery, errTimeout); err != nil {
		return err
	}
	popped, err := popFirst(ctx, args, query)
	if err == nil && !popped {
		ctx.replyNothingReady()
	}
	return err
}

func parseBlockingPop(args [][]byte) (keys [][]byte, timeout time.Duration, err error) {
	timeout, err = parseTimeout(args[len(args)-1])
	return args[1 : len(args)-1], timeout, err
}

func parseBlockingMultiPop(args [][]byte) (keys [][]byte, timeout time.Duration, err error) {
	query, errQuery := parseMultiPop(args[2:])
	timeout, errTimeout := parseTimeout(args[1])
	return query.keys, timeout, cmp.Or(errQuery, errTimeout)
}

// countPoppable counts a key's members, since each waiting pop takes at least one.
func countPoppable(key *keyspace.Key) (calls int, ok bool) {
	return sets.Board(key).Len(), checkKind(key, sets.SortedSet) == nil
}
