package command

import (
	"iter"

	"rankd/engine/internal/value/streams"
	"rankd/engine/resp"
)

func xinfoStream(ctx *Context, args [][]byte) error {
	const headerFields = 13
	key, err := ctx.findStream(args[2])
	if err != nil {
		return err
	}
	stream, out := streams.Of(&key), ctx.Out
	if len(args) == 3 {
		out.Map(headerFields + 3)
		describeStream(out, stream, ctx.Now)
		replyNumber(out, "groups", stream.CountGroups(), true)
		replyEntryField(out, "first-entry", stream.First())
		replyEntryField(out, "last-entry", stream.Last())
		return nil
	}
	limit, err := parseFullLimit(args)
	if err != nil {
		return err
	}
	out.Map(headerFields + 2)
	describeStream(out, stream, ctx.Now)
	out.Text("entries")
	replyStreamEntries(out, stream.Range(streams.ID{}, streams.MaxID), limit)
	out.Text("groups")
	out.Array(stream.CountGroups())
	for g := range stream.Groups() {
		describeGroupInFull(out, stream, g, limit)
	}
	return nil
}

// parseFullLimit returns the most items that each list of XINFO STREAM FULL has.
func parseFullLimit(args [][]byte) (limit int, err error) {
	const defaultLimit = 10
	hasCount := len(args) == 6 && is(args[4], "count")
	if !is(args[3], "full") || len(args) > 4 && !hasCount {
		return 0, errSubcommandSyntax("XINFO", args)
	} else if !hasCount {
		return defaultLimit, nil
	}
	switch limit, err = parseInt(args[5]); {
	case limit < 0:
		limit = defaultLimit
	case limit == 0:
		limit = noLimit
	}
	return limit, err
}

func describeStream(out *resp.Writer, stream *streams.Value, now int) {
	header := stream.Header()
	producers, tokens := stream.CountTokens(now)
	replyNumber(out, "length", stream.Len(), true)
	// Redis has a key in its radix tree for each chunk. There are no nodes here to count, apart from a root.
	replyNumber(out, "radix-tree-keys", stream.Chunks(), true)
	replyNumber(out, "radix-tree-nodes", stream.Chunks()+1, true)
	replyIDField(out, "last-generated-id", header.LastID)
	replyIDField(out, "max-deleted-entry-id", header.MaxDeletedID)
	replyNumber(out, "entries-added", header.EntriesAdded, true)
	replyIDField(out, "recorded-first-entry-id", stream.First().ID)
	replyNumber(out, "idmp-duration", header.TokenSeconds, true)
	replyNumber(out, "idmp-maxsize", header.MaxTokens, true)
	replyNumber(out, "pids-tracked", producers, true)
	replyNumber(out, "iids-tracked", tokens, true)
	replyNumber(out, "iids-added", header.TokensAdded, true)
	replyNumber(out, "iids-duplicates", header.Duplicates, true)
}

func replyEntryField(out *resp.Writer, field string, entry streams.Entry) {
	out.Text(field)
	if entry.ID.IsZero() {
		out.Null()
	} else {
		replyStreamEntry(out, entry)
	}
}

func describePosition(out *resp.Writer, stream *streams.Value, position streams.Position) {
	lag, isKnown := stream.Lag(position)
	replyIDField(out, "last-delivered-id", position.LastID)
	replyNumber(out, "entries-read", position.EntriesRead, position.EntriesRead != streams.Unknown)
	replyNumber(out, "lag", lag, isKnown)
}

// startNamedMap starts a map whose first field is a name.
func startNamedMap(out *resp.Writer, fields int, name string) {
	out.Map(fields)
	out.Text("name")
	out.Text(name)
}

func describeGroupInFull(out *resp.Writer, stream *streams.Value, g *streams.Group, limit int) {
	startNamedMap(out, 8, g.Name())
	describePosition(out, stream, g.Position())
	replyNumber(out, "pel-count", g.CountPending(), true)
	replyNumber(out, "nacked-count", g.CountReleased(), true)
	describePending(out, g.PendingFrom(streams.ID{}), min(limit, g.CountPending()), true)
	out.Text("consumers")
	out.Array(g.CountConsumers())
	for consumer := range g.Consumers() {
		startNamedMap(out, 5, consumer.Name)
		replyNumber(out, "seen-time", consumer.SeenTime, true)
		replyNumber(out, "active-time", consumer.ActiveTime, true)
		replyNumber(out, "pel-count", consumer.Pending, true)
		describePending(out, g.PendingOf(consumer.Name, streams.ID{}), min(limit, consumer.Pending), false)
	}
}

func describePending(out *resp.Writer, pending iter.Seq2[streams.ID, streams.Delivery], n int, withConsumers bool) {
	out.Text("pending")
	out.Array(n)
	for id, d := range pending {
		if n == 0 || out.Overflowed() {
			return
		}
		n--
		if withConsumers {
			out.Array(4)
			replyID(out, id)
			out.Text(d.Consumer)
		} else {
			out.Array(3)
			replyID(out, id)
		}
		out.Int(d.Time)
		out.Int(d.Count)
	}
}

func xinfoGroups(ctx *Context, args [][]byte) error {
	key, err := ctx.findStream(args[2])
	if err != nil {
		return err
	}
	stream, out := streams.Of(&key), ctx.Out
	out.Array(stream.CountGroups())
	for g := range stream.Groups() {
		startNamedMap(out, 6, g.Name())
		replyNumber(out, "consumers", g.CountConsumers(), true)
		replyNumber(out, "pending", g.CountPending(), true)
		describePosition(out, stream, g.Position())
	}
	return nil
}

func xinfoConsumers(ctx *Context, args [][]byte) error {
	key, err := ctx.findStream(args[2])
	g, out := streams.Of(&key).Group(args[3]), ctx.Out
	if err != nil {
		return err
	} else if g == nil {
		return errNoGroupInStream(args[2], args[3])
	}
	out.Array(g.CountConsumers())
	for consumer := range g.Consumers() {
		inactive := streams.Never
		if consumer.ActiveTime != streams.Never {
			inactive = max(ctx.Now-consumer.ActiveTime, 0)
		}
		startNamedMap(out, 4, consumer.Name)
		replyNumber(out, "pending", consumer.Pending, true)
		replyNumber(out, "idle", max(ctx.Now-consumer.SeenTime, 0), true)
		replyNumber(out, "inactive", inactive, true)
	}
	return nil
}
