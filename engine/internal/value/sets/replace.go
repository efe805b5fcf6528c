package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// The functions in this file take over a board that the caller has built, and so run in O(1).

// KeepOnly is RemoveRange for a caller that has a board of the members outside the range.
func KeepOnly(key *keyspace.Key, from, to int, rest board.Board) {
	replaceBoard(key, keyspace.Change{Op: keyspace.RangeRemoved, From: from, To: to}, rest)
}

// ReplaceMembers gives a sorted set other members, and leaves its rules and its deadline as they are.
func ReplaceMembers(key *keyspace.Key, members board.Board) {
	replaceBoard(key, keyspace.Change{Op: keyspace.ItemsReplaced}, members)
}

func replaceBoard(key *keyspace.Key, change keyspace.Change, members board.Board) {
	b, other := Board(key), &set{members}
	change.Other = other
	key.Record(&change)
	swap(b, &other.Board)
	key.Space().Discard(other)
}

// Discard frees a board that no key has held.
func Discard(space *keyspace.Keyspace, unused board.Board) { space.Free(&set{unused}) }

// CopyWith is Key.CopyTo for a caller that has a copy of the source's members.
func CopyWith(source, target *keyspace.Key, members board.Board) {
	if s, ok := source.Content().(*sortedSet); ok {
		target.Put(s.cloneWith(target.Space(), members), source.Deadline())
	} else {
		target.Put(&set{members}, source.Deadline())
	}
}
