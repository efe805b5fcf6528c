package board

import (
	"slices"
	"sync/atomic"

	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// addedMark is set in a member's word when a Frozen view must skip the member.
// The other bits name the skiplist block that holds it.
const addedMark = 1 << 31

// sharded is a large board. The members and the arena belong to the whole
// board, so that shards split and merge without touching any member.
type sharded struct {
	members *names.Table
	arena   *skiplist.Arena
	shards  directory
	frozen  *Frozen  // the view being walked, if any
	guesses *guesses // nil until a Warmer has made one
	pages   pages
	// users counts the board and its view. Either may let go first, and a
	// deleted board does so in the background.
	users atomic.Int32
}

func newSharded(layout *Layout) *sharded {
	s := &sharded{members: names.NewMemberTable(layout.SegmentBits)}
	s.arena = skiplist.NewArena(s, layout.BlockLen)
	s.shards = newDirectory(s.arena.NewList(), layout.ShardLen)
	s.users.Store(1)
	return s
}

func (s *sharded) release() {
	if s.users.Add(-1) == 0 {
		s.members.Release()
		s.arena.Release()
	}
}

// Placed implements skiplist.Owner.
func (s *sharded) Placed(handles []uint32, block skiplist.BlockID) {
	if len(handles) > 1 {
		s.members.Prefetch(handles...)
	}
	for _, handle := range handles {
		s.members.SetWord(handle, s.members.Word(handle)&addedMark|uint32(block))
	}
}

func (s *sharded) blockOf(handle uint32) skiplist.BlockID {
	return skiplist.BlockID(s.members.Word(handle) &^ addedMark)
}

func (s *sharded) locate(handle uint32) skiplist.Position {
	return s.arena.Locate(s.blockOf(handle), handle)
}

func (s *sharded) len() int { return s.members.Len() }

func (s *sharded) entry(p skiplist.Position) Entry {
	score, handle := s.arena.Entry(p)
	member, tie, _ := s.members.Spell(handle, nil)
	return Entry{member, score, tie}
}

func (s *sharded) find(member []byte) Ref {
	ref := Ref{Entry: Entry{Member: member}, hash: s.members.Hash(member)}
	if ref.handle, ref.Found = s.members.Find(member, ref.hash); ref.Found {
		ref.position = s.locate(ref.handle)
		ref.Score, _ = s.arena.Entry(ref.position)
		ref.Tie = s.members.Tie(ref.handle)
	}
	return ref
}

func (s *sharded) rank(p skiplist.Position) int {
	shard, rank := s.arena.Rank(p)
	return s.shards.start(shard) + rank
}

func (s *sharded) at(rank int) Entry {
	shard, rank := s.shards.byRank(rank)
	return s.entry(shard.Select(rank))
}

func (s *sharded) distinctBelow(rank int) int {
	shard, rank := s.shards.byRank(rank)
	return s.shards.distinctBelow(shard) + s.arena.DenseRank(shard.Select(rank))
}

func (s *sharded) countBefore(score float64, tieBelow func(Entry) bool) int {
	var space []byte
	key := skiplist.Key{Score: score, After: func(handle uint32) bool {
		if space == nil {
			space = make([]byte, names.MaxNumberedBytes)
		}
		member, tie, _ := s.members.Spell(handle, space)
		return tieBelow(Entry{member, score, tie})
	}}
	return s.rank(s.shards.byKey(key).Seek(key))
}

// keyOf is small enough to be inlined, which keeps its closure off the heap.
func (s *sharded) keyOf(score float64, handle uint32) skiplist.Key {
	return skiplist.Key{Score: score, After: func(other uint32) bool { return s.members.Compare(handle, other) > 0 }}
}

func (s *sharded) seek(score float64, handle uint32) skiplist.Position {
	key := s.keyOf(score, handle)
	if s.guesses != nil {
		if place, ok := s.arena.Confirm(*s.guesses.of(handle), key); ok {
			return place
		}
	}
	return s.shards.byKey(key).Seek(key)
}

func (s *sharded) set(ref *Ref, entry Entry) {
	handle, hasRecord := ref.handle, ref.Found
	if hasRecord {
		s.unlink(ref)
		if hasRecord = entry.Tie == ref.Tie || s.members.Retie(handle, entry.Tie); !hasRecord {
			s.forget([]uint32{handle})
		}
	}
	if !hasRecord {
		handle = s.members.AddTied(entry.Member, ref.hash, entry.Tie)
	}
	s.shards.resized(s.arena.InsertAt(s.seek(entry.Score, handle), entry.Score, handle))
	s.pages.touch(entry.Score, entry.Score)
	if s.frozen != nil {
		s.frozen.noteAdded(handle, entry)
	}
}

// unlink takes a member out of the order and keeps its record.
func (s *sharded) unlink(ref *Ref) {
	if s.frozen != nil {
		s.frozen.noteRemoved(ref.handle, ref.Entry)
	}
	s.pages.touch(ref.Score, ref.Score)
	s.shards.resized(s.arena.Remove(ref.position))
}

func (s *sharded) remove(ref *Ref) {
	s.unlink(ref)
	s.forget([]uint32{ref.handle})
}

func (s *sharded) removeRange(from, to int) {
	if from < to && s.pages.holdsAny() {
		s.pages.touch(s.at(from).Score, s.at(to-1).Score)
	}
	if s.frozen != nil {
		s.walk(from, to, false, func(handle uint32, entry Entry) bool {
			s.frozen.noteRemoved(handle, entry)
			return true
		})
	}
	for from < to {
		shard, rank := s.shards.byRank(from)
		n := min(to-from, shard.Len()-rank)
		shard.RemoveRange(rank, rank+n, s.forget)
		s.shards.resized(shard)
		to -= n
	}
}

// forget frees the records of members that are no longer in the order.
func (s *sharded) forget(handles []uint32) {
	s.members.Prefetch(handles...)
	for _, handle := range handles {
		s.members.PrefetchBucket(s.members.HashOf(handle))
	}
	for i, handle := range handles {
		moved := s.members.Remove(handle)
		if pending := slices.Index(handles[i:], moved); pending >= 0 {
			handles[i+pending] = handle
		} else {
			s.arena.Rename(s.arena.Locate(s.blockOf(handle), moved), handle)
		}
	}
}

func (s *sharded) walk(from, to int, reverse bool, yield func(handle uint32, entry Entry) bool) {
	var space []byte // for names that are stored as numbers; never reused, as callers keep them
	for left := to - from; from < to; {
		var shard *skiplist.List
		var low, high int
		if reverse {
			shard, high = s.shards.byRank(to - 1)
			high++
			low = max(0, high-(to-from))
			to -= high - low
		} else {
			shard, low = s.shards.byRank(from)
			high = min(shard.Len(), low+to-from)
			from += high - low
		}
		for scores, handles := range shard.Runs(low, high, reverse) {
			s.members.Prefetch(handles...) // Neighbours in rank are scattered in memory.
			for i := range handles {
				if reverse {
					i = len(handles) - 1 - i
				}
				if cap(space) < names.MaxNumberedBytes {
					space = make([]byte, 0, names.MaxNumberedBytes+min(left, 512)*24)
				}
				entry := Entry{Score: scores[i]}
				entry.Member, entry.Tie, space = s.members.Spell(handles[i], space)
				if left--; !yield(handles[i], entry) {
					return
				}
			}
		}
	}
}
