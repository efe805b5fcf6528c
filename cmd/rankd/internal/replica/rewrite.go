package replica

// This file rewrites the commands that set a deadline, and the forms that only a replica gets.

import (
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/rdb"
	"rankd/cmd/rankd/internal/rdbload"
	"rankd/engine/resp"
)

// replacedCommands have one key. rankd lacks them, but has other commands with their effects.
var replacedCommands = []string{"restore", "hsetex", "delifeq"}

// A timeUnit says how to read a command's time.
type timeUnit struct {
	milliseconds int64
	isLifetime   bool
}

// timeUnits has the options and the commands that take a time.
var timeUnits = map[string]timeUnit{
	"ex": {1000, true}, "px": {1, true}, "exat": {1000, false}, "pxat": {1, false},
	"expire": {1000, true}, "pexpire": {1, true}, "expireat": {1000, false}, "pexpireat": {1, false},
	"setex": {1000, true}, "psetex": {1, true},
}

func (t *translator) deadline(args [][]byte, i int, unit timeUnit) (int64, error) {
	n, err := parseInt(args, i)
	n *= unit.milliseconds
	if unit.isLifetime {
		n += t.now
	}
	return n, err
}

func (t *translator) heldDeadline(args [][]byte, i int, unit timeUnit) ([]byte, error) {
	deadline, err := t.deadline(args, i, unit)
	return rdbload.Decimal(rdbload.Hold(deadline)), err
}

// rewrite adds a command whose keys are all taken.
func (t *translator) rewrite(name string, args [][]byte, key []byte) (err error) {
	var deadline []byte
	switch name {
	case "expire", "pexpire", "expireat", "pexpireat": // Any condition has held on the source.
		deadline, err = t.heldDeadline(args, 2, timeUnits[name])
		args = rdbload.Command("PEXPIREAT", key, deadline)
	case "setex", "psetex":
		deadline, err = t.heldDeadline(args, 2, timeUnits[name])
		args = rdbload.Command("SET", key, args[3], []byte("PXAT"), deadline)
	case "set":
		err = t.holdOption(args, 3)
	case "getex", "increx":
		err = t.holdOption(args, 2)
	case "msetex":
		count, _ := parseInt(args, 1) // The keys were found by this count.
		err = t.holdOption(args, 2+2*int(count))
	case "delifeq":
		args = rdbload.Command("DEL", key)
	case "hsetex":
		args, err = t.withoutFieldOptions(args)
	case "xadd", "xtrim":
		args = withoutTrimLimit(args)
	case "restore":
		return t.restore(args)
	}
	if err != nil {
		return err
	}
	return t.add(key, args)
}

// holdOption holds the deadline among the options that start at an index.
func (t *translator) holdOption(args [][]byte, from int) (err error) {
	for i := from; i+1 < len(args); i++ {
		switch option := strings.ToLower(string(args[i])); option {
		case "ex", "px", "exat", "pxat":
			args[i] = []byte("PXAT")
			args[i+1], err = t.heldDeadline(args, i+1, timeUnits[option])
			return err
		case "ifeq", "ifne", "ifdeq", "ifdne": // The argument could look like an option.
			i++
		}
	}
	return nil
}

// withoutFieldOptions turns an HSETEX that sets no deadline into HSET. Redis 8 sends one for HINCRBYFLOAT.
func (t *translator) withoutFieldOptions(args [][]byte) ([][]byte, error) {
	for i := 2; i+2 < len(args); i++ {
		option := strings.ToLower(string(args[i]))
		if option == "fields" {
			return append(rdbload.Command("HSET", args[1]), args[i+2:]...), nil
		} else if _, isTime := timeUnits[option]; isTime {
			return nil, t.stop(args, args[1], "it makes fields expire, and in rankd only keys do")
		}
	}
	return nil, fmt.Errorf("%w: HSETEX lacks its fields", errMalformed)
}

// withoutTrimLimit drops the LIMIT that the source leaves behind when it makes an approximate trim exact.
func withoutTrimLimit(args [][]byte) [][]byte {
	for i := 2; i+1 < len(args); i++ {
		switch strings.ToLower(string(args[i])) {
		case "limit":
			return slices.Delete(args, i, i+2)
		case "maxlen", "minid":
			i++
			if string(args[i]) == "=" || string(args[i]) == "~" {
				i++
			}
		case "idmpauto":
			i++
		case "idmp":
			i += 2
		case "nomkstream", "keepref", "delref", "acked":
		default: // This is the ID, and the fields follow it.
			return args
		}
	}
	return args
}

func (t *translator) restore(args [][]byte) error {
	if len(args) < 4 {
		return fmt.Errorf("%w: RESTORE lacks its value", errMalformed)
	}
	key := rdb.Key{DB: t.db, Name: args[1], Deadline: rdb.NoDeadline}
	if string(args[2]) != "0" {
		isAbsolute := slices.ContainsFunc(args[4:], func(arg []byte) bool { return resp.Is(arg, "absttl") })
		deadline, err := t.deadline(args, 2, timeUnit{1, !isAbsolute})
		if err != nil {
			return err
		}
		key.Deadline = deadline
	}
	db, _ := t.Scope.place(t.db)
	writes, err := t.Loader.Restore(key, db, args[3])
	if err != nil {
		return fmt.Errorf("the value of RESTORE for %q: %w", key.Name, err)
	}
	for _, write := range writes {
		t.batch.Add(write)
	}
	return nil
}
