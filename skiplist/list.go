package skiplist

import (
	"iter"
	"slices"

	"rankd/skiplist/internal/scan"
	"rankd/skiplist/slab"
)

// List is one sorted sequence of entries.
type List struct {
	// Tag is for the caller's own use, for example to number its lists.
	Tag int

	arena        *Arena
	root         BlockID
	length, runs int
	lastScore    float64
}

// Key is a place in the order.
type Key struct {
	Score float64
	// After reports whether the key sorts after the entry with this handle. The list calls it only
	// for entries whose score equals Score.
	After func(handle uint32) bool
}

// Position identifies an entry, or the gap before that entry. Any change to the arena invalidates
// it.
type Position struct {
	block BlockID
	slot  int
}

// NewList adds an empty list to the arena.
func (a *Arena) NewList() *List { return a.newList(a.newBlock(0)) }

func (a *Arena) newList(root BlockID) *List {
	list := &List{arena: a}
	if free := slices.Index(a.lists, nil); free >= 0 {
		a.lists[free] = list
	} else {
		a.lists = append(a.lists, list)
	}
	list.setRoot(root)
	list.length, list.runs = a.totals(root)
	return list
}

func (l *List) setRoot(id BlockID) {
	l.root = id
	root := l.arena.block(id)
	root.parent, root.slot, root.isRoot = BlockID(slices.Index(l.arena.lists, l)), 0, true
}

// Len is the number of entries.
func (l *List) Len() int { return l.length }

// DistinctScores is the number of different scores.
func (l *List) DistinctScores() int { return l.runs }

// LastScore returns the highest score in O(1) time. The list must not be empty.
func (l *List) LastScore() float64 { return l.lastScore }

// updateLastScore refreshes lastScore. It must be called after any change to the last block.
func (l *List) updateLastScore() {
	if b := l.arena.leaf(l.edgeBlock(0, true)); b.count > 0 {
		l.lastScore = b.scores[b.count-1]
	}
}

// First returns the lowest entry in O(1) time. The list must not be empty.
func (l *List) First() (score float64, handle uint32) {
	root := l.arena.block(l.root)
	return root.scores[0], root.handles[0]
}

// Seek finds the gap where key belongs.
func (l *List) Seek(key Key) Position {
	id := l.root
	for id.isLane() {
		lane := l.arena.lane(id)
		id = lane.children[max(lane.search(key)-1, 0)]
	}
	return Position{id, l.arena.leaf(id).search(key)}
}

// Select finds the entry that has rank entries before it.
func (l *List) Select(rank int) Position {
	id := l.root
	for id.isLane() {
		lane := l.arena.lane(id)
		slot := 0
		for rank >= int(lane.spans[slot]) {
			rank -= int(lane.spans[slot])
			slot++
		}
		id = lane.children[slot]
	}
	return Position{id, rank}
}

// Runs yields the scores and handles of ranks [from, to), one block at a time. If reverse is set,
// it yields the blocks from last to first. The entries within each slice are always in ascending
// order.
func (l *List) Runs(from, to int, reverse bool) iter.Seq2[[]float64, []uint32] {
	return func(yield func([]float64, []uint32) bool) {
		if from >= to {
			return
		}
		if reverse {
			l.arena.runsDown(l.Select(to-1), to-from, yield)
		} else {
			l.arena.runsUp(l.Select(from), to-from, yield)
		}
	}
}

func (a *Arena) runsUp(start Position, n int, yield func([]float64, []uint32) bool) {
	b, low := a.leaf(start.block), start.slot
	for {
		high := min(int(b.count), low+n)
		n -= high - low
		if n > 0 {
			a.Prefetch(b.next)
		}
		if !yield(b.scores[low:high], b.handles[low:high]) || n == 0 {
			return
		}
		b, low = a.leaf(b.next), 0
	}
}

func (a *Arena) runsDown(start Position, n int, yield func([]float64, []uint32) bool) {
	b, high := a.leaf(start.block), start.slot+1
	for {
		low := max(0, high-n)
		n -= high - low
		if n > 0 {
			a.Prefetch(b.prev)
		}
		if !yield(b.scores[low:high], b.handles[low:high]) || n == 0 {
			return
		}
		b = a.leaf(b.prev)
		high = int(b.count)
	}
}

// Locate returns the position of a handle. The block must be the one that Owner.Placed last
// reported for that handle.
func (a *Arena) Locate(id BlockID, handle uint32) Position {
	b := a.leaf(id)
	return Position{id, scan.Index(&b.handles, int(b.count), handle)}
}

// Entry returns the entry at p.
func (a *Arena) Entry(p Position) (score float64, handle uint32) {
	b := a.leaf(p.block)
	return b.scores[p.slot], b.handles[p.slot]
}

// Rank returns the list that holds p, and the number of entries that precede p in that list.
func (a *Arena) Rank(p Position) (*List, int) {
	b, rank := a.leaf(p.block), p.slot
	for !b.isRoot {
		parent := a.lane(b.parent)
		rank += scan.Sum(&parent.spans, int(b.slot))
		b = &parent.block
	}
	return a.lists[b.parent], rank
}

// DenseRank returns the number of distinct scores in p's list that are lower than the score at p.
func (a *Arena) DenseRank(p Position) int {
	b := a.leaf(p.block)
	runs := b.runsBefore(p.slot + 1)
	for !b.isRoot {
		parent := a.lane(b.parent)
		runs += scan.Sum(&parent.runs, int(b.slot))
		b = &parent.block
	}
	return runs - 1
}

// Prefetch starts loading a bottom block into the cache.
func (a *Arena) Prefetch(id BlockID) { slab.Prefetch(a.leaf(id)) }

// PrefetchHandles is like Prefetch, but loads only the part of the block that Locate and Rank read.
func (a *Arena) PrefetchHandles(id BlockID) {
	b := a.leaf(id)
	slab.PrefetchBetween(&b.runStarts, &b.scores)
}

// PrefetchAbove starts loading the counts in the parent lane of a bottom block. It reads the
// block's header, so the block should already be in the cache.
func (a *Arena) PrefetchAbove(id BlockID) {
	if b := a.leaf(id); !b.isRoot {
		parent := a.lane(b.parent)
		slab.Prefetch(&parent.runStarts)
		slab.Prefetch(&parent.spans)
	}
}

// PrefetchOwnCounts is like PrefetchAbove, but loads only the counts that an insert or a removal changes.
func (a *Arena) PrefetchOwnCounts(id BlockID) {
	if b := a.leaf(id); !b.isRoot {
		parent := a.lane(b.parent)
		slab.PrefetchEach([]*uint32{(*uint32)(&parent.parent), &parent.spans[b.slot], &parent.runs[b.slot]}, 1)
	}
}
