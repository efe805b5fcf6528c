package engine

import (
	"bytes"
	"math/rand/v2"

	"rankd/engine/glob"
	"rankd/engine/resp"
)

func del(x *execution, args [][]byte) error {
	deleted := 0
	for _, name := range args[1:] {
		if key := x.find(name); key.Delete() {
			deleted++
		}
	}
	x.out.Int(deleted)
	return nil
}

func exists(x *execution, args [][]byte) error {
	found := 0
	for _, name := range args[1:] {
		if key := x.find(name); key.Exists() {
			found++
		}
	}
	x.out.Int(found)
	return nil
}

func keyType(x *execution, args [][]byte) error {
	key := x.find(args[1])
	x.out.Status(key.Kind().String())
	return nil
}

func rename(x *execution, args [][]byte) error {
	source, target := x.find(args[1]), x.find(args[2])
	if !source.Exists() {
		return errNoSuchKey
	}
	if !bytes.Equal(args[1], args[2]) {
		source.MoveTo(&target)
	}
	x.out.OK()
	return nil
}

func renamenx(x *execution, args [][]byte) error {
	source, target := x.find(args[1]), x.find(args[2])
	if !source.Exists() {
		return errNoSuchKey
	}
	free := !target.Exists()
	if free {
		source.MoveTo(&target)
	}
	x.out.Flag(free)
	return nil
}

func listKeys(x *execution, args [][]byte) error {
	x.needAllKeys()
	pattern, start, matches := glob.Matcher{Pattern: args[1]}, len(x.out.Buffer), 0
	for name := range x.space.All(x.db) {
		if pattern.Match(name) {
			x.out.Bulk(name)
			matches++
		}
		if pattern.GaveUp() {
			return errSlowPattern
		}
		if x.out.Overflowed() {
			return nil
		}
	}
	x.insertHeader(start, func(out *resp.Writer) { out.Array(matches) })
	return nil
}

func randomKey(x *execution, _ [][]byte) error {
	if x.needAllKeys(); x.space.Len(x.db) == 0 {
		x.out.Null()
	} else {
		x.out.Bulk(x.space.RandomKey(x.db, rand.IntN))
	}
	return nil
}

func copyKey(x *execution, args [][]byte) (err error) {
	db, replace := x.db, false
	for options := args[3:]; len(options) > 0; options = options[1:] {
		switch {
		case is(options[0], "replace"):
			replace = true
		case is(options[0], "db") && len(options) > 1:
			options = options[1:]
			if db, err = parseDatabase(options[0]); err != nil {
				return err
			}
		default:
			return errSyntax
		}
	}
	if db == x.db && bytes.Equal(args[1], args[2]) {
		return errSameObject
	}
	source, target := x.find(args[1]), x.space.Find(db, args[2])
	copies := source.Exists() && (replace || !target.Exists())
	if copies {
		source.CopyTo(&target)
	}
	x.out.Flag(copies)
	return nil
}

func moveKey(x *execution, args [][]byte) error {
	db, err := parseDatabase(args[2])
	if err != nil {
		return err
	}
	if db == x.db {
		return errSameObject
	}
	source, target := x.find(args[1]), x.space.Find(db, args[1])
	moves := source.Exists() && !target.Exists()
	if moves {
		source.MoveTo(&target)
	}
	x.out.Flag(moves)
	return nil
}
