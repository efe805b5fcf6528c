package engine

import (
	"cmp"
	"math"
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

// The blocking pops never wait here. The server runs one when Poppable says that
// it will find something, and tries again later if the reply is null after all.

func bzpop(side end) handler {
	return func(x *execution, args [][]byte) error {
		_, errTimeout := parseTimeout(args[len(args)-1])
		key, errKey := x.firstSortedSet(args[1 : len(args)-1])
		if err := cmp.Or(errTimeout, errKey); err != nil || key.Board().Len() == 0 {
			x.out.NullArray()
			return err
		}
		from, to := side.ranks(key.Board(), 1)
		entry := key.Board().At(from)
		x.out.Array(3)
		x.out.Bulk(key.Name())
		x.out.Bulk(entry.Member)
		x.out.Score(entry.Score)
		key.RemoveRange(from, to)
		return nil
	}
}

func bzmpop(x *execution, args [][]byte) error {
	query, errQuery := parseMultiPop(args[2:])
	_, errTimeout := parseTimeout(args[1])
	if err := cmp.Or(errQuery, errTimeout); err != nil {
		return err
	}
	return x.multiPop(query)
}

// Wait returns what a call with the flag Blocks waits for. A timeout of 0 is
// none. An error is the reply to send.
func (c *Call) Wait() (keys [][]byte, timeout time.Duration, err error) {
	if c.Command.Keys.CountAt == 0 {
		timeout, err = parseTimeout(c.Args[len(c.Args)-1])
		return c.Args[1 : len(c.Args)-1], timeout, err
	}
	query, errQuery := parseMultiPop(c.Args[2:])
	timeout, errTimeout := parseTimeout(c.Args[1])
	return query.keys, timeout, cmp.Or(errQuery, errTimeout)
}

func parseTimeout(arg []byte) (time.Duration, error) {
	long, ok := number.ParseLong(arg)
	if !ok {
		return 0, replyError("ERR timeout is not a float or out of range")
	}
	seconds, _ := long.Float64()
	switch milliseconds := math.Ceil(seconds * 1000); {
	case milliseconds >= math.MaxInt64:
		return 0, replyError("ERR timeout is out of range")
	case milliseconds < 0:
		return 0, replyError("ERR timeout is negative")
	default:
		const centuryMilliseconds = 100 * 365 * 24 * 3600 * 1000
		return time.Duration(min(milliseconds, centuryMilliseconds)) * time.Millisecond, nil
	}
}

// Poppable counts the members of a sorted set. ok is false for a key of another type.
func (e *Engine) Poppable(db int, name []byte) (n int, ok bool) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	key := e.space.Find(db, name)
	return key.Board().Len(), !key.Exists() || key.Kind() == keyspace.SortedSet
}
