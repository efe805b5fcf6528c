package skiplist

import "rankd/skiplist/internal/scan"

// makeRoom frees a slot in the full block that contains gap p, and returns the gap's new position.
// It shifts entries to a sibling if it can, and otherwise splits the block. Shifting keeps blocks
// about four fifths full, whereas splitting alone would leave them two thirds full.
func (a *Arena) makeRoom(p Position) Position {
	left, right := a.siblings(p.block)
	switch {
	case a.hasSpareRoom(left):
		p.slot += int(a.block(left).count)
		right = p.block
	case a.hasSpareRoom(right):
		left = p.block
	default:
		left, right = p.block, a.addSibling(p.block)
	}
	a.equalize(left, right)
	if leftLen := int(a.block(left).count); p.slot > leftLen {
		return Position{right, p.slot - leftLen}
	}
	return Position{left, p.slot}
}

func (a *Arena) hasSpareRoom(id BlockID) bool {
	return id != noBlock && int(a.block(id).count) < a.mergedLen
}

// siblings returns the neighbours of a block that share its parent.
func (a *Arena) siblings(id BlockID) (left, right BlockID) {
	b := a.block(id)
	left, right = noBlock, noBlock
	if b.isRoot {
		return left, right
	}
	if b.slot > 0 {
		left = b.prev
	}
	if b.slot+1 < a.lane(b.parent).count {
		right = b.next
	}
	return left, right
}

// addSibling inserts an empty block after block id, and returns it.
func (a *Arena) addSibling(id BlockID) BlockID {
	if b := a.block(id); b.isRoot {
		a.lists[b.parent].addLevel()
	}
	sibling := a.newBlock(a.block(id).level)
	b := a.block(id)
	a.link(sibling, b.next)
	a.link(id, sibling)
	a.insertChild(Position{b.parent, int(b.slot) + 1}, sibling)
	return sibling
}

// insertChild inserts child into a lane at gap p, and adds the child's entries to the counts above
// it.
func (a *Arena) insertChild(p Position, child BlockID) {
	if int(a.lane(p.block).count) == a.blockLen {
		p = a.makeRoom(p)
	}
	parent := a.lane(p.block)
	parent.resize(p.slot, 1)
	parent.children[p.slot], parent.spans[p.slot], parent.runs[p.slot] = child, 0, 0
	a.recordLocation(p.block, p.slot, int(parent.count))
	a.recount(child)
}

// addLevel puts a lane with one entry above the root.
func (l *List) addLevel() {
	old := l.root
	l.setRoot(l.arena.newBlock(l.arena.block(old).level + 1))
	l.length, l.runs = 0, 0 // insertChild counts the entries again.
	l.arena.insertChild(Position{l.root, 0}, old)
}

// dropLevels removes root lanes that have only one entry.
func (l *List) dropLevels() {
	for a := l.arena; l.root.isLane() && a.lane(l.root).count == 1; {
		a.freed = append(a.freed, l.root)
		l.setRoot(a.lane(l.root).children[0])
	}
}

// rebalance merges a block with the smaller of its siblings. If the result would be too large, it
// divides their entries evenly instead.
func (a *Arena) rebalance(id BlockID) {
	left, right := a.siblings(id)
	if left == noBlock || right != noBlock && a.block(right).count < a.block(left).count {
		left = id
	} else {
		right = id
	}
	total := int(a.block(left).count + a.block(right).count)
	if total > a.mergedLen {
		a.equalize(left, right)
		return
	}
	a.redistribute(left, right, total)
	a.recount(left)
	a.recount(right)
	a.removeEmpty(right)
}

func (a *Arena) removeEmpty(id BlockID) {
	b := a.block(id)
	a.link(b.prev, b.next)
	a.freed = append(a.freed, id)
	parent := a.lane(b.parent)
	parent.resize(int(b.slot), -1)
	a.recordLocation(b.parent, int(b.slot), int(parent.count))
	if parent.isRoot {
		a.lists[parent.parent].dropLevels()
	} else if int(parent.count) < a.minLen {
		a.rebalance(b.parent)
	}
}

func (a *Arena) equalize(left, right BlockID) {
	a.redistribute(left, right, int(a.block(left).count+a.block(right).count)/2)
	a.recount(left)
	a.recount(right)
}

// redistribute moves entries between two neighbours until left holds leftLen of them.
func (a *Arena) redistribute(left, right BlockID, leftLen int) {
	if had := int(a.block(left).count); had > leftLen {
		a.move(Position{right, 0}, Position{left, leftLen}, had-leftLen)
	} else if had < leftLen {
		a.move(Position{left, had}, Position{right, 0}, leftLen-had)
	}
}

// move transfers n entries to a gap in another block of the same level.
func (a *Arena) move(to, from Position, n int) {
	if !to.block.isLane() {
		target, source := a.leaf(to.block), a.leaf(from.block)
		target.resize(to.slot, n)
		copyEntries(target, to.slot, source, from.slot, n)
		source.resize(from.slot, -n)
		a.recordLocation(to.block, to.slot, to.slot+n)
		return
	}
	target, source := a.lane(to.block), a.lane(from.block)
	target.resize(to.slot, n)
	copyEntries(&target.block, to.slot, &source.block, from.slot, n)
	copy(target.children[to.slot:], source.children[from.slot:][:n])
	copy(target.spans[to.slot:], source.spans[from.slot:][:n])
	copy(target.runs[to.slot:], source.runs[from.slot:][:n])
	source.resize(from.slot, -n)
	a.recordLocation(to.block, to.slot, int(target.count))
	a.recordLocation(from.block, from.slot, int(source.count))
}

func copyEntries(target *block, to int, source *block, from, n int) {
	copy(target.handles[to:], source.handles[from:][:n])
	copy(target.scores[to:], source.scores[from:][:n])
	target.runStarts |= source.runStarts >> from & lowBits(n) << to
}

// recount brings the lanes above a block up to date with its contents.
func (a *Arena) recount(id BlockID) {
	b := a.block(id)
	parent := a.lane(b.parent)
	entries, runs := a.totals(id)
	a.addToCounts(b, entries-int(parent.spans[b.slot]), runs-int(parent.runs[b.slot]))
	a.propagateFirst(b)
}

// totals counts the entries and the run starts in or below a block.
func (a *Arena) totals(id BlockID) (entries, runs int) {
	if id.isLane() {
		lane := a.lane(id)
		return scan.Sum(&lane.spans, int(lane.count)), scan.Sum(&lane.runs, int(lane.count))
	}
	b := a.leaf(id)
	return int(b.count), b.runsBefore(int(b.count))
}
