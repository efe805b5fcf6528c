package skiplist

import "slices"

// Split moves the upper part of the list to a new list, and returns that list. The list must have
// at least two entries. Split divides the root in the middle, so it only has to relink blocks, and
// the two parts are of roughly equal size.
func (l *List) Split() *List {
	a := l.arena
	upperRoot := a.newBlock(a.block(l.root).level)
	a.redistribute(l.root, upperRoot, int(a.block(l.root).count)/2)
	l.length, l.runs = a.totals(l.root)
	upper := a.newList(upperRoot)
	for level := range a.block(l.root).level {
		a.link(l.edgeBlock(level, true), noBlock)
		a.link(noBlock, upper.edgeBlock(level, false))
	}
	a.markFirstRun(upper.edgeBlock(0, false))
	l.dropLevels()
	upper.dropLevels()
	a.fillHoles()
	l.updateLastScore()
	upper.updateLastScore()
	return upper
}

// Join moves all entries of upper to the end of l in O(log n) time. They must all sort after the
// entries of l. The caller must not use upper again.
func (l *List) Join(upper *List) {
	a := l.arena
	a.rebalanceIfShort(l.edgeBlock(0, true))
	switch {
	case upper.length == 0:
		a.freed = append(a.freed, upper.root)
	case l.length == 0:
		a.freed = append(a.freed, l.root)
		l.takeRootOf(upper)
	default:
		l.joinNonEmpty(upper)
	}
	a.lists[slices.Index(a.lists, upper)] = nil
	a.fillHoles()
	l.updateLastScore()
}

// joinNonEmpty joins two lists that both have entries. It inserts the root of the list with fewer
// levels into the other list, on the side where the two meet.
func (l *List) joinNonEmpty(upper *List) {
	a := l.arena
	upperFirst := upper.edgeBlock(0, false)
	lowerLevel, upperLevel := a.block(l.root).level, a.block(upper.root).level
	for level := range min(lowerLevel, upperLevel) + 1 {
		a.link(l.edgeBlock(level, true), upper.edgeBlock(level, false))
	}
	a.markFirstRun(upperFirst)
	shorter := upper.root
	if lowerLevel < upperLevel {
		shorter = l.root
		l.takeRootOf(upper)
		a.insertChild(Position{l.edgeBlock(lowerLevel+1, false), 0}, shorter)
	} else {
		if lowerLevel == upperLevel {
			l.addLevel()
		}
		parent := l.edgeBlock(upperLevel+1, true)
		a.insertChild(Position{parent, int(a.lane(parent).count)}, shorter)
	}
	a.rebalance(shorter)
}

func (l *List) takeRootOf(other *List) {
	l.setRoot(other.root)
	l.length, l.runs = other.length, other.runs
}

// rebalanceIfShort rebalances the underfull block that Append may leave at the end of a list.
func (a *Arena) rebalanceIfShort(id BlockID) {
	if b := a.leaf(id); !b.isRoot && int(b.count) < a.minLen {
		a.rebalance(id)
	}
}

// markFirstRun recomputes whether the first entry of a block starts a run. It is needed when the
// block gets a different predecessor.
func (a *Arena) markFirstRun(id BlockID) {
	b := a.leaf(id)
	a.addToCounts(b, 0, a.markRun(b, 0))
}

// edgeBlock returns the first or the last block of a level.
func (l *List) edgeBlock(level uint8, last bool) BlockID {
	id := l.root
	for id.isLane() && l.arena.lane(id).level > level {
		lane := l.arena.lane(id)
		id = lane.children[0]
		if last {
			id = lane.children[lane.count-1]
		}
	}
	return id
}
