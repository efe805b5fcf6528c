package engine

import (
	"bytes"
	"cmp"
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

func sadd(x *execution, key keyspace.Key, members [][]byte) error {
	before := key.Board().Len()
	if before+len(members) > board.MaxLen {
		return errTooMany
	}
	for i, member := range members {
		x.warmMembers(key.Board(), members, i)
		addToSet(&key, member)
	}
	x.out.Int(key.Board().Len() - before)
	return nil
}

func addToSet(key *keyspace.Key, member []byte) {
	if ref := key.Board().Find(member); !ref.Found {
		key.AddToSet(&ref)
	}
}

func srem(x *execution, args [][]byte) error { return x.removeMembers(keyspace.Set, args) }

func scard(x *execution, key keyspace.Key, _ [][]byte) error {
	x.out.Int(key.Board().Len())
	return nil
}

func sismember(x *execution, key keyspace.Key, args [][]byte) error {
	x.out.Flag(key.Board().Find(args[0]).Found)
	return nil
}

func smismember(x *execution, key keyspace.Key, members [][]byte) error {
	x.out.Array(len(members))
	for i, member := range members {
		x.warmMembers(key.Board(), members, i)
		x.out.Flag(key.Board().Find(member).Found)
	}
	return nil
}

func smembers(x *execution, key keyspace.Key, _ [][]byte) error {
	if b := key.Board(); x.expectMembers(b, 0, b.Len(), b.Len(), false) {
		x.replySet(b.Len(), b.All())
	}
	return nil
}

func (x *execution) replySet(n int, entries iter.Seq[board.Entry]) {
	x.out.Set(n)
	for entry := range entries {
		if x.out.Bulk(entry.Member); x.out.Overflowed() {
			return
		}
	}
}

func smove(x *execution, args [][]byte) error {
	source, errSource := x.findKind(args[1], keyspace.Set)
	target, errTarget := x.findKind(args[2], keyspace.Set)
	if err := cmp.Or(errSource, errTarget); err != nil && source.Exists() {
		return err
	}
	if target.Board().Len() == board.MaxLen {
		return errTooMany
	}
	ref := source.Board().Find(args[3])
	if x.out.Flag(ref.Found); ref.Found && !bytes.Equal(args[1], args[2]) {
		source.Remove(&ref)
		addToSet(&target, args[3])
	}
	return nil
}

func srandmember(x *execution, args [][]byte) error {
	if len(args) > 3 {
		return errSyntax
	}
	pick, errPick := parsePick(args[2:], "")
	key, errKey := x.findKind(args[1], keyspace.Set)
	if err := cmp.Or(errPick, errKey); err != nil {
		return err
	}
	return x.replyPickedMembers(key.Board(), pick)
}

func spop(x *execution, args [][]byte) (err error) {
	count, counted := 1, len(args) == 3
	if len(args) > 3 {
		return errSyntax
	}
	if counted {
		if count, err = parseAtLeast(args[2], 0, errNotPositive); err != nil {
			return err
		}
	}
	key, err := x.findKind(args[1], keyspace.Set)
	if err != nil {
		return err
	}
	switch count = min(count, key.Board().Len()); {
	case counted:
		x.out.Set(count)
	case count == 0:
		x.out.Null()
	}
	for range count {
		b := key.Board()
		rank := int(x.dice.Uint64() % uint64(b.Len())) // Replay depends on this very formula.
		x.out.Bulk(b.At(rank).Member)
		key.RemoveRange(rank, rank+1)
	}
	return nil
}
