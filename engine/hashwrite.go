package engine

import (
	"cmp"
	"slices"
	"strconv"

	"rankd/engine/internal/dict"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

// findHashToGrow looks up a hash that is about to get up to n more fields.
func (x *execution) findHashToGrow(name []byte, n int) (keyspace.Key, error) {
	key, err := x.findKind(name, keyspace.Hash)
	if key.Dict().Len()+n > dict.MaxLen {
		err = errTooMany
	}
	return key, err
}

func hset(x *execution, args [][]byte) error {
	added, err := x.setFields(args)
	x.out.Int(added)
	return err
}

func hmset(x *execution, args [][]byte) error {
	_, err := x.setFields(args)
	x.out.OK()
	return err
}

func (x *execution) setFields(args [][]byte) (added int, err error) {
	if len(args)%2 != 0 {
		return 0, ArityError(x.current.Command.Name)
	}
	key, err := x.findHashToGrow(args[1], len(args)/2-1)
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(args[2:], 2) {
		if key.SetField(pair[0], pair[1]) {
			added++
		}
	}
	return added, nil
}

func hsetnx(x *execution, args [][]byte) error {
	key, err := x.findHashToGrow(args[1], 1)
	if err != nil {
		return err
	}
	_, found := key.Dict().Get(args[2])
	x.out.Flag(!found && key.SetField(args[2], args[3]))
	return nil
}

func hdel(x *execution, key keyspace.Key, fields [][]byte) error {
	deleted := 0
	for _, field := range fields {
		if key.DeleteField(field) {
			deleted++
		}
	}
	x.out.Int(deleted)
	return nil
}

func hgetdel(x *execution, key keyspace.Key, args [][]byte) error {
	if !is(args[0], "fields") {
		return replyError("ERR Mandatory argument FIELDS is missing or not at the right position")
	}
	n, err := parseAtLeast(args[1], 1, "ERR Number of fields must be a positive integer")
	if err != nil {
		return err
	}
	if n != len(args)-2 {
		return replyError("ERR The `numfields` parameter must match the number of arguments")
	}
	x.out.Array(n)
	for _, field := range args[2:] {
		x.replyFound(key.Dict().Get(field))
		key.DeleteField(field)
	}
	return nil
}

func hincrby(x *execution, args [][]byte) error {
	amount, errAmount := parseInt(args[3])
	key, errKey := x.findHashToGrow(args[1], 1)
	stored, found := key.Dict().Get(args[2])
	sum, errSum := addInteger(stored, found, amount, replyError("ERR hash value is not an integer"))
	if err := cmp.Or(errAmount, errKey, errSum); err != nil {
		return err
	}
	key.SetField(args[2], strconv.AppendInt(nil, int64(sum), 10))
	x.out.Int(sum)
	return nil
}

func hincrbyfloat(x *execution, args [][]byte) error {
	amount, ok := number.ParseLong(args[3])
	if !ok {
		return errNotFloat
	}
	if amount.IsInf() {
		return replyError("ERR value is NaN or Infinity")
	}
	key, errKey := x.findHashToGrow(args[1], 1)
	stored, found := key.Dict().Get(args[2])
	sum, errSum := addFloat(stored, found, amount, replyError("ERR hash value is not a float"))
	if err := cmp.Or(errKey, errSum); err != nil {
		return err
	}
	key.SetField(args[2], sum)
	x.out.Bulk(sum)
	return nil
}
