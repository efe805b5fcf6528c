package skiplist

import "slices"

// Split moves the upper part of a list of at least two entries to a new list.
// It cuts through the middle of the root, so it only relinks blocks and the
// parts are of roughly equal size.
func (l *List) Split() *List {
	a := l.arena
	upperRoot := a.newBlock(a.block(l.root).level)
	a.divide(l.root, upperRoot, int(a.block(l.root).count)/2)
	l.length, l.runs = a.totals(l.root)
	upper := a.newList(upperRoot)
	for level := range a.block(l.root).level {
		a.link(l.edge(level, true), noBlock)
		a.link(noBlock, upper.edge(level, false))
	}
	a.markFirstRun(upper.edge(0, false))
	l.dropLevels()
	upper.dropLevels()
	a.fillHoles()
	l.noteLast()
	upper.noteLast()
	return upper
}

// Join moves all entries of upper, which must sort after those of l, to the end
// of l, in O(log n). upper must not be used again.
func (l *List) Join(upper *List) {
	a := l.arena
	a.evenOut(l.edge(0, true))
	switch {
	case upper.length == 0:
		a.freed = append(a.freed, upper.root)
	case l.length == 0:
		a.freed = append(a.freed, l.root)
		l.takeOver(upper)
	default:
		l.graft(upper)
	}
	a.lists[slices.Index(a.lists, upper)] = nil
	a.fillHoles()
	l.noteLast()
}

// graft hangs the root of the shorter list into the facing edge of the taller.
func (l *List) graft(upper *List) {
	a := l.arena
	seam := upper.edge(0, false)
	lowerLevel, upperLevel := a.block(l.root).level, a.block(upper.root).level
	for level := range min(lowerLevel, upperLevel) + 1 {
		a.link(l.edge(level, true), upper.edge(level, false))
	}
	a.markFirstRun(seam)
	shorter := upper.root
	if lowerLevel < upperLevel {
		shorter = l.root
		l.takeOver(upper)
		a.adopt(Position{l.edge(lowerLevel+1, false), 0}, shorter)
	} else {
		if lowerLevel == upperLevel {
			l.addLevel()
		}
		parent := l.edge(upperLevel+1, true)
		a.adopt(Position{parent, int(a.lane(parent).count)}, shorter)
	}
	a.rebalance(shorter)
}

func (l *List) takeOver(other *List) {
	l.setRoot(other.root)
	l.length, l.runs = other.length, other.runs
}

// evenOut mends the short block that Append may leave at the end of a list.
func (a *Arena) evenOut(id BlockID) {
	if b := a.leaf(id); !b.isRoot && int(b.count) < a.minLen {
		a.rebalance(id)
	}
}

// markFirstRun rechecks the first entry of a block whose predecessor changed.
func (a *Arena) markFirstRun(id BlockID) {
	b := a.leaf(id)
	a.addToCounts(b, 0, b.markRun(0, a.scoreBefore(b, 0)))
}

// edge returns the first or the last block of a level.
func (l *List) edge(level uint8, last bool) BlockID {
	id := l.root
	for id.isLane() && l.arena.lane(id).level > level {
		lane := l.arena.lane(id)
		if id = lane.children[0]; last {
			id = lane.children[lane.count-1]
		}
	}
	return id
}
