package command

import "rankd/engine/resp"

func zrank(ctx *Context, args [][]byte) error { return replyRank(ctx, "zrank", args, false) }

func zrevrank(ctx *Context, args [][]byte) error { return replyRank(ctx, "zrevrank", args, true) }

func replyRank(ctx *Context, name string, args [][]byte, reverse bool) error {
	withScore, err := parseRank(name, args)
	if err != nil {
		return err
	}
	b, err := readBoard(ctx, args[1])
	if err != nil {
		return err
	}
	rank, found := b.RankOf(args[2])
	if reverse {
		rank = b.Len() - 1 - rank
	}
	score := 0.0
	if found && withScore {
		score = b.Find(args[2]).Score
	}
	writeRank(ctx.Out, rank, score, found, withScore)
	return nil
}

func parseRank(name string, args [][]byte) (withScore bool, err error) {
	switch {
	case len(args) > 4:
		return false, ArityError(name)
	case len(args) == 4 && !is(args[3], "withscore"):
		return false, errSyntax
	}
	return len(args) == 4, nil
}

func writeRank(out *resp.Writer, rank int, score float64, found, withScore bool) {
	switch {
	case found && withScore:
		out.Array(2)
		out.Int(rank)
		out.Score(score)
	case found:
		out.Int(rank)
	case withScore:
		out.NullArray()
	default:
		out.Null()
	}
}
