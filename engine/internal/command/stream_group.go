package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/streams"
)

const errGroupNeedsKey Error = "ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

// parseGroupOptions reads the options of XGROUP CREATE and SETID.
func parseGroupOptions(args [][]byte, mayCreate bool) (entriesRead int, createsStream bool, err error) {
	entriesRead = streams.Unknown
	for options := args[5:]; len(options) > 0 && err == nil; {
		switch {
		case mayCreate && is(options[0], "mkstream"):
			createsStream, options = true, options[1:]
		case len(options) > 1 && is(options[0], "entriesread"):
			entriesRead, err = parseInt(options[1])
			if entriesRead < streams.Unknown {
				err = Error("ERR value for ENTRIESREAD must be positive or -1")
			}
			options = options[2:]
		default:
			err = errSubcommandSyntax("XGROUP", args)
		}
	}
	return entriesRead, createsStream, err
}

// findManagedGroup finds the group of an XGROUP subcommand. It gives an error for a missing group only if needsGroup is set.
func findManagedGroup(ctx *Context, args [][]byte, needsGroup bool) (keyspace.Key, *streams.Group, error) {
	key, err := ctx.findKind(args[2], streams.Stream)
	g := streams.Of(&key).Group(args[3])
	if !key.Exists() {
		err = errGroupNeedsKey
	} else if err == nil && g == nil && needsGroup {
		err = errNoGroupInStream(args[2], args[3])
	}
	return key, g, err
}

// positionIn caps a count of read entries at the number that the stream has had.
func positionIn(stream *streams.Value, id streams.ID, entriesRead int) streams.Position {
	return streams.Position{LastID: id, EntriesRead: min(entriesRead, stream.Header().EntriesAdded)}
}

func xgroupCreate(ctx *Context, args [][]byte) error {
	const maxArgs = 8
	entriesRead, createsStream, err := parseGroupOptions(args, true)
	if err != nil {
		return err
	}
	key, g, err := findManagedGroup(ctx, args, false)
	if err != nil && (key.Exists() || !createsStream) {
		return err
	} else if len(args) > maxArgs {
		return errSubcommandSyntax("XGROUP", args)
	}
	id := streams.Of(&key).Header().LastID
	if !is(args[4], "$") {
		if id, err = parseID(args[4]); err != nil {
			return err
		}
	}
	if g != nil {
		return Error("BUSYGROUP Consumer Group name already exists")
	}
	stream := streams.Edit(&key)
	stream.CreateGroup(args[3], positionIn(stream.Value, id, entriesRead))
	ctx.notify(streamEvents, "xgroup-create", args[2])
	ctx.Out.OK()
	return nil
}

func xgroupSetID(ctx *Context, args [][]byte) error {
	const maxArgs = 7
	entriesRead, _, err := parseGroupOptions(args, false)
	if err != nil {
		return err
	}
	key, g, err := findManagedGroup(ctx, args, true)
	if err != nil {
		return err
	} else if len(args) > maxArgs {
		return errSubcommandSyntax("XGROUP", args)
	}
	stream := streams.Edit(&key)
	id := stream.Header().LastID
	if !is(args[4], "$") {
		if id, err = parseIDOrEnd(args[4], 0); err != nil {
			return err
		}
	}
	stream.SetPosition(g, positionIn(stream.Value, id, entriesRead))
	ctx.notify(streamEvents, "xgroup-setid", args[2])
	ctx.Out.OK()
	return nil
}

func xgroupDestroy(ctx *Context, args [][]byte) error {
	key, g, err := findManagedGroup(ctx, args, false)
	if err != nil {
		return err
	}
	if g != nil {
		streams.Edit(&key).DestroyGroup(g)
		ctx.notify(streamEvents, "xgroup-destroy", args[2])
	}
	ctx.Out.Flag(g != nil)
	return nil
}

func xgroupCreateConsumer(ctx *Context, args [][]byte) error {
	key, g, err := findManagedGroup(ctx, args, true)
	if err != nil {
		return err
	}
	_, exists := g.Consumer(string(args[4]))
	if !exists {
		seeConsumer(ctx, &key, g, args[4])
	}
	ctx.Out.Flag(!exists)
	return nil
}

func xgroupDelConsumer(ctx *Context, args [][]byte) error {
	key, g, err := findManagedGroup(ctx, args, true)
	if err != nil {
		return err
	}
	consumer, exists := g.Consumer(string(args[4]))
	if exists {
		streams.Edit(&key).DeleteConsumer(g, consumer)
		ctx.notify(streamEvents, "xgroup-delconsumer", args[2])
	}
	ctx.Out.Int(consumer.Pending)
	return nil
}
