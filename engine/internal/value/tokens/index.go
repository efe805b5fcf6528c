package tokens

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"rankd/skiplist/slab"
)

const linkBytes = 5

// link holds an address. It is a bucket or the start of a record, and leads to the next record of a hash chain.
type link [linkBytes]byte

func (l *link) get() address { return address(binary.LittleEndian.Uint32(l[:])) | address(l[4])<<32 }

func (l *link) set(to address) {
	binary.LittleEndian.PutUint32(l[:], uint32(to))
	l[4] = byte(to >> 32)
}

// Groups of eight links fill the chunks of a slab.Array to a whole number of huge pages.
const bucketsPerGroup = 8

// index finds the newest token of each digest. It uses linear hashing, which adds or removes one
// bucket at a time. So its memory follows the number of tokens, and no change moves more than one chain.
//
// A new token goes to the end of its chain, so deleting the oldest one seldom reads another record.
type index struct {
	log *tokenLog
	// seed is random, so that clients cannot choose tokens that share a chain.
	seed        maphash.Seed
	buckets     slab.Array[[bucketsPerGroup]link]
	bucketCount int
	length      int
}

func newIndex(log *tokenLog) index {
	x := index{log: log, seed: maphash.MakeSeed()}
	x.addBucket()
	return x
}

func (x *index) bucket(i int) *link {
	return &x.buckets.At(uint32(i / bucketsPerGroup))[i%bucketsPerGroup]
}

// bucketFor takes the hash's low bits, and one bit fewer if that bucket does not exist yet.
func (x *index) bucketFor(digest Digest) int {
	i := int(maphash.Bytes(x.seed, digest[:]) & (1<<bits.Len(uint(x.bucketCount)) - 1))
	if i >= x.bucketCount {
		return parentOf(i)
	}
	return i
}

// parentOf returns the bucket that is split to make bucket i.
func parentOf(i int) int { return i &^ (1 << (bits.Len(uint(i)) - 1)) }

func (x *index) linkIn(at address) *link { return (*link)(x.log.record(at)) }

func (x *index) digestIn(at address) Digest { return Digest(x.log.record(at)[digestOffset:]) }

// slotOf returns the link that leads to a digest's token, or else the empty link at the end of the
// digest's chain. The link is valid until the index changes.
func (x *index) slotOf(digest Digest) *link {
	slot := x.bucket(x.bucketFor(digest))
	for at := slot.get(); at != noAddress && x.digestIn(at) != digest; at = slot.get() {
		slot = x.linkIn(at)
	}
	return slot
}

func (x *index) prefetchBucket(digest Digest) { slab.Prefetch(x.bucket(x.bucketFor(digest))) }

func (x *index) find(digest Digest) address { return x.slotOf(digest).get() }

// put links a record into the slot of its digest, in place of any record that is there.
func (x *index) put(slot *link, at address) {
	replaced := slot.get()
	slot.set(at)
	if replaced != noAddress {
		*x.linkIn(at) = *x.linkIn(replaced)
		return
	}
	x.linkIn(at).set(noAddress)
	x.length++
	// The index keeps 1.25 to 1.5 tokens a bucket. Each token in a chain costs a lookup one cache miss.
	if 2*x.length > 3*x.bucketCount {
		x.split()
	}
}

func (x *index) remove(slot *link) {
	*slot = *x.linkIn(slot.get())
	x.length--
	if 4*x.length < 5*x.bucketCount && x.bucketCount > 1 {
		x.merge()
	}
}

func (x *index) addBucket() {
	x.setBucketCount(x.bucketCount + 1)
	x.bucket(x.bucketCount - 1).set(noAddress)
}

func (x *index) setBucketCount(n int) {
	x.bucketCount = n
	if groups := (n + bucketsPerGroup - 1) / bucketsPerGroup; groups != x.buckets.Len() {
		x.buckets.Resize(groups)
	}
}

// split adds a bucket, and moves to it those tokens of its parent that now belong there.
func (x *index) split() {
	added := x.bucketCount
	x.addBucket()
	from, to := x.bucket(parentOf(added)), x.bucket(added)
	for at := from.get(); at != noAddress; at = from.get() {
		next := x.linkIn(at)
		if x.bucketFor(x.digestIn(at)) != added {
			from = next
			continue
		}
		*from = *next
		to.set(at)
		to = next
	}
	to.set(noAddress)
}

// merge removes the last bucket, and joins its chain to its parent's.
func (x *index) merge() {
	last := x.bucketCount - 1
	if chain := x.bucket(last).get(); chain != noAddress {
		end := x.bucket(parentOf(last))
		for end.get() != noAddress {
			end = x.linkIn(end.get())
		}
		end.set(chain)
	}
	x.setBucketCount(last)
}
