package command

import (
	"rankd/engine/internal/board"
	"rankd/engine/resp"
)

func zscore(ctx *Context, args [][]byte) error {
	b, err := readBoard(ctx, args[1])
	if err != nil {
		return err
	}
	replyScoreOf(ctx.Out, b, args[2])
	return nil
}

func zmscore(ctx *Context, args [][]byte) error {
	b, err := readBoard(ctx, args[1])
	if err != nil {
		return err
	}
	members := args[2:]
	ctx.Out.Array(len(members))
	for i, member := range members {
		ctx.Prefetcher.members(b, members, i)
		// Nulls and RESP3 scores are not strings, so the writer does not check them.
		replyScoreOf(ctx.Out, b, member)
		if !ctx.Out.Fits(0) {
			break
		}
	}
	return nil
}

func replyScoreOf(out *resp.Writer, b *board.Board, member []byte) {
	if ref := b.Find(member); ref.Found {
		out.Score(ref.Score)
	} else {
		out.Null()
	}
}
