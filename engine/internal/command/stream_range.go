package command

import (
	"cmp"
	"iter"

	"rankd/engine/internal/value/streams"
)

func xlen(ctx *Context, args [][]byte) error {
	key, err := ctx.findKind(args[1], streams.Stream)
	ctx.Out.Int(streams.Of(&key).Len())
	return err
}

func xrange(ctx *Context, args [][]byte) error {
	return listStreamRange(ctx, args, args[2], args[3], (*streams.Value).Range)
}

func xrevrange(ctx *Context, args [][]byte) error {
	return listStreamRange(ctx, args, args[3], args[2], (*streams.Value).ReverseRange)
}

func listStreamRange(ctx *Context, args [][]byte, start, end []byte, entries func(stream *streams.Value, first, last streams.ID) iter.Seq[streams.Entry]) error {
	first, last, err := parseIDRange(start, end)
	count := noLimit
	for options := args[4:]; len(options) > 0 && err == nil; options = options[2:] {
		if len(options) < 2 || !is(options[0], "count") {
			return errSyntax
		}
		count, err = parseInt(options[1])
	}
	key, errKey := ctx.findKind(args[1], streams.Stream)
	switch err = cmp.Or(err, errKey); {
	case err != nil:
		return err
	case count <= 0 && key.Exists():
		ctx.Out.NullArray()
	default:
		replyStreamEntries(ctx.Out, entries(streams.Of(&key), first, last), count)
	}
	return nil
}
