package balance

import (
	"cmp"
	"slices"

	"rankd/engine/slot"
)

// spreadBoard is the parts of a board, or of several boards that have the same slots.
type spreadBoard struct {
	slots  []int // from the smallest up
	counts []int // of the parts in each group
	// isPlaced says that no later move may make the board less even.
	isPlaced bool
}

// partPlan places the slots that hold parts. The later passes work around them.
type partPlan struct {
	*plan
	boardsIn map[int][]*spreadBoard
	loads    []int // the memory of those slots in each group
}

// evenParts gives each group as many parts of a board as any other, or one more. A board's writes are even over its
// parts, and its memory soon is, so the parts' present sizes only break ties. It returns the slots that hold parts.
func (p *plan) evenParts(layouts []slot.Set, owned slot.Set) (all slot.Set) {
	parts := partPlan{plan: p, boardsIn: map[int][]*spreadBoard{}}
	var boards []*spreadBoard
	isSeen := map[slot.Set]bool{}
	for _, layout := range layouts {
		if layout = layout.Intersect(owned); !isSeen[layout] {
			isSeen[layout], all = true, all.Union(layout)
			boards = append(boards, parts.add(layout))
		}
	}
	parts.loads = p.loads(all, p.size)
	// Boards may share slots. One with few parts has the least choice, so it goes first.
	slices.SortStableFunc(boards, func(a, b *spreadBoard) int { return len(a.slots) - len(b.slots) })
	for _, board := range boards {
		for parts.improve(board) {
		}
		board.isPlaced = true
	}
	if p.drained == nobody {
		parts.evenRemainders(all)
	}
	return all
}

func (p *partPlan) add(layout slot.Set) *spreadBoard {
	board := &spreadBoard{
		slots:  slices.SortedStableFunc(layout.All(), func(a, b int) int { return p.size(a) - p.size(b) }),
		counts: p.plan.loads(layout, func(int) int { return 1 }),
	}
	for _, n := range board.slots {
		p.boardsIn[n] = append(p.boardsIn[n], board)
	}
	return board
}

// improve moves one part to a group that has too few, and reports whether it has found such a move.
func (p *partPlan) improve(board *spreadBoard) bool {
	targets := slices.SortedStableFunc(slices.Values(p.receivers), func(a, b int) int {
		return cmp.Or(board.counts[a]-board.counts[b], p.loads[a]-p.loads[b])
	})
	sources := slices.Clone(targets)
	slices.Reverse(sources)
	if p.drained != nobody {
		sources = []int{p.drained}
	}
	for _, source := range sources {
		for _, target := range targets {
			if board.counts[target] > board.counts[targets[0]] || source != p.drained && board.counts[source]-board.counts[target] < 2 {
				break
			}
			if i := slices.IndexFunc(board.slots, func(n int) bool { return p.owners[n] == source && p.keepsEven(n, target) }); i >= 0 {
				p.move(board.slots[i], target)
				return true
			}
		}
	}
	// The parts of a drained group cannot stay, even if they share their slots with other boards.
	i := slices.IndexFunc(board.slots, func(n int) bool { return p.owners[n] == p.drained })
	if i >= 0 {
		p.move(board.slots[i], targets[0])
	}
	return i >= 0
}

// keepsEven reports whether a slot can go to a group without making any placed board less even.
func (p *partPlan) keepsEven(n, target int) bool {
	return !slices.ContainsFunc(p.boardsIn[n], func(board *spreadBoard) bool {
		return board.isPlaced && board.counts[target] >= board.counts[p.owners[n]]
	})
}

func (p *partPlan) move(n, target int) {
	source := p.owners[n]
	for _, board := range p.boardsIn[n] {
		board.counts[source]--
		board.counts[target]++
	}
	p.loads[source] -= p.size(n)
	p.loads[target] += p.size(n)
	p.owners[n] = target
}

// evenRemainders chooses by memory which groups get the parts that are left over. Otherwise a new group
// would get nothing of boards that have fewer parts than there are groups.
func (p *partPlan) evenRemainders(all slot.Set) {
	tolerance := p.sizes.Of(all) / len(p.receivers) / toleranceDivisor
	bySize := slices.SortedStableFunc(all.All(), func(a, b int) int { return p.size(b) - p.size(a) })
	for hasMoved := true; hasMoved; { // Each move lowers the sum of the squared loads, so this ends.
		hasMoved = false
		for _, n := range bySize {
			best := p.owners[n]
			for _, g := range p.receivers {
				// The gain must be clear, or parts of nearly equal sizes would trade places for nothing.
				if p.loads[g] < p.loads[best] && p.loads[p.owners[n]]-p.loads[g] > p.size(n)+max(tolerance, p.size(n)/2) && p.keepsEven(n, g) {
					best = g
				}
			}
			if best != p.owners[n] && p.size(n) > 0 {
				p.move(n, best)
				hasMoved = true
			}
		}
	}
}
