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
	var fields [][]byte
	for i := 2; i < len(args) && ctx.Space.Notifier.WantsFields(); i += 2 {
		fields = append(fields, args[i])
	}
	ctx.notifyFields("hset", args[1], fields...)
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
		ctx.notifyFields("hset", args[1], args[2:3]...)
	}
	ctx.Out.Flag(!found)
	return nil
}

func hdel(ctx *Context, key keyspace.Key, fields [][]byte) error {
	ctx.Out.Int(deleteFields(ctx, &key, fields, false))
	return nil
}

func deleteFields(ctx *Context, key *keyspace.Key, fields [][]byte, repliesWithValues bool) (deleted int) {
	var announced [][]byte
	for _, field := range fields {
		if repliesWithValues {
			replyField(ctx.Out, hashes.Dict(key), field)
		}
		existed := hashes.DeleteField(key, field)
		if existed {
			deleted++
		}
		if existed && ctx.Space.Notifier.WantsFields() {
			announced = append(announced, field)
		}
	}
	if deleted > 0 {
		ctx.notifyFields("hdel", key.Name(), announced...)
		key.NotifyIfDeleted()
	}
	return deleted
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
	deleteFields(ctx, &key, args[2:], true)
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
	ctx.notifyFields("hincrby", args[1], args[2:3]...)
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
	ctx.notifyFields("hincrbyfloat", args[1], args[2:3]...)
	ctx.Out.Bulk(sum)
	return nil
}
