package command

import (
	"cmp"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

func objectEncoding(ctx *Context, args [][]byte) error {
	key := ctx.find(args[2])
	replyFound(ctx.Out, []byte(encodingOf(&key)), key.Exists())
	return nil
}

// encodingOf returns the name of the closest encoding in Redis, since tools know only those names.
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

// memoryUsage checks SAMPLES and ignores it, because each value keeps track of its size.
func memoryUsage(ctx *Context, args [][]byte) error {
	for options := args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "samples") {
			return errSyntax
		}
		if samples, err := parseInt(options[1]); err != nil || samples < 0 {
			return cmp.Or(err, error(errSyntax))
		}
	}
	if key := ctx.find(args[2]); key.Exists() {
		ctx.Out.Int(key.SizeBytes())
	} else {
		ctx.Out.Null()
	}
	return nil
}
