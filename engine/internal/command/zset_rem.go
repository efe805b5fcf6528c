package command

import "rankd/engine/internal/keyspace"

func zrem(ctx *Context, args [][]byte) error {
	return removeMembers(ctx, keyspace.SortedSet, args)
}

func removeMembers(ctx *Context, kind keyspace.Kind, args [][]byte) error {
	key, err := ctx.findKind(args[1], kind)
	if err != nil {
		return err
	}
	members, removed := args[2:], 0
	for i, member := range members {
		ctx.Prefetcher.members(key.Board(), members, i)
		if ref := key.Board().Find(member); ref.Found {
			key.Remove(&ref)
			removed++
		}
	}
	ctx.Out.Int(removed)
	return nil
}

func zremrange(by rangeKind) Handler {
	return func(ctx *Context, args [][]byte) error {
		bounds, err := parseRange(by, args[2], args[3])
		if err != nil {
			return err
		}
		key, err := findRanged(ctx, args[1], by)
		if err != nil {
			return err
		}
		from, to := bounds.ranks(key.Board())
		key.RemoveRange(from, to)
		ctx.Out.Int(to - from)
		return nil
	}
}
