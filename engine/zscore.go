package engine

import "rankd/engine/internal/board"

func zscore(x *execution, args [][]byte) error {
	b, err := x.readBoard(args[1])
	if err != nil {
		return err
	}
	x.replyScoreOf(b, args[2])
	return nil
}

func zmscore(x *execution, args [][]byte) error {
	b, err := x.readBoard(args[1])
	if err != nil {
		return err
	}
	members := args[2:]
	x.out.Array(len(members))
	for i, member := range members {
		x.warmMembers(b, members, i)
		// Nulls and RESP3 scores are not strings, so the writer does not check them.
		if x.replyScoreOf(b, member); !x.out.Fits(0) {
			break
		}
	}
	return nil
}

func (x *execution) replyScoreOf(b *board.Board, member []byte) {
	if ref := b.Find(member); ref.Found {
		x.out.Score(ref.Score)
	} else {
		x.out.Null()
	}
}
