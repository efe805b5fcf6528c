// Package names stores sets of byte strings compactly, such as the members of a large board and the
// keys of a database. Each name has a 32-bit handle, and a 32-bit word that the table's owner may
// use as it likes.
//
// The index uses extendible hashing: the top bits of a hash choose a segment, and each segment uses
// open addressing. The index grows and shrinks one segment at a time, so it never causes a long
// pause. Resizing preserves the order of hashes, which is what Scan relies on.
//
// Hashes have a random seed, so that clients cannot craft collisions. Stored data must therefore
// not depend on handles or on the order of a scan.
package names

import (
	"hash/maphash"

	"rankd/skiplist/slab"
)

// MaxLen is the most names that a table holds.
const MaxLen = 1<<31 - 1

// Table is a set of names.
type Table struct {
	records
	seed    maphash.Seed
	buckets slab.Array[bucket]
	// directory maps the top depth bits of a hash to a segment.
	directory []segmentRef
	depth     uint8
	segments  []segment
	// lengths counts the names of each segment. It is apart from segments so that it stays in the cache.
	lengths []int32
	// Every segment has 1<<bucketBits buckets. bucketBits is below maxBucketBits only while the
	// table has a single segment.
	bucketBits    uint8
	maxBucketBits uint8
	length        int
	// recentPatterns is nil unless this is a member table.
	recentPatterns *recentPatterns
}

// NewTable makes a table whose segments have 1<<segmentBits buckets. Release
// must be called to return its memory.
func NewTable(segmentBits uint8) *Table {
	t := &Table{
		seed: maphash.MakeSeed(), maxBucketBits: segmentBits,
		directory: make([]segmentRef, 1), segments: make([]segment, 1), lengths: make([]int32, 1),
	}
	t.resizeOnlySegment(0, nil)
	return t
}

// Release returns the table's memory. It must not be used again.
func (t *Table) Release() {
	t.release()
	t.buckets.Resize(0)
}

// Len is the number of names.
func (t *Table) Len() int { return t.length }

// SizeBytes is the memory that the table holds.
func (t *Table) SizeBytes() int { return t.sizeBytes() + t.buckets.SizeBytes() }

// homeBucket returns the first bucket to probe for a hash.
func (t *Table) homeBucket(hash uint64) uint32 {
	ref := t.segmentOf(hash)
	return ref.number()<<t.bucketBits | uint32(hash<<ref.depth()>>(64-t.bucketBits))
}

// nextBucket returns the next bucket to probe. It wraps around within the segment.
func (t *Table) nextBucket(at uint32) uint32 {
	mask := uint32(1)<<t.bucketBits - 1
	return at&^mask | (at+1)&mask
}

// Find looks a name up.
func (t *Table) Find(name []byte, hash uint64) (handle uint32, found bool) {
	home := t.homeBucket(hash)
	for at := home; ; {
		b := t.buckets.At(at)
		for slots := b.match(tagOf(hash)); slots != 0; slots = slots.rest() {
			if handle := b.handles[slots.first()]; t.isNamed(handle, name) {
				return handle, true
			}
		}
		at = t.nextBucket(at)
		if b.overflow == 0 || at == home {
			return 0, false
		}
	}
}

// PrefetchBucket starts loading the part of the index that Find reads first.
func (t *Table) PrefetchBucket(hash uint64) { slab.Prefetch(t.buckets.At(t.homeBucket(hash))) }

// HomeBucket is the address that PrefetchBucket loads, for a caller that prefetches many at once.
func (t *Table) HomeBucket(hash uint64) *byte { return &t.buckets.At(t.homeBucket(hash)).tags[0] }

// LikelyHandle returns the handle that Find would most likely return. It compares only tags and
// reads no record, so the result may be wrong.
func (t *Table) LikelyHandle(hash uint64) (handle uint32, found bool) {
	at := t.homeBucket(hash)
	for range 2 {
		b := t.buckets.At(at)
		if slots := b.match(tagOf(hash)); slots != 0 {
			return b.handles[slots.first()], true
		}
		if b.overflow == 0 {
			break
		}
		at = t.nextBucket(at)
	}
	return 0, false
}

