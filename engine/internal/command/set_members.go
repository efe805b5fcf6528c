package command

import (
	"bytes"
	"cmp"
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

func sadd(ctx *Context, key keyspace.Key, members [][]byte) error {
	before := sets.Board(&key).Len()
	if before+len(members) > board.MaxLen {
		return errTooMany
	}
	for i, member := range members {
		ctx.Prefetcher.members(sets.Board(&key), members, i)
		addToSet(&key, member)
	}
	added := sets.Board(&key).Len() - before
	if added > 0 {
		key.Notify(setEvents, "sadd")
	}
	ctx.Out.Int(added)
	return nil
}

func addToSet(key *keyspace.Key, member []byte) (isNew bool) {
	ref := sets.Board(key).Find(member)
	isNew = !ref.Found
	if isNew {
		sets.Add(key, &ref)
	}
	return isNew
}

func srem(ctx *Context, args [][]byte) error { return removeMembers(ctx, sets.Set, args) }

func scard(ctx *Context, key keyspace.Key, _ [][]byte) error {
	ctx.Out.Int(sets.Board(&key).Len())
	return nil
}

func sismember(ctx *Context, key keyspace.Key, args [][]byte) error {
	ctx.Out.Flag(sets.Board(&key).Find(args[0]).Found)
	return nil
}

func smismember(ctx *Context, key keyspace.Key, members [][]byte) error {
	ctx.Out.Array(len(members))
	for i, member := range members {
		ctx.Prefetcher.members(sets.Board(&key), members, i)
		ctx.Out.Flag(sets.Board(&key).Find(member).Found)
	}
	return nil
}

func smembers(ctx *Context, key keyspace.Key, _ [][]byte) error {
	b := sets.Board(&key)
	members := listing{board: b, to: b.Len()}
	if members.isLong(ctx) {
		members.stream(ctx, func(entries iter.Seq[board.Entry]) { replySet(ctx.Out, members.to, entries) })
	} else if expectMembers(ctx.Out, b, 0, b.Len(), b.Len(), false) {
		replySet(ctx.Out, b.Len(), b.All())
	}
	return nil
}

func replySet(out *resp.Writer, n int, entries iter.Seq[board.Entry]) {
	out.Set(n)
	for entry := range entries {
		out.Bulk(entry.Member)
		if out.Overflowed() {
			return
		}
	}
}

func smove(ctx *Context, args [][]byte) error {
	source, errSource := ctx.findKind(args[1], sets.Set)
	target, errTarget := ctx.findKind(args[2], sets.Set)
	if err := cmp.Or(errSource, errTarget); err != nil && source.Exists() {
		return err
	}
	if sets.Board(&target).Len() == board.MaxLen {
		return errTooMany
	}
	ref := sets.Board(&source).Find(args[3])
	ctx.Out.Flag(ref.Found)
	if ref.Found && !bytes.Equal(args[1], args[2]) {
		sets.Remove(&source, &ref)
		notifyRemoved(&source, setEvents, "srem", 1)
		isNew := addToSet(&target, args[3])
		if isNew {
			target.Notify(setEvents, "sadd")
		}
	}
	return nil
}

func srandmember(ctx *Context, args [][]byte) error {
	if len(args) > 3 {
		return errSyntax
	}
	pick, errPick := parsePick(args[2:], "")
	key, errKey := ctx.findKind(args[1], sets.Set)
	if err := cmp.Or(errPick, errKey); err != nil {
		return err
	}
	return replyPickedMembers(ctx, sets.Board(&key), pick)
}

func spop(ctx *Context, args [][]byte) error {
	count, counted, err := parsePopCount(args)
	if err != nil {
		return err
	}
	key, err := ctx.findKind(args[1], sets.Set)
	if err != nil {
		return err
	}
	count = min(count, sets.Board(&key).Len())
	switch {
	case counted:
		ctx.Out.Set(count)
	case count == 0:
		ctx.Out.Null()
	}
	for range count {
		b := sets.Board(&key)
		rank := int(ctx.Random.Uint64() % uint64(b.Len())) // This formula is part of the log format, since replay must pick the same member.
		ctx.Out.Bulk(b.At(rank).Member)
		sets.RemoveRange(&key, rank, rank+1)
	}
	notifyRemoved(&key, setEvents, "spop", count)
	return nil
}
