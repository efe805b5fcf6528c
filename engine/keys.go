package engine

import (
	"bytes"

	"rankd/engine/glob"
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
	var matches [][]byte
	for name := range x.space.All(x.db) {
		if glob.Match(args[1], name) {
			matches = append(matches, name)
		}
	}
	x.replyStrings(matches)
	return nil
}
