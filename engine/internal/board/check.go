package board

import (
	"errors"
	"fmt"
)

// Check verifies the whole structure in O(n) time, and returns the first inconsistency that it
// finds.
func (b *Board) Check() error {
	if b.sharded != nil {
		if err := b.sharded.check(); err != nil {
			return err
		}
	}
	rank, memberBytes, distinct := 0, 0, 0
	var previous Entry
	for entry := range b.All() {
		if rank > 0 && Compare(previous, entry) >= 0 {
			return fmt.Errorf("rank %d is out of order", rank)
		}
		if ref := b.Find(entry.Member); !ref.Found || Compare(ref.Entry, entry) != 0 || b.Rank(&ref) != rank {
			return fmt.Errorf("member %q is not found at rank %d", entry.Member, rank)
		}
		if rankOnly, found := b.RankOf(entry.Member); !found || rankOnly != rank {
			return fmt.Errorf("member %q has rank %d, and %d without its score", entry.Member, rank, rankOnly)
		}
		if rank > 0 && !SameScore(&previous, &entry) {
			distinct++
		}
		if b.DistinctBelow(rank) != distinct {
			return fmt.Errorf("rank %d has %d scores below it, not %d", rank, distinct, b.DistinctBelow(rank))
		}
		previous = entry
		rank++
		memberBytes += len(entry.Member)
	}
	if b.LookupCost() != rank+memberBytes/shortMemberBytes {
		return fmt.Errorf("a lookup cost of %d for %d members of %d bytes", b.LookupCost(), rank, memberBytes)
	}
	return nil
}

func (s *sharded) check() error {
	if err := s.arena.Check(s.blockOf); err != nil {
		return err
	}
	total := 0
	for position, shard := range s.shards.shards {
		if shard.Tag != position || s.shards.start(shard) != total {
			return fmt.Errorf("shard %d is miscounted in the directory", position)
		}
		if shard.Len() > s.shards.maxLen || shard.Len() == 0 && len(s.shards.shards) > 1 {
			return fmt.Errorf("shard %d holds %d members", position, shard.Len())
		}
		total += shard.Len()
	}
	if total != s.len() {
		return fmt.Errorf("the shards hold %d members and the index %d", total, s.len())
	}
	var err error
	s.walk(0, total, false, func(handle uint32, entry Entry) bool {
		if s.members.Word(handle)&addedMark != 0 && (s.frozen == nil || !s.frozen.isAhead(entry)) {
			err = errors.New("a mark was left behind")
		}
		return err == nil
	})
	return err
}
