package skiplist

import "math"

// Insert adds an entry at key.
func (l *List) Insert(key Key, handle uint32) { l.arena.InsertAt(l.Seek(key), key.Score, handle) }

// InsertAt adds an entry at the gap where it belongs, and returns the list that holds it.
func (a *Arena) InsertAt(p Position, score float64, handle uint32) *List {
	if int(a.leaf(p.block).count) == a.blockLen {
		p = a.makeRoom(p)
	}
	b := a.leaf(p.block)
	b.resize(p.slot, 1)
	b.scores[p.slot], b.handles[p.slot] = score, handle
	a.claim(p.block, p.slot, p.slot+1)
	runs := b.markRun(p.slot, a.scoreBefore(b, p.slot))
	runs += a.markRunAt(b, p.slot+1, score)
	list := a.addToCounts(b, 1, runs)
	if p.slot == 0 {
		a.raiseFirst(b)
	}
	if b.next == noBlock {
		list.lastScore = b.scores[b.count-1]
	}
	return list
}

// Append adds entries that are in order and sort after all others. It builds a
// list in O(n), with no comparisons and well-filled blocks.
func (l *List) Append(scores []float64, handles []uint32) {
	a := l.arena
	for len(scores) > 0 {
		id := l.edge(0, true)
		if int(a.leaf(id).count) >= a.mergedLen {
			id = a.addSibling(id)
		}
		b := a.leaf(id)
		from := int(b.count)
		n := min(len(scores), a.mergedLen-from)
		b.resize(from, n)
		copy(b.scores[from:], scores[:n])
		copy(b.handles[from:], handles[:n])
		a.claim(id, from, from+n)
		runs := 0
		for slot := from; slot < from+n; slot++ {
			runs += b.markRun(slot, a.scoreBefore(b, slot))
		}
		a.addToCounts(b, n, runs)
		a.raiseFirst(b)
		l.lastScore = scores[n-1]
		scores, handles = scores[n:], handles[n:]
	}
}

// Remove takes out the entry at p and returns the list that held it.
func (a *Arena) Remove(p Position) *List { return a.cut(p, 1) }

// RemoveRange takes out the entries of ranks [from, to), a block at a time. It
// reports each block's handles once they are out; removed may call Rename.
func (l *List) RemoveRange(from, to int, removed func(handles []uint32)) {
	var buffer [MaxBlockLen]uint32
	for from < to {
		p := l.Select(from)
		b := l.arena.leaf(p.block)
		n := copy(buffer[:], b.handles[p.slot:min(int(b.count), p.slot+to-from)])
		l.arena.cut(p, n)
		removed(buffer[:n])
		to -= n
	}
}

// Rename gives the entry at p another handle. Its place in the order stays.
func (a *Arena) Rename(p Position, handle uint32) {
	b := a.leaf(p.block)
	b.handles[p.slot] = handle
	if p.slot == 0 {
		a.raiseFirst(b)
	}
}

// cut removes n entries from one bottom block.
func (a *Arena) cut(p Position, n int) *List {
	b := a.leaf(p.block)
	runs := b.runsBefore(p.slot) - b.runsBefore(p.slot+n)
	b.resize(p.slot, -n)
	runs += a.markRunAt(b, p.slot, a.scoreBefore(b, p.slot))
	list := a.addToCounts(b, -n, runs)
	if p.slot == 0 {
		a.raiseFirst(b)
	}
	wasLast := b.next == noBlock
	if int(b.count) < a.minLen && !b.isRoot {
		a.rebalance(p.block)
		a.fillHoles()
	}
	if wasLast {
		list.noteLast()
	}
	return list
}

// scoreBefore is NaN at the start of a list, since that equals no score.
func (a *Arena) scoreBefore(b *block, slot int) float64 {
	switch {
	case slot > 0:
		return b.scores[slot-1]
	case b.prev == noBlock:
		return math.NaN()
	}
	prev := a.leaf(b.prev)
	return prev.scores[prev.count-1]
}

// markRunAt is markRun for a slot that may lie just past the end of b. It
// returns the change in b's own runs.
func (a *Arena) markRunAt(b *block, slot int, before float64) int {
	if slot < int(b.count) {
		return b.markRun(slot, before)
	}
	if b.next != noBlock {
		next := a.leaf(b.next)
		a.addToCounts(next, 0, next.markRun(0, before))
	}
	return 0
}

// addToCounts climbs from b, adjusting the counts above it, and returns its list.
func (a *Arena) addToCounts(b *block, entries, runs int) *List {
	for !b.isRoot {
		parent := a.lane(b.parent)
		parent.spans[b.slot] += uint32(entries)
		parent.runs[b.slot] += uint32(runs)
		b = &parent.block
	}
	list := a.lists[b.parent]
	list.length += entries
	list.runs += runs
	return list
}

// raiseFirst copies b's first entry into the lanes that stand for it.
func (a *Arena) raiseFirst(b *block) {
	for !b.isRoot {
		parent := a.lane(b.parent)
		parent.scores[b.slot], parent.handles[b.slot] = b.scores[0], b.handles[0]
		if b.slot > 0 {
			return
		}
		b = &parent.block
	}
}
