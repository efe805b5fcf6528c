package engine

import (
	"cmp"
	"math/rand/v2"

	"rankd/engine/internal/keyspace"
)

func hget(x *execution, key keyspace.Key, args [][]byte) error {
	x.replyFound(key.Dict().Get(args[0]))
	return nil
}

func hmget(x *execution, key keyspace.Key, fields [][]byte) error {
	x.out.Array(len(fields))
	for _, field := range fields {
		x.replyFound(key.Dict().Get(field))
	}
	return nil
}

func hexists(x *execution, key keyspace.Key, args [][]byte) error {
	_, found := key.Dict().Get(args[0])
	x.out.Flag(found)
	return nil
}

func hstrlen(x *execution, key keyspace.Key, args [][]byte) error {
	value, _ := key.Dict().Get(args[0])
	x.out.Int(len(value))
	return nil
}

func hlen(x *execution, key keyspace.Key, _ [][]byte) error {
	x.out.Int(key.Dict().Len())
	return nil
}

// hlist is HKEYS, HVALS or HGETALL.
func hlist(withFields, withValues bool) handler {
	return withKind(keyspace.Hash, func(x *execution, key keyspace.Key, _ [][]byte) error {
		if !x.expectFields(key.Dict(), key.Dict().Len(), withFields, withValues) {
			return nil
		}
		if withFields && withValues {
			x.out.Map(key.Dict().Len())
		} else {
			x.out.Array(key.Dict().Len())
		}
		for field, value := range key.Dict().All() {
			if withFields {
				x.out.Bulk(field)
			}
			if withValues {
				x.out.Bulk(value)
			}
			if x.out.Overflowed() {
				break
			}
		}
		return nil
	})
}

func hrandfield(x *execution, args [][]byte) error {
	pick, errPick := parsePick(args[2:], "withvalues")
	key, errKey := x.findKind(args[1], keyspace.Hash)
	if err := cmp.Or(errPick, errKey); err != nil {
		return err
	}
	d := key.Dict()
	if !pick.counted {
		var field []byte
		if key.Exists() {
			field, _ = d.At(rand.IntN(d.Len()))
		}
		x.replyFound(field, key.Exists())
		return nil
	}
	n, indexes := pick.indexes(d.Len(), rand.IntN)
	if err := x.reserveScratch(pick.scratchBytes(d.Len())); err != nil || !x.expectFields(d, n, true, pick.withValues) {
		return err
	}
	paired := x.startPairs(n, pick.withValues)
	for index := range indexes {
		if x.out.Overflowed() {
			break
		}
		field, value := d.At(index)
		if paired {
			x.out.Array(2)
		}
		if x.out.Bulk(field); pick.withValues {
			x.out.Bulk(value)
		}
	}
	return nil
}
