package command

func zrank(ctx *Context, args [][]byte) error { return replyRank(ctx, "zrank", args, false) }

func zrevrank(ctx *Context, args [][]byte) error { return replyRank(ctx, "zrevrank", args, true) }

func replyRank(ctx *Context, name string, args [][]byte, reverse bool) error {
	withScore := len(args) == 4
	if len(args) > 4 {
		return ArityError(name)
	}
	if withScore && !is(args[3], "withscore") {
		return errSyntax
	}
	b, err := readBoard(ctx, args[1])
	if err != nil {
		return err
	}
	rank, found := b.RankOf(args[2])
	if reverse {
		rank = b.Len() - 1 - rank
	}
	switch {
	case found && withScore:
		ctx.Out.Array(2)
		ctx.Out.Int(rank)
		ctx.Out.Score(b.Find(args[2]).Score)
	case found:
		ctx.Out.Int(rank)
	case withScore:
		ctx.Out.NullArray()
	default:
		ctx.Out.Null()
	}
	return nil
}
