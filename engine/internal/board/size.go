package board

import (
	"math/rand/v2"

	"rankd/engine/internal/names"
)

// LongMemberBytes is the length from which a member counts towards LongMembersBytes.
const LongMemberBytes = names.LongNameBytes

// SampleLen is the number of members that SampleMemberBytes reads.
const SampleLen = 1024

// MembersBytes is the total length of the members.
func (b *Board) MembersBytes() int {
	if b.sharded != nil {
		return b.sharded.members.NameBytes()
	}
	return b.packed.memberBytes()
}

// LeastCopyBytes is the least memory to allow for a copy of the members in another board. It is 0
// unless the board is packed. A packed board can be far smaller than its names, and the other board
// may be unable to use its pattern.
func (b *Board) LeastCopyBytes() int {
	if b.sharded != nil {
		return 0
	}
	return b.packed.memberBytes() + b.packed.len()*(1+floatBytes)
}

// LongMembersBytes is the total length of the long members. It is tracked exactly because a sample
// can miss them.
func (b *Board) LongMembersBytes() int {
	if b.sharded != nil {
		return b.sharded.members.LongNamesBytes()
	}
	return 0
}

// SampleMemberBytes estimates the total length of the members of ranks [from, to). The result is
// exact for up to SampleLen members.
func (b *Board) SampleMemberBytes(from, to int) (total int) {
	if to-from <= SampleLen {
		for entry := range b.Range(from, to, false) {
			total += len(entry.Member)
		}
		return total
	}
	for range SampleLen {
		total += len(b.At(from + rand.IntN(to-from)).Member)
	}
	return int(float64(total) / SampleLen * float64(to-from))
}

// IsFrozen reports whether a Frozen view is reading the board.
func (b *Board) IsFrozen() bool { return b.sharded != nil && b.sharded.frozen != nil }
