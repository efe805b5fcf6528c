package board

import (
	"slices"
	"sync/atomic"

	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// addedMark is set in a member's word when a Frozen view must skip the member. The other bits of
// the word identify the skiplist block that holds the member.
const addedMark = 1 << 31

// sharded is a large board. The member table and the arena belong to the whole board, so that
// shards can split and merge without touching any member.
type sharded struct {
	members   *names.Table
	arena     *skiplist.Arena
	shards    directory
	frozen    *Frozen       // the view being walked, if any
	filler    *names.Filler // set from StartAppending until FinishAppending
	seekCache *seekCache    // nil until a Prefetcher first needs it
	pages     pageCache
	// refCount counts the board and its views. Any of them may be released first, and a deleted
	// board is released in the background.
	refCount  atomic.Int32
	isDropped atomic.Bool // The board has been released, so only views keep it in memory.
	observers observers
}

func newSharded(layout *Layout) *sharded {
	s := &sharded{members: names.NewMemberTable(layout.SegmentBits)}
	s.arena = skiplist.NewArena(s, layout.BlockLen)
	s.shards = newDirectory(s.arena, layout.ShardLen)
	s.refCount.Store(1)
	return s
}

func (s *sharded) release() {
	if s.refCount.Add(-1) == 0 {
		s.members.Release()
		s.arena.Release()
	}
}

// Placed implements skiplist.Owner.
func (s *sharded) Placed(handles []uint32, block skiplist.BlockID) {
	if len(handles) > 1 {
		s.members.PrefetchAll(handles)
	}
	s.members.SetWords(handles, uint32(block), addedMark)
}

func (s *sharded) blockOf(handle uint32) skiplist.BlockID {
	return skiplist.BlockID(s.members.Word(handle) &^ addedMark)
}

func (s *sharded) locate(handle uint32) skiplist.Position {
	return s.arena.Locate(s.blockOf(handle), handle)
}

func (s *sharded) len() int { return s.members.Len() }

func (s *sharded) entry(p skiplist.Position) Entry {
	sortKey, handle := s.arena.Entry(p)
	return s.decode(sortKey, handle, nil)
}

func (s *sharded) decode(sortKey float64, handle uint32, buffer []byte) (entry Entry) {
	entry.Member, entry.Tie, _ = s.members.DecodeName(handle, buffer)
	entry.Score, entry.Detail = s.scoreAndDetail(sortKey, handle)
	return entry
}

func (s *sharded) scoreAndDetail(sortKey float64, handle uint32) (float64, Detail) {
	if !s.members.HasDetails() {
		return sortKey, nil
	}
	return s.loadDetail(sortKey, handle)
}

// loadDetail is apart so that scoreAndDetail is inlined.
func (s *sharded) loadDetail(sortKey float64, handle uint32) (float64, Detail) {
	detail := Detail(s.members.Detail(handle))
	if s.hasFields() && detail.HasFields() {
		return detail.firstField(), detail
	}
	return sortKey, detail
}

// hasFields reports whether the board has ever had an entry with fields.
func (s *sharded) hasFields() bool { return s.arena.SameRun != nil }

// admit must be called before an entry is added.
func (s *sharded) admit(detail Detail) {
	if detail.HasFields() && !s.hasFields() {
		s.arena.SameRun = func(sortKey float64, a, b uint32) bool { return s.compareFields(sortKey, a, b) == 0 }
	}
}

// compareFields is for two members that have the same sort key.
func (s *sharded) compareFields(sortKey float64, a, b uint32) int {
	if !s.hasFields() || coversFields(sortKey) {
		return 0
	}
	return compareFields(s.members.Detail(a), s.members.Detail(b))
}

func (s *sharded) isAfter(sortKey float64, a, b uint32) bool {
	if order := s.compareFields(sortKey, a, b); order != 0 {
		return order > 0
	}
	return s.members.Compare(a, b) > 0
}

func (s *sharded) find(member []byte) Ref {
	ref := Ref{Entry: Entry{Member: member}, hash: s.members.Hash(member)}
	ref.handle, ref.Found = s.members.Find(member, ref.hash)
	if ref.Found {
		ref.position = s.locate(ref.handle)
		sortKey, _ := s.arena.Entry(ref.position)
		ref.Score, ref.Detail = s.scoreAndDetail(sortKey, ref.handle)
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

func (s *sharded) codedAt(rank int) CodedEntry {
	shard, rank := s.shards.byRank(rank)
	sortKey, handle := s.arena.Entry(shard.Select(rank))
	coding, code, tie := s.members.Coded(handle)
	score, detail := s.scoreAndDetail(sortKey, handle)
	return CodedEntry{coding, code, score, tie, detail}
}

func (s *sharded) distinctBelow(rank int) int {
	shard, rank := s.shards.byRank(rank)
	return s.shards.distinctBelow(shard) + s.arena.DenseRank(shard.Select(rank))
}

func (s *sharded) countBefore(sortKey float64, tieBelow func(Entry) bool) int {
	var buffer []byte
	key := skiplist.Key{Score: sortKey, After: func(handle uint32) bool {
		if buffer == nil {
			buffer = make([]byte, names.MaxNumberedBytes)
		}
		return tieBelow(s.decode(sortKey, handle, buffer))
	}}
	return s.rank(s.shards.byKey(key).Seek(key))
}

// keyOf is small enough to be inlined, which keeps its closure off the heap.
func (s *sharded) keyOf(sortKey float64, handle uint32) skiplist.Key {
	return skiplist.Key{Score: sortKey, After: func(other uint32) bool { return s.isAfter(sortKey, handle, other) }}
}

func (s *sharded) seek(sortKey float64, handle uint32, hash uint64) skiplist.Position {
	key := s.keyOf(sortKey, handle)
	if s.seekCache != nil && s.seekCache.of(hash).hash == hash {
		if place, ok := s.arena.Confirm(s.seekCache.of(hash).seeker, key); ok {
			return place
		}
	}
	return s.shards.byKey(key).Seek(key)
}

func (s *sharded) set(ref *Ref, entry *Entry) {
	s.admit(entry.Detail)
	handle, hasRecord := ref.handle, ref.Found
	if hasRecord {
		s.unlink(ref)
		keepsExtras := entry.Tie == ref.Tie && len(entry.Detail)+len(ref.Detail) == 0
		hasRecord = keepsExtras || s.members.SetExtras(handle, names.Extras{Tie: entry.Tie, Detail: entry.Detail})
		if !hasRecord {
			entry.Detail = ref.detachDetail(entry.Detail)
			s.freeRecords([]uint32{handle})
		}
	}
	if !hasRecord {
		handle = s.members.AddWith(entry.Member, ref.hash, names.Extras{Tie: entry.Tie, Detail: entry.Detail})
	}
	sortKey := entry.sortKey()
	s.shards.resized(s.arena.InsertAt(s.seek(sortKey, handle, ref.hash), sortKey, handle))
	s.pages.invalidate(entry.Score, entry.Score)
	if s.frozen != nil {
		s.frozen.recordAdded(handle, *entry)
	}
	s.announceAdded(entry)
}

// unlink removes a member from the skiplist, but keeps its record in the member table.
func (s *sharded) unlink(ref *Ref) {
	if s.frozen != nil {
		s.frozen.recordRemoved(ref.handle, ref.Entry)
	}
	s.announceRemoved(&ref.Entry)
	s.pages.invalidate(ref.Score, ref.Score)
	s.shards.resized(s.arena.Remove(ref.position))
}

func (s *sharded) remove(ref *Ref) {
	s.unlink(ref)
	s.freeRecords([]uint32{ref.handle})
}

func (s *sharded) removeRange(from, to int) {
	if from < to && s.pages.wasEverFilled() {
		s.pages.invalidate(s.at(from).Score, s.at(to-1).Score)
	}
	if s.frozen != nil {
		s.walk(from, to, false, func(handle uint32, entry Entry) bool {
			s.frozen.recordRemoved(handle, entry)
			return true
		})
	}
	s.announceRangeRemoved(from, to)
	for from < to {
		shard, rank := s.shards.byRank(from)
		n := min(to-from, shard.Len()-rank)
		shard.RemoveRange(rank, rank+n, s.freeRecords)
		s.shards.resized(shard)
		to -= n
	}
}

// freeRecords frees the records of members that have been removed from the skiplist.
func (s *sharded) freeRecords(handles []uint32) {
	s.members.PrefetchAll(handles)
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
