package names

import (
	"encoding/binary"
	"math/bits"
)

const bucketLen, bucketBytes = 12, 64

// bucket is one cache line of the index, so most lookups cost only one cache miss in the index.
type bucket struct {
	tags [bucketLen]byte // a byte of each entry's hash; 0 marks a free slot
	// overflow counts the entries that were placed in a later bucket because this one was full. A
	// search ends at a bucket where it is zero, so removal needs no tombstones.
	overflow uint32
	handles  [bucketLen]uint32
}

func tagOf(hash uint64) byte { return max(byte(hash), 1) }

// slotSet has bit i set for slot i of a bucket.
type slotSet uint32

func (s slotSet) first() int { return bits.TrailingZeros32(uint32(s)) }

func (s slotSet) rest() slotSet { return s & (s - 1) }

// match returns the slots that have the given tag. It compares eight tags at a time, in one machine
// word.
func (b *bucket) match(tag byte) slotSet {
	pattern := uint64(tag) * 0x0101010101010101
	low := zeroBytes(binary.LittleEndian.Uint64(b.tags[:]) ^ pattern)
	high := zeroBytes(binary.LittleEndian.Uint64(b.tags[bucketLen-8:]) ^ pattern)
	return low | high<<(bucketLen-8)
}

func (b *bucket) used() slotSet { return b.match(0) ^ (1<<bucketLen - 1) }

// zeroBytes sets bit i when byte i of word is zero.
func zeroBytes(word uint64) slotSet {
	const low7 = 0x7f7f7f7f7f7f7f7f
	topBits := ^(word&low7 + low7 | word | low7)
	return slotSet(topBits >> 7 * 0x0102040810204080 >> 56) // The multiplication gathers the eight bits.
}
