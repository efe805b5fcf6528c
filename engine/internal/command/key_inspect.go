package command

import (
	"cmp"

	"rankd/engine/internal/keyspace"
)

// inspect is peek for the reads that raise no keymiss event in Redis.
func (ctx *Context) inspect(name []byte) *keyspace.Key {
	key := ctx.Lookup(ctx.DB, name)
	if key.Exists() {
		ctx.Hits++
	} else {
		ctx.Misses++
	}
	return key
}

func objectEncoding(ctx *Context, args [][]byte) error {
	key := ctx.inspect(args[2])
	if key.Exists() {
		ctx.Out.Text(key.Content().Encoding())
	} else {
		ctx.Out.Null()
	}
	return nil
}

// checkSamples only checks the option SAMPLES, because each value keeps track of its size.
func checkSamples(options [][]byte) error {
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "samples") {
			return errSyntax
		}
		if samples, err := parseInt(options[1]); err != nil || samples < 0 {
			return cmp.Or(err, error(errSyntax))
		}
	}
	return nil
}

func memoryUsage(ctx *Context, args [][]byte) error {
	if err := checkSamples(args[3:]); err != nil {
		return err
	}
	if key := ctx.inspect(args[2]); key.Exists() {
		ctx.Out.Int(key.SizeBytes())
	} else {
		ctx.Out.Null()
	}
	return nil
}
