package skiplist

// Insert adds an entry at key.
func (l *List) Insert(key Key, handle uint32) { l.arena.InsertAt(l.Seek(key), key.Score, handle) }

// InsertAt adds an entry at gap p, which must be where the entry belongs in the order. It returns
// the list that holds the entry.
func (a *Arena) InsertAt(p Position, score float64, handle uint32) *List {
	if int(a.leaf(p.block).count) == a.blockLen {
		p = a.makeRoom(p)
	}
	b := a.leaf(p.block)
	b.resize(p.slot, 1)
	b.scores[p.slot], b.handles[p.slot] = score, handle
	a.recordLocation(p.block, p.slot, p.slot+1)
	runs := a.markRun(b, p.slot) + a.markRunAt(b, p.slot+1)
	list := a.addToCounts(b, 1, runs)
	if p.slot == 0 {
		a.propagateFirst(b)
	}
	if b.next == noBlock {
		list.lastScore = b.scores[b.count-1]
	}
	return list
}

// Append adds entries that are already sorted and that sort after all entries of the list. It
// builds a list in O(n) time without comparing keys, and leaves the blocks well filled.
func (l *List) Append(scores []float64, handles []uint32) {
	a := l.arena
	for len(scores) > 0 {
		id := l.edgeBlock(0, true)
		if int(a.leaf(id).count) >= a.mergedLen {
			id = a.addSibling(id)
		}
		b := a.leaf(id)
		from := int(b.count)
		n := min(len(scores), a.mergedLen-from)
		b.resize(from, n)
		copy(b.scores[from:], scores[:n])
		copy(b.handles[from:], handles[:n])
		a.recordLocation(id, from, from+n)
		runs := 0
		for slot := from; slot < from+n; slot++ {
			runs += a.markRun(b, slot)
		}
		a.addToCounts(b, n, runs)
		a.propagateFirst(b)
		l.lastScore = scores[n-1]
		scores, handles = scores[n:], handles[n:]
	}
}

// Remove removes the entry at p and returns the list that held it.
func (a *Arena) Remove(p Position) *List { return a.removeFromBlock(p, 1) }

// RemoveRange removes the entries of ranks [from, to), one block at a time. After each block it
// calls removed with the handles that it took out. That function may call Rename.
func (l *List) RemoveRange(from, to int, removed func(handles []uint32)) {
	var buffer [MaxBlockLen]uint32
	for from < to {
		p := l.Select(from)
		b := l.arena.leaf(p.block)
		n := copy(buffer[:], b.handles[p.slot:min(int(b.count), p.slot+to-from)])
		l.arena.removeFromBlock(p, n)
		removed(buffer[:n])
		to -= n
	}
}

// Rename gives the entry at p another handle. The entry keeps its place in the order.
func (a *Arena) Rename(p Position, handle uint32) {
	b := a.leaf(p.block)
	b.handles[p.slot] = handle
	if p.slot == 0 {
		a.propagateFirst(b)
	}
}

// removeFromBlock removes n entries, starting at p, from one bottom block.
func (a *Arena) removeFromBlock(p Position, n int) *List {
	b := a.leaf(p.block)
	runs := b.runsBefore(p.slot) - b.runsBefore(p.slot+n)
	b.resize(p.slot, -n)
	runs += a.markRunAt(b, p.slot)
	list := a.addToCounts(b, -n, runs)
	if p.slot == 0 {
		a.propagateFirst(b)
	}
	wasLast := b.next == noBlock
	if int(b.count) < a.minLen && !b.isRoot {
		a.rebalance(p.block)
		a.fillHoles()
	}
	if wasLast {
		list.updateLastScore()
	}
	return list
}

// markRun records whether the entry at slot starts a run. It returns the change in the number of runs.
func (a *Arena) markRun(b *block, slot int) int {
	before, end := b, slot
	for end == 0 { // A removal may just have emptied the previous block.
		if before.prev == noBlock {
			return b.setRunStart(slot, true)
		}
		before = a.leaf(before.prev)
		end = int(before.count)
	}
	score := b.scores[slot]
	return b.setRunStart(slot, before.scores[end-1] != score || a.SameRun != nil && !a.SameRun(score, before.handles[end-1], b.handles[slot]))
}

// markRunAt is like markRun, but the slot may lie just past the end of b, in which case it updates
// the next block. It returns the change in the number of runs in b alone.
func (a *Arena) markRunAt(b *block, slot int) int {
	if slot < int(b.count) {
		return a.markRun(b, slot)
	}
	if b.next != noBlock {
		next := a.leaf(b.next)
		a.addToCounts(next, 0, a.markRun(next, 0))
	}
	return 0
}

// addToCounts adjusts the counts in every lane above b, and returns the list that b belongs to.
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

// propagateFirst copies the first entry of b into the lanes above it that keep a copy of that
// entry.
func (a *Arena) propagateFirst(b *block) {
	for !b.isRoot {
		parent := a.lane(b.parent)
		parent.scores[b.slot], parent.handles[b.slot] = b.scores[0], b.handles[0]
		if b.slot > 0 {
			return
		}
		b = &parent.block
	}
}
