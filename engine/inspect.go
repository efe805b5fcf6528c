package engine

import (
	"cmp"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

func objectEncoding(x *execution, args [][]byte) error {
	key := x.find(args[2])
	x.replyFound([]byte(encodingOf(&key)), key.Exists())
	return nil
}

// encodingOf picks the name of Redis's nearest form, since tools know only those.
func encodingOf(key *keyspace.Key) string {
	const maxEmbeddedBytes = 44
	if key.Kind() == keyspace.String {
		if _, isInteger := number.ParseInt(key.Text()); isInteger {
			return "int"
		} else if len(key.Text()) <= maxEmbeddedBytes {
			return "embstr"
		}
		return "raw"
	}
	switch {
	case key.Board().IsPacked() && key.Dict().IsPacked():
		return "listpack"
	case key.Kind() == keyspace.SortedSet:
		return "skiplist"
	}
	return "hashtable"
}

// memoryUsage has no need of samples: sizes are kept as values change.
func memoryUsage(x *execution, args [][]byte) error {
	for options := args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "samples") {
			return errSyntax
		}
		if samples, err := parseInt(options[1]); err != nil || samples < 0 {
			return cmp.Or(err, error(errSyntax))
		}
	}
	if key := x.find(args[2]); key.Exists() {
		x.out.Int(key.SizeBytes())
	} else {
		x.out.Null()
	}
	return nil
}
