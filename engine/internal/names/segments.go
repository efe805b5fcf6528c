package names

import (
	"slices"

	"rankd/skiplist/slab"
)

// segment is a run of buckets for all hashes that start with the same bits.
type segment struct {
	prefix uint64 // those bits, at the top of the word
	depth  uint8  // how many they are
	length int
}

// segmentRef repeats a segment's depth beside its number, which saves a lookup
// the miss on Table.segments.
type segmentRef uint32

const refDepthBits = 6

func (r segmentRef) number() uint32 { return uint32(r >> refDepthBits) }

func (r segmentRef) depth() uint8 { return uint8(r % (1 << refDepthBits)) }

func (t *Table) segmentOf(hash uint64) segmentRef { return t.directory[hash>>(64-t.depth)] }

func (t *Table) segmentCapacity() int { return bucketLen << t.bucketBits * 7 / 8 }

// Reserve grows an empty table for n names at once. Growing as they come would read each again, twice.
func (t *Table) Reserve(n int) {
	for len(t.segments)*t.segmentCapacity() < n {
		for _, s := range slices.Clone(t.segments) {
			t.grow(s.prefix)
		}
	}
}

// Index makes stored names findable. Their words may be changed meanwhile, but
// Store must not run: it moves the records that a growing index reads.
func (t *Table) Index(handles []uint32, hashes []uint64) {
	const batchLen = 64
	for batch := range slices.Chunk(hashes, batchLen) {
		// Misses overlap only if little comes between them.
		for _, hash := range batch {
			at := t.home(hash)
			slab.Prefetch(t.buckets.At(at))
			slab.Prefetch(&t.segments[at>>t.bucketBits])
		}
		for i, hash := range batch {
			t.index(handles[i], hash)
		}
		handles = handles[len(batch):]
	}
}

// grow makes room in the segment of a hash.
func (t *Table) grow(hash uint64) {
	number := t.segmentOf(hash).number()
	handles := t.drain(number, nil)
	if t.bucketBits < t.maxBucketBits {
		t.resizeOnlySegment(t.bucketBits+1, handles)
		return
	}
	if t.segments[number].depth == t.depth {
		t.setDepth(t.depth + 1)
	}
	t.segments[number].depth++
	twin := t.segments[number]
	twin.prefix |= 1 << (64 - twin.depth)
	twinNumber := uint32(len(t.segments))
	t.segments = append(t.segments, twin)
	t.buckets.Resize(len(t.segments) << t.bucketBits)
	t.clear(twinNumber)
	t.publish(number)
	t.publish(twinNumber)
	t.placeAll(handles)
}

// shrink merges the segment of a hash with its twin while both are sparse.
func (t *Table) shrink(hash uint64) {
	for t.depth > 0 {
		number := t.segmentOf(hash).number()
		s := t.segments[number]
		twinNumber := t.segmentOf(s.prefix ^ 1<<(64-s.depth)).number()
		if twin := t.segments[twinNumber]; twin.depth != s.depth || s.length+twin.length > t.segmentCapacity()/2 {
			return
		}
		t.merge(min(number, twinNumber), max(number, twinNumber))
	}
	if t.bucketBits > 0 && t.length < t.segmentCapacity()/4 {
		t.resizeOnlySegment(t.bucketBits-1, t.drain(0, nil))
	}
}

func (t *Table) merge(kept, dropped uint32) {
	handles := t.drain(dropped, t.drain(kept, nil))
	s := &t.segments[kept]
	s.prefix &^= 1 << (64 - s.depth)
	s.depth--
	t.publish(kept)

	// The last segment fills the hole, so that its memory can be returned.
	last := uint32(len(t.segments) - 1)
	if dropped != last {
		t.segments[dropped] = t.segments[last]
		for i := range uint32(1) << t.bucketBits {
			*t.buckets.At(dropped<<t.bucketBits | i) = *t.buckets.At(last<<t.bucketBits | i)
		}
		t.publish(dropped)
	}
	t.segments = t.segments[:last]
	t.buckets.Resize(len(t.segments) << t.bucketBits)
	if !slices.ContainsFunc(t.segments, func(s segment) bool { return s.depth == t.depth }) {
		t.setDepth(t.depth - 1)
	}
	t.placeAll(handles)
}

func (t *Table) resizeOnlySegment(bucketBits uint8, handles []uint32) {
	t.bucketBits = bucketBits
	t.buckets.Resize(1 << bucketBits)
	t.clear(0)
	t.placeAll(handles)
}

func (t *Table) setDepth(depth uint8) {
	directory := make([]segmentRef, 1<<depth)
	for i := range directory {
		directory[i] = t.segmentOf(uint64(i) << (64 - depth))
	}
	t.directory, t.depth = directory, depth
}

// publish points the directory at a segment for all of its hashes.
func (t *Table) publish(number uint32) {
	s := t.segments[number]
	refs := t.directory[s.prefix>>(64-t.depth):][:1<<(t.depth-s.depth)]
	for i := range refs {
		refs[i] = segmentRef(number<<refDepthBits | uint32(s.depth))
	}
}

// drain empties a segment, appending its handles.
func (t *Table) drain(number uint32, handles []uint32) []uint32 {
	handles = slices.Grow(handles, t.segments[number].length)
	for i := range uint32(1) << t.bucketBits {
		b := t.buckets.At(number<<t.bucketBits | i)
		for slots := b.used(); slots != 0; slots = slots.rest() {
			handles = append(handles, b.handles[slots.first()])
		}
	}
	t.clear(number)
	return handles
}

func (t *Table) clear(number uint32) {
	for i := range uint32(1) << t.bucketBits {
		*t.buckets.At(number<<t.bucketBits | i) = bucket{}
	}
	t.segments[number].length = 0
}

// placeAll hashes names again, since the index keeps only a byte of each hash.
// Loading their records ahead overlaps the cache misses.
func (t *Table) placeAll(handles []uint32) {
	const ahead = 24
	for i, handle := range handles {
		if i+ahead < len(handles) {
			t.Prefetch(handles[i+ahead])
		}
		t.place(handle, t.HashOf(handle))
	}
}
