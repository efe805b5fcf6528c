package engine

func ping(x *execution, args [][]byte) error {
	switch len(args) {
	case 1:
		x.out.Status("PONG")
	case 2:
		x.out.Bulk(args[1])
	default:
		return ArityError("ping")
	}
	return nil
}

func echo(x *execution, args [][]byte) error {
	x.out.Bulk(args[1])
	return nil
}
