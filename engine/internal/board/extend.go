package board

import (
	"iter"
	"slices"

	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// CodedRange is like Range, lowest first, but does not spell the members out. An entry is valid until the next.
func (b *Board) CodedRange(from, to int) iter.Seq[*CodedEntry] {
	return func(yield func(*CodedEntry) bool) {
		s, coded := b.sharded, CodedEntry{Coding: new(names.Coding)}
		if s == nil {
			for entry := range b.Range(from, to, false) {
				coded.Code, coded.Score, coded.Tie, coded.Detail = entry.Member, entry.Score, entry.Tie, entry.Detail
				if !yield(&coded) {
					return
				}
			}
			return
		}
		for scores, handles := range s.runs(from, to, false) {
			for i, handle := range handles {
				coded.Coding, coded.Code, coded.Tie = s.members.Coded(handle)
				coded.Score, coded.Detail = s.scoreAndDetail(scores[i], handle)
				if !yield(&coded) {
					return
				}
			}
		}
	}
}

// PutAll is like Put for each entry. It is quickest for new members that come in order and sort after all others, and
// fills their blocks as Append does. Unlike Append it takes any entries, and the board may be frozen.
func (b *Board) PutAll(entries []Entry) {
	for ; len(entries) > 0 && (b.sharded == nil || b.Len() == 0); entries = entries[1:] {
		b.Put(entries[0])
	}
	for block := range slices.Chunk(entries, skiplist.MaxBlockLen) {
		for _, entry := range block[b.sharded.extend(block):] {
			b.Put(entry)
		}
	}
}

// extend appends entries for as long as they are new and in order, and returns how many. The board must not be empty.
func (s *sharded) extend(entries []Entry) (n int) {
	var hashes [skiplist.MaxBlockLen]uint64
	var sortKeys [skiplist.MaxBlockLen]float64
	var handles [skiplist.MaxBlockLen]uint32
	for i := range entries {
		hashes[i] = s.members.Hash(entries[i].Member)
		s.members.PrefetchBucket(hashes[i])
	}
	for last := s.at(s.len() - 1); n < len(entries); n++ {
		entry := &entries[n]
		entry.Score = withoutNegativeZero(entry.Score)
		if _, found := s.members.Find(entry.Member, hashes[n]); found || Compare(last, *entry) >= 0 {
			break
		}
		s.admit(entry.Detail)
		sortKeys[n] = entry.sortKey()
		handles[n] = s.members.AddWith(entry.Member, hashes[n], names.Extras{Tie: entry.Tie, Detail: entry.Detail})
		if s.frozen != nil {
			s.frozen.recordAdded(handles[n], *entry)
		}
		s.announceAdded(entry)
		last = *entry
	}
	if n > 0 {
		s.pages.invalidate(entries[0].Score, entries[n-1].Score)
		shard := s.shards.last()
		shard.Append(sortKeys[:n], handles[:n])
		s.shards.resized(shard)
	}
	return n
}
