package command

import (
	"cmp"
	"slices"
	"strconv"

	"rankd/engine/internal/dict"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/hashes"
)

// findHashToGrow looks up a hash that is about to get up to n more fields.
func findHashToGrow(ctx *Context, name []byte, n int) (keyspace.Key, error) {
	key, err := ctx.findKind(name, hashes.Hash)
	if hashes.Dict(&key).Len()+n > dict.MaxLen {
		err = errTooMany
	}
	return key, err
}

func hset(ctx *Context, args [][]byte) error {
	added, err := setFields(ctx, args)
	ctx.Out.Int(added)
	return err
}

func hmset(ctx *Context, args [][]byte) error {
	_, err := setFields(ctx, args)
	ctx.Out.OK()
	return err
}

func setFields(ctx *Context, args [][]byte) (added int, err error) {
	if len(args)%2 != 0 {
		return 0, ArityError(ctx.Command.Name)
	}
	key, err := findHashToGrow(ctx, args[1], len(args)/2-1)
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(args[2:], 2) {
		isNew := hashes.SetField(&key, pair[0], pair[1])
		if isNew {
			added++
		}
	}
	return added, nil
}

func hsetnx(ctx *Context, args [][]byte) error {
	key, err := findHashToGrow(ctx, args[1], 1)
	if err != nil {
		return err
	}
	_, found := hashes.Dict(&key).Get(args[2])
	if !found {
		hashes.SetField(&key, args[2], args[3])
	}
	ctx.Out.Flag(!found)
	return nil
}

func hdel(ctx *Context, key keyspace.Key, fields [][]byte) error {
	deleted := 0
	for _, field := range fields {
		existed := hashes.DeleteField(&key, field)
		if existed {
			deleted++
		}
	}
	ctx.Out.Int(deleted)
	return nil
}

func hgetdel(ctx *Context, key keyspace.Key, args [][]byte) error {
	if !is(args[0], "fields") {
		return Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	}
	n, err := parseAtLeast(args[1], 1, "ERR Number of fields must be a positive integer")
	if err != nil {
		return err
	}
	if n != len(args)-2 {
		return Error("ERR The `numfields` parameter must match the number of arguments")
	}
	ctx.Out.Array(n)
	for _, field := range args[2:] {
		replyField(ctx.Out, hashes.Dict(&key), field)
		hashes.DeleteField(&key, field)
	}
	return nil
}

func hincrby(ctx *Context, args [][]byte) error {
	amount, errAmount := parseInt(args[3])
	key, errKey := findHashToGrow(ctx, args[1], 1)
	stored, found := hashes.Dict(&key).Get(args[2])
	sum, errSum := addInteger(stored, found, amount, Error("ERR hash value is not an integer"))
	if err := cmp.Or(errAmount, errKey, errSum); err != nil {
		return err
	}
	hashes.SetField(&key, args[2], strconv.AppendInt(nil, int64(sum), 10))
	ctx.Out.Int(sum)
	return nil
}

func hincrbyfloat(ctx *Context, args [][]byte) error {
	amount, ok := number.ParseLongDouble(args[3])
	if !ok {
		return errNotFloat
	}
	if amount.IsInf() {
		return Error("ERR value is NaN or Infinity")
	}
	key, errKey := findHashToGrow(ctx, args[1], 1)
	stored, found := hashes.Dict(&key).Get(args[2])
	sum, errSum := addFloat(stored, found, amount, Error("ERR hash value is not a float"))
	if err := cmp.Or(errKey, errSum); err != nil {
		return err
	}
	hashes.SetField(&key, args[2], sum)
	ctx.Out.Bulk(sum)
	return nil
}
