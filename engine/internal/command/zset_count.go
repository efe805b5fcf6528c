package command

import "rankd/engine/internal/value/sets"

func zcard(ctx *Context, args [][]byte) error {
	b, err := readBoard(ctx, args[1])
	if err != nil {
		return err
	}
	ctx.Out.Int(b.Len())
	return nil
}

func zcount(by rangeKind) Handler {
	return func(ctx *Context, args [][]byte) error {
		bounds, err := parseRange(by, args[2], args[3])
		if err != nil {
			return err
		}
		key, err := findRanged(ctx, args[1], by)
		if err != nil {
			return err
		}
		from, to := bounds.ranks(sets.Board(&key))
		ctx.Out.Int(to - from)
		return nil
	}
}
