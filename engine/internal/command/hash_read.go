package command

import (
	"cmp"
	"iter"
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
		d, n := hashes.Dict(&key), hashes.Dict(&key).Len()
		fits := func() bool { return expectFields(ctx.Out, d, n, withFields, withValues) }
		isLong := !d.IsPacked() && ctx.isLongRead(n+d.SizeBytes()/bytesPerCost)
		if isLong && ctx.fitsStreamed(fits) {
			streamFields(ctx, d, func(pairs iter.Seq2[[]byte, []byte]) { replyFields(ctx.Out, n, pairs, withFields, withValues) })
		} else if !isLong && fits() {
			replyFields(ctx.Out, n, d.All(), withFields, withValues)
		}
		return nil
	})
}

// bytesPerCost is how many bytes of a hash take as long to list as one short field does.
const bytesPerCost = 256

func replyFields(out *resp.Writer, n int, pairs iter.Seq2[[]byte, []byte], withFields, withValues bool) {
	if withFields && withValues {
		out.Map(n)
	} else {
		out.Array(n)
	}
	for field, value := range pairs {
		if withFields {
			out.Bulk(field)
		}
		if withValues {
			out.Bulk(value)
		}
		if out.Overflowed() {
			return
		}
	}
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
