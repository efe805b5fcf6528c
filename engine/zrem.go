package engine

import "rankd/engine/internal/keyspace"

func zrem(x *execution, args [][]byte) error {
	return x.removeMembers(keyspace.SortedSet, args)
}

func (x *execution) removeMembers(kind keyspace.Kind, args [][]byte) error {
	key, err := x.findKind(args[1], kind)
	if err != nil {
		return err
	}
	members, removed := args[2:], 0
	for i, member := range members {
		x.warmMembers(key.Board(), members, i)
		if ref := key.Board().Find(member); ref.Found {
			key.Remove(&ref)
			removed++
		}
	}
	x.out.Int(removed)
	return nil
}

func zremrange(by rangeKind) handler {
	return func(x *execution, args [][]byte) error {
		bounds, err := parseRange(by, args[2], args[3])
		if err != nil {
			return err
		}
		key, err := x.findRanged(args[1], by)
		if err != nil {
			return err
		}
		from, to := bounds.ranks(key.Board())
		key.RemoveRange(from, to)
		x.out.Int(to - from)
		return nil
	}
}
