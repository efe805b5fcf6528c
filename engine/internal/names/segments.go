package names

import "slices"

// segment is a range of buckets that holds all hashes that start with the same bits.
type segment struct {
	prefix uint64 // the shared bits, at the top of the word
	depth  uint8  // the number of shared bits
}

// segmentRef packs a segment's number together with a copy of its depth. The copy saves each lookup
// a cache miss on Table.segments.
type segmentRef uint32

const refDepthBits = 6

func (r segmentRef) number() uint32 { return uint32(r >> refDepthBits) }

func (r segmentRef) depth() uint8 { return uint8(r % (1 << refDepthBits)) }

func (t *Table) segmentOf(hash uint64) segmentRef { return t.directory[hash>>(64-t.depth)] }

func (t *Table) segmentCapacity() int { return bucketLen << t.bucketBits * 7 / 8 }

// isFull reports whether a segment must grow before it takes another name.
func (t *Table) isFull(number uint32) bool { return int(t.lengths[number]) >= t.segmentCapacity() }

// Reserve grows an empty table so that it can hold n names. If the table grew as the names arrived,
// rehashing would read each name twice more.
func (t *Table) Reserve(n int) {
	for len(t.segments)*t.segmentCapacity() < n {
		for _, s := range slices.Clone(t.segments) {
			t.grow(s.prefix)
		}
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
	buddy := t.segments[number]
	buddy.prefix |= 1 << (64 - buddy.depth)
	buddyNumber := uint32(len(t.segments))
	t.segments, t.lengths = append(t.segments, buddy), append(t.lengths, 0)
	t.buckets.Resize(len(t.segments) << t.bucketBits)
	t.clear(buddyNumber)
	t.updateDirectory(number)
	t.updateDirectory(buddyNumber)
	t.placeAll(handles)
}

// shrink merges the segment of a hash with its buddy for as long as both are sparse. The buddy is
// the segment whose prefix differs only in the last bit.
func (t *Table) shrink(hash uint64) {
	for t.depth > 0 {
		number := t.segmentOf(hash).number()
		s := t.segments[number]
		buddyNumber := t.segmentOf(s.prefix ^ 1<<(64-s.depth)).number()
		if t.segments[buddyNumber].depth != s.depth || int(t.lengths[number]+t.lengths[buddyNumber]) > t.segmentCapacity()/2 {
			return
		}
		t.merge(min(number, buddyNumber), max(number, buddyNumber))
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
	t.updateDirectory(kept)

	// The last segment fills the hole, so that its memory can be returned.
	last := uint32(len(t.segments) - 1)
	if dropped != last {
		t.segments[dropped], t.lengths[dropped] = t.segments[last], t.lengths[last]
		for i := range uint32(1) << t.bucketBits {
			*t.buckets.At(dropped<<t.bucketBits | i) = *t.buckets.At(last<<t.bucketBits | i)
		}
		t.updateDirectory(dropped)
	}
	t.segments, t.lengths = t.segments[:last], t.lengths[:last]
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

// updateDirectory points the directory at a segment for all hashes that have the segment's prefix.
func (t *Table) updateDirectory(number uint32) {
	s := t.segments[number]
	refs := t.directory[s.prefix>>(64-t.depth):][:1<<(t.depth-s.depth)]
	for i := range refs {
		refs[i] = segmentRef(number<<refDepthBits | uint32(s.depth))
	}
}

// drain empties a segment, and appends its handles to handles.
func (t *Table) drain(number uint32, handles []uint32) []uint32 {
	handles = slices.Grow(handles, int(t.lengths[number]))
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
	t.lengths[number] = 0
}

// placeAll inserts handles into their buckets. It has to hash the names again, since the index
// keeps only one byte of each hash. It prefetches the records so that the cache misses overlap.
func (t *Table) placeAll(handles []uint32) {
	for batch := range slices.Chunk(handles, prefetchLen) {
		t.PrefetchAll(batch)
		for _, handle := range batch {
			t.place(handle, t.HashOf(handle))
		}
	}
}
