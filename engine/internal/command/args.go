package command

import (
	"math"
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/resp"
)

func is(arg []byte, keyword string) bool { return resp.Is(arg, keyword) }

func parseInt(arg []byte) (int, error) {
	if n, ok := number.ParseInt(arg); ok {
		return n, nil
	}
	return 0, errNotInteger
}

// parseAtLeast returns refusal as the error unless arg is an integer of at least least.
func parseAtLeast(arg []byte, least int, refusal Error) (int, error) {
	if n, ok := number.ParseInt(arg); ok && n >= least {
		return n, nil
	}
	return 0, refusal
}

func parseIntPair(first, second []byte) (a, b int, err error) {
	a, err = parseInt(first)
	if err == nil {
		b, err = parseInt(second)
	}
	return a, b, err
}

func parseDatabase(arg []byte) (int, error) {
	db, err := parseInt(arg)
	switch {
	case err != nil:
		return 0, err
	case db < math.MinInt32 || db > math.MaxInt32:
		return 0, Errorf("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case db < 0 || db >= keyspace.Databases:
		return 0, errNoDatabase
	}
	return db, nil
}

func parseTimeout(arg []byte) (time.Duration, error) {
	long, ok := number.ParseLongDouble(arg)
	if !ok {
		return 0, Error("ERR timeout is not a float or out of range")
	}
	seconds, _ := long.Float64()
	switch milliseconds := math.Ceil(seconds * 1000); {
	case milliseconds >= math.MaxInt64:
		return 0, Error("ERR timeout is out of range")
	case milliseconds < 0:
		return 0, Error("ERR timeout is negative")
	default:
		const centuryMilliseconds = 100 * 365 * 24 * 3600 * 1000
		return time.Duration(min(milliseconds, centuryMilliseconds)) * time.Millisecond, nil
	}
}

// parsePopCount reads the optional count that follows the key of a pop.
func parsePopCount(args [][]byte) (count int, counted bool, err error) {
	switch len(args) {
	case 2:
		return 1, false, nil
	case 3:
		count, err = parseAtLeast(args[2], 0, errNotPositive)
		return count, true, err
	}
	return 0, false, errSyntax
}
