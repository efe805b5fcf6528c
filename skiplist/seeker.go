package skiplist

import "rankd/skiplist/slab"

// Seeker searches for a key's block in steps. Each step ends just before a likely cache miss, so a
// caller that steps many seekers in turn overlaps their misses. The list must not change during the
// search.
type Seeker struct {
	block     BlockID
	entered   bool
	low, high uint8 // The binary search among equal scores has these slots left.
}

// NewSeeker returns a seeker that starts at the root of the list.
func (l *List) NewSeeker() Seeker { return Seeker{block: l.root} }

// Block is the bottom block where the key belongs, once the seeker is done.
func (s *Seeker) Block() BlockID { return s.block }

// Step advances a seeker, and reports whether it has finished. If the next step will compare the
// key with a handle, Step calls load with that handle so that the caller can prefetch its data.
func (a *Arena) Step(s *Seeker, key Key, load func(handle uint32)) (done bool) {
	for {
		b := a.block(s.block)
		if !s.entered {
			low, high := b.equalRange(key.Score)
			s.entered, s.low, s.high = true, uint8(low), uint8(high)
		} else if middle := (s.low + s.high) / 2; key.After(b.handles[middle]) {
			s.low = middle + 1
		} else {
			s.high = middle
		}
		if s.low < s.high {
			load(b.handles[(s.low+s.high)/2])
			return false
		}
		if b.level == 0 {
			return true
		}
		*s = Seeker{block: a.lane(s.block).children[max(s.low, 1)-1]}
		// The higher levels have so few lanes that they stay in the cache and need no prefetch.
		switch b.level {
		case 1:
			slab.Prefetch(a.leaf(s.block))
			return false
		case 2:
			lane := a.lane(s.block)
			slab.Prefetch(&lane.runStarts)
			slab.Prefetch(&lane.scores)
			slab.Prefetch(&lane.children)
			return false
		}
	}
}

// Confirm tries to find the gap for key from the result of a seeker, which saves a Seek. The seeker
// may belong to any list of the arena, may have finished before later changes, and may have
// searched for another key. Confirm succeeds if key lies between two entries of the seeker's block.
func (a *Arena) Confirm(s Seeker, key Key) (p Position, ok bool) {
	if int(s.block) >= a.bottom.Len() {
		return p, false
	}
	b, slot := a.leaf(s.block), int(s.low)
	if !b.isInside(slot) || !b.isBefore(slot-1, key) || b.isBefore(slot, key) {
		slot = b.search(key)
	}
	return Position{s.block, slot}, b.isInside(slot)
}

// Position is the gap where the key belongs, once the seeker is done. It is valid until the arena changes.
func (s *Seeker) Position() Position { return Position{s.block, int(s.low)} }
