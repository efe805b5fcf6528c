// Package sets implements the Redis set and sorted set. Both keep their members in a
// board.Board, so they share the code that removes, restores and saves members.
package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// The kinds of the two types.
const (
	SortedSet keyspace.Kind = 1
	Set       keyspace.Kind = 2
)

// emptyBoard stands in for a missing key, and never changes.
var emptyBoard = board.New(board.DefaultLayout())

// Board returns the members of a set or a sorted set, for reading only. It is empty for any other key.
func Board(key *keyspace.Key) *board.Board { return BoardOf(key.Content()) }

// BoardOf is like Board, for a key's content.
func BoardOf(content keyspace.Content) *board.Board {
	if s, ok := content.(*sortedSet); ok {
		return &s.Board
	}
	if s, ok := content.(*set); ok {
		return &s.Board
	}
	return &emptyBoard
}

// Store replaces whatever a key holds with a set or a sorted set, which takes over the board.
func Store(key *keyspace.Key, kind keyspace.Kind, members board.Board) {
	if kind == SortedSet {
		key.Put(newSortedSet(key.Space(), members), 0)
	} else {
		key.Put(&set{members}, 0)
	}
}

func setMember(key *keyspace.Key, b *board.Board, ref *board.Ref, entry *board.Entry) {
	if entry.Score == 0 {
		entry.Score = 0 // A board stores -0 as 0, and the record must agree.
	}
	key.Record(&keyspace.Change{
		Op: keyspace.ItemSet, Item: ref.Member, Score: entry.Score, Tie: entry.Tie, Data: entry.Detail,
		Existed: ref.Found, PreviousScore: ref.Score, PreviousTie: ref.Tie,
	})
	b.Replace(ref, entry)
}

// Remove takes out a member that was found in Board. Removing the last member deletes a key that has no rules and no hidden rows.
func Remove(key *keyspace.Key, ref *board.Ref) {
	b := Board(key)
	if b.Len() == 1 && !mayBeEmpty(key) {
		key.Delete()
		return
	}
	key.Record(&keyspace.Change{Op: keyspace.ItemRemoved, Item: ref.Member, Existed: true, PreviousScore: ref.Score, PreviousTie: ref.Tie})
	b.Remove(ref)
}

// RemoveRange takes out the members of ranks [from, to). Removing all of them deletes a key that has no rules and no hidden rows.
func RemoveRange(key *keyspace.Key, from, to int) {
	b := Board(key)
	removed := to - from
	switch {
	case removed <= 0:
	case removed == b.Len() && !mayBeEmpty(key):
		key.Delete()
	case !b.IsPacked() && removed > 4*(b.Len()-removed):
		rebuildWithout(key, from, to)
	default:
		key.Record(&keyspace.Change{Op: keyspace.RangeRemoved, From: from, To: to})
		if !key.Space().IsUndoLogFull() {
			b.RemoveRange(from, to)
		}
	}
}

// rebuildWithout builds a new board of the members outside a range. That is much less work
// than removing the range, if few members stay.
func rebuildWithout(key *keyspace.Key, from, to int) {
	b := Board(key)
	kept := board.Concat(b.RangeBatches(0, from), b.RangeBatches(to, b.Len()))
	KeepOnly(key, from, to, board.Build(key.Space().Layout(), b.Len()-(to-from), kept))
}

func swap(a, b *board.Board) { *a, *b = *b, *a }
