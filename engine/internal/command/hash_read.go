package command

import (
	"cmp"
	"math/rand/v2"

	"rankd/engine/internal/dict"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/resp"
)

func hget(ctx *Context, key keyspace.Key, args [][]byte) error {
	replyField(ctx.Out, hashes.Dict(&key), args[0])
	return nil
}

func hmget(ctx *Context, key keyspace.Key, fields [][]byte) error {
	ctx.Out.Array(len(fields))
	for _, field := range fields {
		replyField(ctx.Out, hashes.Dict(&key), field)
	}
	return nil
}

func replyField(out *resp.Writer, d *dict.Dict, field []byte) {
	value, found := d.Get(field)
	replyFound(out, value, found)
}

func hexists(ctx *Context, key keyspace.Key, args [][]byte) error {
	_, found := hashes.Dict(&key).Get(args[0])
	ctx.Out.Flag(found)
	return nil
}

func hstrlen(ctx *Context, key keyspace.Key, args [][]byte) error {
	value, _ := hashes.Dict(&key).Get(args[0])
	ctx.Out.Int(len(value))
	return nil
}

func hlen(ctx *Context, key keyspace.Key, _ [][]byte) error {
	ctx.Out.Int(hashes.Dict(&key).Len())
	return nil
}

// hlist makes the handler of HKEYS, HVALS or HGETALL.
func hlist(withFields, withValues bool) Handler {
	return withKind(hashes.Hash, func(ctx *Context, key keyspace.Key, _ [][]byte) error {
		if !expectFields(ctx.Out, hashes.Dict(&key), hashes.Dict(&key).Len(), withFields, withValues) {
			return nil
		}
		if withFields && withValues {
			ctx.Out.Map(hashes.Dict(&key).Len())
		} else {
			ctx.Out.Array(hashes.Dict(&key).Len())
		}
		for field, value := range hashes.Dict(&key).All() {
			if withFields {
				ctx.Out.Bulk(field)
			}
			if withValues {
				ctx.Out.Bulk(value)
			}
			if ctx.Out.Overflowed() {
				break
			}
		}
		return nil
	})
}

func hrandfield(ctx *Context, args [][]byte) error {
	pick, errPick := parsePick(args[2:], "withvalues")
	key, errKey := ctx.findKind(args[1], hashes.Hash)
	if err := cmp.Or(errPick, errKey); err != nil {
		return err
	}
	d := hashes.Dict(&key)
	if !pick.counted {
		var field []byte
		if key.Exists() {
			field, _ = d.At(rand.IntN(d.Len()))
		}
		replyFound(ctx.Out, field, key.Exists())
		return nil
	}
	n, indexes := pick.indexes(d.Len(), rand.IntN)
	if err := ctx.Runtime.ReserveScratch(pick.scratchBytes(d.Len())); err != nil {
		return err
	}
	if !expectFields(ctx.Out, d, n, true, pick.withValues) {
		return nil
	}
	paired := startPairs(ctx.Out, n, pick.withValues)
	for index := range indexes {
		if ctx.Out.Overflowed() {
			break
		}
		field, value := d.At(index)
		if paired {
			ctx.Out.Array(2)
		}
		ctx.Out.Bulk(field)
		if pick.withValues {
			ctx.Out.Bulk(value)
		}
	}
	return nil
}
