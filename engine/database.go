package engine

import "math"

func selectDatabase(x *execution, args [][]byte) (err error) {
	db, err := parseDatabase(args[1])
	if err != nil {
		return err
	}
	x.db = db
	x.out.OK()
	return nil
}

func parseDatabase(arg []byte) (int, error) {
	db, err := parseInt(arg)
	switch {
	case err != nil:
		return 0, err
	case db < math.MinInt32 || db > math.MaxInt32:
		return 0, errorf("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case db < 0 || db >= Databases:
		return 0, replyError("ERR DB index is out of range")
	}
	return db, nil
}

func dbsize(x *execution, _ [][]byte) error {
	x.needAllKeys()
	x.out.Int(x.space.Len(x.db))
	return nil
}

func flushdb(x *execution, args [][]byte) error { return x.flush(args, x.db, x.db) }

func flushall(x *execution, args [][]byte) error { return x.flush(args, 0, Databases-1) }

// flush treats SYNC as ASYNC: the keys are gone at once, and their memory follows.
func (x *execution) flush(args [][]byte, first, last int) error {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "sync") && !is(args[1], "async") {
		return errSyntax
	}
	x.space.Flush(first, last)
	x.out.OK()
	return nil
}
