// Package names stores sets of byte strings compactly: the members of a large
// board and the keys of a database. Each name has a 32-bit handle.
//
// The index is open addressing in segments chosen by the top bits of the hash
// (extendible hashing). It grows and shrinks a segment at a time, so it never
// pauses, and hash order survives both, which gives Scan its guarantee.
//
// Hashes are seeded at random against crafted collisions. Nothing that is
// stored may depend on handles or on the order of a scan.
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
	// directory maps the top bits of a hash to a segment; depth bits are used.
	directory []segmentRef
	depth     uint8
	segments  []segment
	// bucketBits sizes every segment. It is below maxBucketBits only while
	// there is a single one.
	bucketBits    uint8
	maxBucketBits uint8
	length        int
	sightings     *[16]uint64 // of patterns that have no form yet; nil unless it is a member table
}

// NewTable makes a table whose segments have 1<<segmentBits buckets. Release
// must be called to return its memory.
func NewTable(segmentBits uint8) *Table {
	t := &Table{
		seed: maphash.MakeSeed(), maxBucketBits: segmentBits,
		directory: make([]segmentRef, 1), segments: make([]segment, 1),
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

// home is the first bucket to try for a hash.
func (t *Table) home(hash uint64) uint32 {
	ref := t.segmentOf(hash)
	return ref.number()<<t.bucketBits | uint32(hash<<ref.depth()>>(64-t.bucketBits))
}

// following is the next bucket to try, wrapping round within the segment.
func (t *Table) following(at uint32) uint32 {
	mask := uint32(1)<<t.bucketBits - 1
	return at&^mask | (at+1)&mask
}

// Find looks a name up.
func (t *Table) Find(name []byte, hash uint64) (handle uint32, found bool) {
	home := t.home(hash)
	for at := home; ; {
		b := t.buckets.At(at)
		for slots := b.match(tagOf(hash)); slots != 0; slots = slots.rest() {
			if handle := b.handles[slots.first()]; t.isNamed(handle, name) {
				return handle, true
			}
		}
		if at = t.following(at); b.overflow == 0 || at == home {
			return 0, false
		}
	}
}

// PrefetchBucket starts loading the part of the index that Find reads first.
func (t *Table) PrefetchBucket(hash uint64) { slab.Prefetch(t.buckets.At(t.home(hash))) }

// Guess returns the handle that Find would most likely return, reading no record.
func (t *Table) Guess(hash uint64) (handle uint32, found bool) {
	at := t.home(hash)
	for range 2 {
		b := t.buckets.At(at)
		if slots := b.match(tagOf(hash)); slots != 0 {
			return b.handles[slots.first()], true
		}
		if b.overflow == 0 {
			break
		}
		at = t.following(at)
	}
	return 0, false
}

// Add stores a name that is not in the table. Its word starts at zero.
func (t *Table) Add(name []byte, hash uint64) (handle uint32) { return t.AddTied(name, hash, 0) }

// AddTied is Add with a number that Compare goes by first. One that is not 0 takes 8 bytes.
func (t *Table) AddTied(name []byte, hash uint64, tie int64) (handle uint32) {
	handle = t.Store(name, tie)
	t.index(handle, hash)
	return handle
}

func (t *Table) index(handle uint32, hash uint64) {
	for t.segments[t.segmentOf(hash).number()].length >= t.segmentCapacity() {
		t.grow(hash)
	}
	t.place(handle, hash)
	t.length++
}

func (t *Table) place(handle uint32, hash uint64) {
	at := t.home(hash)
	t.segments[at>>t.bucketBits].length++
	for ; ; at = t.following(at) {
		b := t.buckets.At(at)
		if free := b.match(0); free != 0 {
			b.tags[free.first()], b.handles[free.first()] = tagOf(hash), handle
			return
		}
		b.overflow++
	}
}

// Remove deletes a name. Another name may take over its handle: moved is that
// name's former handle, or handle itself if there is none.
func (t *Table) Remove(handle uint32) (moved uint32) {
	hash := t.HashOf(handle)
	at, slot := t.slotOf(handle, hash)
	t.buckets.At(at).tags[slot] = 0
	for passed := t.home(hash); passed != at; passed = t.following(passed) {
		t.buckets.At(passed).overflow--
	}
	t.segments[at>>t.bucketBits].length--
	t.length--
	if moved = t.remove(handle); moved != handle {
		at, slot = t.slotOf(moved, t.HashOf(handle))
		t.buckets.At(at).handles[slot] = handle
	}
	t.shrink(hash)
	return moved
}

func (t *Table) slotOf(handle uint32, hash uint64) (at uint32, slot int) {
	for at = t.home(hash); ; at = t.following(at) {
		b := t.buckets.At(at)
		for slots := b.match(tagOf(hash)); slots != 0; slots = slots.rest() {
			if b.handles[slots.first()] == handle {
				return at, slots.first()
			}
		}
	}
}

// cursorBits keeps cursors exact in clients that hold them in a double.
const cursorBits = 48

// IsBehind reports whether a scan that is at cursor has passed a hash.
func IsBehind(hash, cursor uint64) bool { return hash>>(64-cursorBits) < cursor }

// Scan visits a few names and returns the cursor to go on from; a scan starts
// and ends at 0. A name that is present throughout is visited exactly once,
// however the table changes between calls. visit must not change the table.
func (t *Table) Scan(cursor uint64, visit func(handle uint32)) (next uint64) {
	// A cursor is a place in hash order. One call covers the rest of one home bucket.
	low := cursor << (64 - cursorBits)
	high := low | ^uint64(0)>>(t.segmentOf(low).depth()+t.bucketBits)
	home := t.home(low)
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
		if at = t.following(at); b.overflow == 0 || at == home {
			return (high + 1) >> (64 - cursorBits)
		}
	}
}
