package command

import (
	"cmp"

	"rankd/engine/internal/value/streams"
)

func xdel(ctx *Context, args [][]byte) error {
	key, err := ctx.findKind(args[1], streams.Stream)
	var ids []streams.ID
	if err == nil && key.Exists() {
		ids, err = parseIDs(args[2:])
	}
	if err != nil {
		return err
	}
	deleted := 0
	for _, id := range ids {
		if streams.Edit(&key).Delete(id) {
			deleted++
		}
	}
	if deleted > 0 {
		ctx.notify(streamEvents, "xdel", args[1])
	}
	ctx.Out.Int(deleted)
	return nil
}

// XDELEX and XACKDEL answer with one of these for each ID.
const entryMissing, entryDeleted, entryReferenced = -1, 1, 2

func xdelex(ctx *Context, args [][]byte) error { return deleteWithReferences(ctx, args, false) }

func xackdel(ctx *Context, args [][]byte) error { return deleteWithReferences(ctx, args, true) }

func deleteWithReferences(ctx *Context, args [][]byte, acknowledges bool) error {
	key, errKey := ctx.findKind(args[1], streams.Stream)
	options, exists := args[2:], key.Exists()
	var g *streams.Group
	if acknowledges {
		g = streams.Of(&key).Group(args[2])
		options, exists = args[3:], g != nil
	}
	references, idArgs, errOptions := parseDeleteOptions(options)
	ids, errIDs := parseIDs(idArgs)
	if !exists {
		errIDs = nil // Redis does not look at the IDs then.
	}
	if err := cmp.Or(errKey, errOptions, errIDs); err != nil {
		return err
	}
	lenBefore := streams.Of(&key).Len()
	ctx.Out.Array(len(ids))
	for _, id := range ids {
		switch {
		case !exists, acknowledges && !streams.Edit(&key).Acknowledge(g, id):
			ctx.Out.Int(entryMissing)
		case !streams.Edit(&key).PrepareRemoval(id, references):
			ctx.Out.Int(entryReferenced)
		case streams.Edit(&key).Delete(id), acknowledges:
			ctx.Out.Int(entryDeleted)
		default:
			ctx.Out.Int(entryMissing)
		}
	}
	if streams.Of(&key).Len() < lenBefore {
		ctx.notify(streamEvents, "xdel", args[1])
	}
	return nil
}

func parseDeleteOptions(options [][]byte) (references streams.References, ids [][]byte, err error) {
	for len(options) > 0 {
		switch {
		case references == 0 && parseReferences(options[0]) != 0:
			references, options = parseReferences(options[0]), options[1:]
		case len(options) > 1 && is(options[0], "ids"):
			n, err := parseAtLeast(options[1], 1, "ERR Number of IDs must be a positive integer")
			if err != nil {
				return 0, nil, err
			} else if n > len(options)-2 {
				return 0, nil, Error("ERR The `numids` parameter must match the number of arguments")
			}
			ids, options = options[2:2+n], options[2+n:]
		default:
			return 0, nil, errSyntax
		}
	}
	if ids == nil {
		return 0, nil, Error("ERR IDS option is required")
	}
	return cmp.Or(references, streams.KeepReferences), ids, nil
}
