package board

import (
	"iter"
	"slices"

	"rankd/engine/internal/names"
)

// A long walk goes in batches, so that the cache misses of a batch's members overlap. The first
// batch is small, because the caller may need only a few members.
const firstBatchLen, maxBatchLen = 64, 4096

func nextBatchLen(previous int) int { return min(max(4*previous, firstBatchLen), maxBatchLen) }

// Reader is what a Board and a View have in common.
type Reader interface {
	Len() int
	LookupCost() int
	// Batches yields the entries in order. The caller may change a batch, which is valid until the next one.
	Batches() iter.Seq[[]Entry]
	// FindAll calls found with the index and the stored score of each entry whose member is present.
	FindAll(entries []Entry, found func(i int, score float64))
}

// Batches implements Reader.
func (b *Board) Batches() iter.Seq[[]Entry] { return b.RangeBatches(0, b.Len()) }

// RangeBatches is like Batches, for the ranks [from, to).
func (b *Board) RangeBatches(from, to int) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		var batch []Entry
		for at := from; at < to; at += len(batch) {
			n := min(nextBatchLen(len(batch)), to-at)
			batch = slices.AppendSeq(slices.Grow(batch[:0], n), b.Range(at, at+n, false))
			if !yield(batch) {
				return
			}
		}
	}
}

// FindAll implements Reader.
func (b *Board) FindAll(entries []Entry, found func(i int, score float64)) {
	if b.sharded != nil {
		b.sharded.findAll(entries, found)
		return
	}
	for i := range entries {
		if ref := b.Find(entries[i].Member); ref.Found {
			found(i, ref.Score)
		}
	}
}

// findAll takes each stage of a lookup for a group of members before it starts the next stage.
func (s *sharded) findAll(entries []Entry, found func(i int, score float64)) {
	const groupLen = 32
	var hashes [groupLen]uint64
	var handles [groupLen]uint32
	var present [groupLen]bool
	for start := 0; start < len(entries); start += groupLen {
		group := entries[start:min(start+groupLen, len(entries))]
		PrefetchMembers(s.members, group, hashes[:])
		for i := range group {
			handles[i], present[i] = s.members.Find(group[i].Member, hashes[i])
			if present[i] {
				s.arena.Prefetch(s.blockOf(handles[i]))
			}
		}
		for i := range group {
			if present[i] {
				score, _ := s.scoreAndDetail(s.arena.Entry(s.locate(handles[i])))
				found(start+i, score)
			}
		}
	}
}

// Build makes a board of n entries that are sorted and have distinct members. Knowing
// their number saves growing the index step by step.
func Build(layout *Layout, n int, batches iter.Seq[[]Entry]) Board {
	b := New(layout)
	b.StartAppending(n)
	for batch := range batches {
		b.Append(batch)
	}
	b.FinishAppending()
	return b
}

// Clone makes a copy.
func (b *Board) Clone() Board { return Build(b.layout, b.Len(), b.Batches()) }

// Flatten yields the entries of some batches one by one.
func Flatten(batches iter.Seq[[]Entry]) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for batch := range batches {
			for _, entry := range batch {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// Concat yields the batches of one sequence and then those of another.
func Concat(first, second iter.Seq[[]Entry]) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		for batch := range first {
			if !yield(batch) {
				return
			}
		}
		second(yield)
	}
}

// PrefetchMembers hashes each member of a group into hashes, and loads what looking it up in the
// table will touch. It loads all buckets before any record, so that the cache misses overlap.
func PrefetchMembers(table *names.Table, group []Entry, hashes []uint64) {
	for i := range group {
		hashes[i] = table.Hash(group[i].Member)
		table.PrefetchBucket(hashes[i])
	}
	for i := range group {
		if handle, ok := table.LikelyHandle(hashes[i]); ok {
			table.Prefetch(handle)
		}
	}
}