// Add stores a name that is not in the table. Its word starts at zero.
func (t *Table) Add(name []byte, hash uint64) (handle uint32) { return t.AddWith(name, hash, Extras{}) }

// AddWith is like Add, but also stores extras.
func (t *Table) AddWith(name []byte, hash uint64, extras Extras) (handle uint32) {
	handle = t.Store(name, extras)
	t.index(handle, hash)
	t.length++
	return handle
}

func (t *Table) index(handle uint32, hash uint64) {
	for t.isFull(t.segmentOf(hash).number()) {
		t.grow(hash)
	}
	t.place(handle, hash)
}

func (t *Table) place(handle uint32, hash uint64) { t.placeFrom(t.homeBucket(hash), handle, hash) }

func (t *Table) placeFrom(at, handle uint32, hash uint64) {
	t.lengths[at>>t.bucketBits]++
	for ; ; at = t.nextBucket(at) {
		b := t.buckets.At(at)
		if free := b.match(0); free != 0 {
			b.tags[free.first()], b.handles[free.first()] = tagOf(hash), handle
			return
		}
		b.overflow++
	}
}

// Remove deletes a name. Another name may take over its handle, in which case moved is that name's
// former handle. Otherwise moved is handle itself.
func (t *Table) Remove(handle uint32) (moved uint32) {
	hash := t.HashOf(handle)
	at, slot := t.slotOf(handle, hash)
	t.buckets.At(at).tags[slot] = 0
	for passed := t.homeBucket(hash); passed != at; passed = t.nextBucket(passed) {
		t.buckets.At(passed).overflow--
	}
	t.lengths[at>>t.bucketBits]--
	t.length--
	moved = t.remove(handle)
	if moved != handle {
		at, slot = t.slotOf(moved, t.HashOf(handle))
		t.buckets.At(at).handles[slot] = handle
	}
	t.shrink(hash)
	return moved
}

func (t *Table) slotOf(handle uint32, hash uint64) (at uint32, slot int) {
	for at = t.homeBucket(hash); ; at = t.nextBucket(at) {
		b := t.buckets.At(at)
		for slots := b.match(tagOf(hash)); slots != 0; slots = slots.rest() {
			if b.handles[slots.first()] == handle {
				return at, slots.first()
			}
		}
	}
}

// CursorBits limits the size of a cursor, so that it stays exact in clients that store it in a
// double.
const CursorBits = 48

// ScanOrder is a random number that stands for the table's order of names.
func (t *Table) ScanOrder() uint64 { return maphash.Comparable(t.seed, uint64(0)) }

// IsBehind reports whether a scan that is at cursor has passed a hash.
func IsBehind(hash, cursor uint64) bool { return hash>>(64-CursorBits) < cursor }

// Scan visits a few names and returns the cursor for the next call. A scan starts with cursor 0 and
// is complete when 0 is returned. It visits a name exactly once if that name is present for the
// whole scan, however the table changes between calls. visit must not change the table.
func (t *Table) Scan(cursor uint64, visit func(handle uint32)) (next uint64) {
	// A cursor is a position in hash order. One call covers the remaining hashes of one home
	// bucket.
	low := cursor << (64 - CursorBits)
	high := low | ^uint64(0)>>(t.segmentOf(low).depth()+t.bucketBits)
	home := t.homeBucket(low)
	for at := home; ; {
		b := t.buckets.At(at)
		for slots := b.used(); slots != 0; slots = slots.rest() {
			t.Prefetch(b.handles[slots.first()])
		}
		for slots := b.used(); slots != 0; slots = slots.rest() {
			handle := b.handles[slots.first()]
			if hash := t.HashOf(handle); low <= hash && hash <= high {
				visit(handle)
			}
		}
		at = t.nextBucket(at)
		if b.overflow == 0 || at == home {
			return (high + 1) >> (64 - CursorBits)
		}
	}
}
