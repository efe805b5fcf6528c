package board

import (
	"bytes"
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
	frozen  *Frozen // the view being walked, if any
	// users counts the board and its view. Either may let go first, and a
	// deleted board does so in the background.
	users atomic.Int32
}

func newSharded(layout *Layout) *sharded {
	s := &sharded{members: names.NewTable(layout.SegmentBits)}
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
	return Entry{s.members.Name(handle), score}
}

func (s *sharded) find(member []byte) Ref {
	ref := Ref{Entry: Entry{Member: member}, hash: s.members.Hash(member)}
	if ref.handle, ref.Found = s.members.Find(member, ref.hash); ref.Found {
		ref.position = s.locate(ref.handle)
		ref.Score, _ = s.arena.Entry(ref.position)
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

func (s *sharded) countBefore(score float64, tieBelow func(member []byte) bool) int {
	key := skiplist.Key{Score: score, After: func(handle uint32) bool { return tieBelow(s.members.Name(handle)) }}
	return s.rank(s.shards.byKey(key).Seek(key))
}

// keyOf is small enough to be inlined, which keeps its closure off the heap.
func (s *sharded) keyOf(entry Entry) skiplist.Key {
	return skiplist.Key{Score: entry.Score, After: func(handle uint32) bool {
		return bytes.Compare(entry.Member, s.members.Name(handle)) > 0
	}}
}

func (s *sharded) set(ref *Ref, entry Entry) {
	handle := ref.handle
	if ref.Found {
		s.unlink(ref)
	} else {
		handle = s.members.Add(entry.Member, ref.hash)
	}
	key := s.keyOf(entry)
	shard := s.shards.byKey(key)
	shard.Insert(key, handle)
	s.shards.resized(shard, 1)
	if s.frozen != nil {
		s.frozen.noteAdded(handle, entry)
	}
}

// unlink takes a member out of the order and keeps its record.
func (s *sharded) unlink(ref *Ref) {
	if s.frozen != nil {
		s.frozen.noteRemoved(ref.handle, ref.Entry)
	}
	s.shards.resized(s.arena.Remove(ref.position), -1)
}

func (s *sharded) remove(ref *Ref) {
	s.unlink(ref)
	s.forget([]uint32{ref.handle})
}

func (s *sharded) removeRange(from, to int) {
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
		s.shards.resized(shard, -n)
		to -= n
	}
}

// forget frees the records of members that are no longer in the order.
func (s *sharded) forget(handles []uint32) {
	s.members.Prefetch(handles...)
	for _, handle := range handles {
		s.members.PrefetchBucket(s.members.Hash(s.members.Name(handle)))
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

// appendBatchLen is how many new members have their index misses overlapped.
const appendBatchLen = 64

func (s *sharded) append(entries []Entry) {
	var (
		hashes  [appendBatchLen]uint64
		scores  [appendBatchLen]float64
		handles [appendBatchLen]uint32
	)
	for batch := range slices.Chunk(entries, appendBatchLen) {
		for i, entry := range batch {
			hashes[i] = s.members.Hash(entry.Member)
			s.members.PrefetchBucket(hashes[i])
		}
		for i, entry := range batch {
			scores[i], handles[i] = withoutNegativeZero(entry.Score), s.members.Add(entry.Member, hashes[i])
		}
		shard := s.shards.last()
		shard.Append(scores[:len(batch)], handles[:len(batch)])
		s.shards.resized(shard, len(batch))
	}
}

func (s *sharded) walk(from, to int, reverse bool, yield func(handle uint32, entry Entry) bool) {
	for from < to {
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
				if !yield(handles[i], Entry{s.members.Name(handles[i]), scores[i]}) {
					return
				}
			}
		}
	}
}
