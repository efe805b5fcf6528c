package command

import (
	"cmp"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
)

func zrem(ctx *Context, args [][]byte) error {
	return removeMembers(ctx, sets.SortedSet, args)
}

func removeMembers(ctx *Context, kind keyspace.Kind, args [][]byte) error {
	key, err := ctx.findKind(args[1], kind)
	if err := cmp.Or(err, checkUnsealed(&key)); err != nil {
		return err
	}
	members, removed := args[2:], 0
	for i, member := range members {
		ctx.Prefetcher.members(sets.Board(&key), members, i)
		if ref := sets.Board(&key).Find(member); ref.Found {
			sets.Remove(&key, &ref)
			removed++
		}
	}
	notifyRemoved(&key, membersClass(kind), ctx.eventName(), removed)
	ctx.Out.Int(removed)
	return nil
}

func zremrange(by rangeKind) Handler {
	return func(ctx *Context, args [][]byte) error {
		key, from, to, err := resolveRemoval(ctx, by, args)
		if err != nil {
			return err
		}
		removeRange(ctx, args, &key, from, to)
		notifyRemoved(&key, sortedSetEvents, ctx.eventName(), to-from)
		ctx.Out.Int(to - from)
		return nil
	}
}

func planRemoveRange(by rangeKind) planner {
	return func(ctx *Context, args [][]byte) plan {
		key, from, to, err := resolveRemoval(ctx, by, args)
		if err != nil {
			return nil
		}
		return planRemoval(&key, from, to)
	}
}

func resolveRemoval(ctx *Context, by rangeKind, args [][]byte) (key keyspace.Key, from, to int, err error) {
	bounds, err := parseRange(by, args[2], args[3])
	if err != nil {
		return key, 0, 0, err
	}
	key, err = findRanged(ctx, args[1], by)
	if err := cmp.Or(err, checkUnsealed(&key)); err != nil {
		return key, 0, 0, err
	}
	from, to = bounds.ranks(sets.Board(&key))
	return key, from, to, nil
}
