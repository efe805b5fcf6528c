package engine

func zcard(x *execution, args [][]byte) error {
	b, err := x.readBoard(args[1])
	if err != nil {
		return err
	}
	x.out.Int(b.Len())
	return nil
}

func zcount(by rangeKind) handler {
	return func(x *execution, args [][]byte) error {
		bounds, err := parseRange(by, args[2], args[3])
		if err != nil {
			return err
		}
		key, err := x.findRanged(args[1], by)
		if err != nil {
			return err
		}
		from, to := bounds.ranks(key.Board())
		x.out.Int(to - from)
		return nil
	}
}
