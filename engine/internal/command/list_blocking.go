package command

import (
	"cmp"
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/lists"
)

func blockingPop(side listEnd) Handler {
	return func(ctx *Context, args [][]byte) error {
		names, _, errArgs := parseBlockingPop(args)
		key, errKey := firstList(ctx, names)
		if err := cmp.Or(errArgs, errKey); err != nil {
			return err
		}
		if !key.Exists() {
			ctx.replyNothingReady()
			return nil
		}
		ctx.Out.Array(2)
		ctx.Out.Bulk(key.Name())
		popOne(ctx, &key, side)
		return nil
	}
}

func blmpop(ctx *Context, args [][]byte) error {
	query, errQuery := parseListPop(args[2:])
	_, errTimeout := parseTimeout(args[1])
	if err := cmp.Or(errQuery, errTimeout); err != nil {
		return err
	}
	popped, err := query.run(ctx)
	if err == nil && !popped {
		ctx.replyNothingReady()
	}
	return err
}

func blmove(ctx *Context, args [][]byte) error {
	move, errMove := parseListMove(args[1 : len(args)-1])
	_, errTimeout := parseTimeout(args[len(args)-1])
	if err := cmp.Or(errMove, errTimeout); err != nil {
		return err
	}
	moved, err := move.run(ctx)
	switch {
	case err != nil || moved:
	case ctx.Runtime.IsNested(): // Redis gives a null string where the call cannot wait, and a null array at a timeout.
		ctx.Out.Null()
	default:
		ctx.replyNothingReady()
	}
	return err
}

func parseBlockingListPop(args [][]byte) (keys [][]byte, timeout time.Duration, err error) {
	query, errQuery := parseListPop(args[2:])
	timeout, errTimeout := parseTimeout(args[1])
	return query.keys, timeout, cmp.Or(errQuery, errTimeout)
}

func parseBlockingMove(args [][]byte) (keys [][]byte, timeout time.Duration, err error) {
	_, errMove := parseListMove(args[1 : len(args)-1])
	timeout, errTimeout := parseTimeout(args[len(args)-1])
	return args[1:2], timeout, cmp.Or(errMove, errTimeout)
}

// countElements counts a key's elements, since each waiting call takes at least one.
func countElements(key *keyspace.Key) (calls int, ok bool) {
	return lists.Of(key).Len(), checkKind(key, lists.List) == nil
}
