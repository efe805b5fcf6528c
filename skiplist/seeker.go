package skiplist

import "rankd/skiplist/slab"

// Seeker looks for a key's block in steps, each of which ends where it would miss
// the cache. Stepping many in turn overlaps their misses. The list must not change meanwhile.
type Seeker struct {
	block     BlockID
	entered   bool
	low, high uint8 // the tied slots that are left to bisect
}

// NewSeeker starts at the top of the list.
func (l *List) NewSeeker() Seeker { return Seeker{block: l.root} }

// Block is the bottom block where the key belongs, once the seeker is done.
func (s *Seeker) Block() BlockID { return s.block }

// Step goes on. It calls load for a handle that the next step will ask the key about.
func (a *Arena) Step(s *Seeker, key Key, load func(handle uint32)) (done bool) {
	for {
		b := a.block(s.block)
		if !s.entered {
			low, high := b.tied(key.Score)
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
		// Lanes further up are few, and stay in the cache.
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

// Confirm is Seek in any list of the arena, given a seeker that may have ended
// before some changes, or have sought another key. It succeeds if the key lies
// between two entries of the seeker's block.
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
