package replica

// This file handles the commands that name both keys that are taken and keys that are left out.

import (
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/rdbload"
	"rankd/engine/resp"
)

const reasonLeftOut = "its value comes from a key that is left out"

// split keeps the command's effect on the keys that are taken, if that does not depend on the value of another key.
func (t *translator) split(name string, args, keys [][]byte) error {
	first := keys[0]
	switch {
	case name == "del" || name == "unlink":
		taken := slices.DeleteFunc(keys, func(key []byte) bool { return !t.takes(key) })
		return t.add(taken[0], rdbload.Command("UNLINK", taken...))
	case name == "mset" || name == "msetnx":
		return t.setEach(args[1:], nil)
	case name == "msetex":
		return t.setEach(args[2:2+2*len(keys)], args[2+2*len(keys):])
	case name == "smove" && t.takes(first):
		return t.add(first, rdbload.Command("SREM", first, args[3]))
	case name == "smove":
		return t.add(keys[1], rdbload.Command("SADD", keys[1], args[3]))
	case name == "sort" || strings.HasSuffix(name, "store"): // The first key is the only one that is written.
		if !t.takes(first) {
			return nil
		}
	case !t.takes(first):
	case name == "rename" || name == "renamenx":
		return t.add(first, rdbload.Command("UNLINK", first))
	case name == "rpoplpush" || name == "lmove" && resp.Is(args[3], "right"):
		return t.add(first, rdbload.Command("RPOP", first))
	case name == "lmove":
		return t.add(first, rdbload.Command("LPOP", first))
	}
	return t.stop(args, keys[slices.IndexFunc(keys, t.takes)], reasonLeftOut)
}

func (t *translator) setEach(pairs, options [][]byte) error {
	for pair := range slices.Chunk(pairs, 2) {
		if t.takes(pair[0]) {
			if err := t.rewrite("set", slices.Concat(rdbload.Command("SET", pair...), options), pair[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveOrCopy handles the two commands that can write to another database.
func (t *translator) moveOrCopy(name string, args [][]byte) error {
	if len(args) < 3 {
		return fmt.Errorf("%w: %s lacks arguments", errMalformed, args[0])
	}
	from, to, toDB, dbAt := args[1], args[1], t.db, 2
	if name == "copy" {
		to, dbAt = args[2], 0
		if i := slices.IndexFunc(args[3:], func(arg []byte) bool { return resp.Is(arg, "db") }); i >= 0 {
			dbAt = 3 + i + 1
		}
	}
	if dbAt != 0 {
		db, err := parseInt(args, dbAt)
		if err != nil {
			return err
		}
		toDB = int(db)
	}
	targetDB, takesDestination := t.place(toDB, to)
	switch {
	case takesDestination && t.takes(from) && t.Loader.IsSharded && targetDB != 0:
		return t.stop(args, to, rdbload.ReasonOnlyDatabase0)
	case takesDestination && t.takes(from) && t.Loader.IsSharded && spansSlots([][]byte{from, to}):
		return t.stop(args, to, reasonCrossSlot)
	case takesDestination && t.takes(from):
		if dbAt != 0 {
			args[dbAt] = rdbload.Decimal(int64(targetDB))
		}
		return t.add(to, args)
	case takesDestination:
		return t.stop(args, to, reasonLeftOut)
	case name == "move" && t.takes(from):
		return t.add(from, rdbload.Command("UNLINK", from))
	}
	return nil
}

// eachSortOption visits the options of SORT that have one argument.
func eachSortOption(args [][]byte, visit func(option string, argument []byte)) {
	for i := 2; i+1 < len(args); i++ {
		if option := strings.ToLower(string(args[i])); option == "by" || option == "get" || option == "store" {
			i++
			visit(option, args[i])
		}
	}
}

// sortKeys returns the destination of SORT, and then the key that it sorts.
func sortKeys(args [][]byte) [][]byte {
	keys := [][]byte{args[1], args[1]}
	eachSortOption(args, func(option string, argument []byte) {
		if option == "store" {
			keys[0] = argument
		}
	})
	return keys
}

func sortReadsPatterns(args [][]byte) (reads bool) {
	eachSortOption(args, func(option string, argument []byte) {
		reads = reads || option != "store" && slices.Contains(argument, '*')
	})
	return reads
}
