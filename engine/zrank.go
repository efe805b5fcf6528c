package engine

func zrank(x *execution, args [][]byte) error { return x.rank("zrank", args, false) }

func zrevrank(x *execution, args [][]byte) error { return x.rank("zrevrank", args, true) }

func (x *execution) rank(name string, args [][]byte, reverse bool) error {
	withScore := len(args) == 4
	if len(args) > 4 {
		return ArityError(name)
	}
	if withScore && !is(args[3], "withscore") {
		return errSyntax
	}
	b, err := x.readBoard(args[1])
	if err != nil {
		return err
	}
	rank, found := b.RankOf(args[2])
	if reverse {
		rank = b.Len() - 1 - rank
	}
	switch {
	case found && withScore:
		x.out.Array(2)
		x.out.Int(rank)
		x.out.Score(b.Find(args[2]).Score)
	case found:
		x.out.Int(rank)
	case withScore:
		x.out.NullArray()
	default:
		x.out.Null()
	}
	return nil
}
