package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
)

const maxStringBytes = 512 << 20

func appendString(ctx *Context, key keyspace.Key, args [][]byte) error {
	return writeText(ctx, &key, len(texts.Get(&key)), args[0])
}

func setrange(ctx *Context, args [][]byte) error {
	offset, err := parseInt(args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return Error("ERR offset is out of range")
	}
	key, err := ctx.findKind(args[1], texts.String)
	if err != nil || len(args[3]) == 0 {
		ctx.Out.Int(len(texts.Get(&key)))
		return err
	}
	return writeText(ctx, &key, offset, args[3])
}

func writeText(ctx *Context, key *keyspace.Key, offset int, data []byte) error {
	if offset > maxStringBytes-len(data) {
		return Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	texts.WriteAt(key, offset, data)
	key.Notify(stringEvents, ctx.Command.Name)
	ctx.Out.Int(len(texts.Get(key)))
	return nil
}

// setRangeGap is the offset of a SETRANGE, because the command fills the string with zeros up to there.
func setRangeGap(args [][]byte) int {
	offset, _ := parseInt(args[2])
	return min(max(offset, 0), maxStringBytes)
}

func estimateAppend(e *Estimate, args [][]byte) {
	e.resize(args[1], e.sizeBoundOf(args[1]).sizeBytes+len(args[2]))
}

func estimateSetRange(e *Estimate, args [][]byte) {
	if offset, err := parseInt(args[2]); err == nil && offset >= 0 && offset <= maxStringBytes-len(args[3]) && len(args[3]) > 0 {
		e.resize(args[1], offset+len(args[3]))
	}
}
