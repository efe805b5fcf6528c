package command

import (
	"math"
	"math/big"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/texts"
)

// incr makes the handler of INCR, DECR, INCRBY or DECRBY. Without an argument, the amount is 1.
func incr(sign int) Handler {
	return func(ctx *Context, args [][]byte) (err error) {
		amount := 1
		if len(args) > 2 {
			amount, err = parseInt(args[2])
			if err != nil {
				return err
			}
		}
		if sign < 0 && amount == math.MinInt {
			return Error("ERR decrement would overflow")
		}
		key, err := ctx.findKind(args[1], texts.String)
		if err != nil {
			return err
		}
		sum, err := addInteger(texts.Get(&key), key.Exists(), sign*amount, errNotInteger)
		if err != nil {
			return err
		}
		texts.Set(&key, strconv.AppendInt(ctx.digits[:0], int64(sum), 10))
		key.Notify(stringEvents, "incrby")
		ctx.Out.Int(sum)
		return nil
	}
}

// addInteger adds to a stored number, which is 0 if it was not found.
func addInteger(stored []byte, found bool, amount int, errStored error) (int, error) {
	n, ok := number.ParseInt(stored)
	switch {
	case !found:
		return amount, nil
	case !ok:
		return 0, errStored
	case n+amount > n != (amount > 0):
		return 0, errOverflow
	}
	return n + amount, nil
}

func incrbyfloat(ctx *Context, key keyspace.Key, args [][]byte) error {
	amount, ok := number.ParseLongDouble(args[0])
	if !ok {
		return errNotFloat
	}
	sum, err := addFloat(texts.Get(&key), key.Exists(), amount, errNotFloat)
	if err != nil {
		return err
	}
	texts.Set(&key, sum)
	key.Notify(stringEvents, "incrbyfloat")
	ctx.Out.Bulk(sum)
	return nil
}

func addFloat(stored []byte, found bool, amount *big.Float, errStored error) ([]byte, error) {
	var ok bool
	n := new(big.Float)
	if found {
		n, ok = number.ParseLongDouble(stored)
		if !ok {
			return nil, errStored
		}
	}
	n, ok = number.AddLongDouble(n, amount)
	if !ok {
		return nil, errNotFinite
	}
	return number.FormatLongDouble(n), nil
}
