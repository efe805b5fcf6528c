package command

import (
	"math/rand/v2"

	"rankd/engine/internal/board"
)

func zrandmember(ctx *Context, args [][]byte) error {
	pick, err := parsePick(args[2:], "withscores")
	if err != nil {
		return err
	}
	b, err := readBoard(ctx, args[1])
	if err != nil {
		return err
	}
	return replyPickedMembers(ctx, b, pick)
}

func replyPickedMembers(ctx *Context, b *board.Board, pick pick) error {
	switch {
	case pick.counted:
		n, ranks := pick.indexes(b.Len(), rand.IntN)
		if err := ctx.Runtime.ReserveScratch(pick.scratchBytes(b.Len())); err != nil {
			return err
		}
		if !expectMembers(ctx.Out, b, 0, b.Len(), n, pick.withValues) {
			return nil
		}
		replyEntries(ctx.Out, n, func(yield func(board.Entry) bool) {
			for rank := range ranks {
				if !yield(b.At(rank)) {
					return
				}
			}
		}, pick.withValues)
	case b.Len() == 0:
		ctx.Out.Null()
	default:
		ctx.Out.Bulk(b.At(rand.IntN(b.Len())).Member)
	}
	return nil
}
