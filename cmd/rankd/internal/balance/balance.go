// Package balance plans the moves that even out the memory of groups.
//
// A plan moves little data and keeps slots in long ranges. It is made in four passes: over the slots with parts
// of spread boards, over the few large slots, over the other slots with keys, and over the empty slots. The last pass evens out
// the number of slots, so that later keys spread evenly too.
package balance

import (
	"cmp"
	"slices"

	"rankd/engine/slot"
)

const (
	// A group that is within 1/toleranceDivisor of its share is left alone, so that a second run moves nothing.
	toleranceDivisor = 20
	// A slot is large if placing it could miss the tolerance.
	largeDivisor = 2 * toleranceDivisor
)

// Group is a group as it is before the plan.
type Group struct {
	Name  string
	Slots slot.Set
}

// Sizes holds the bytes of each slot.
type Sizes [slot.Count]int

// Of sums the bytes of some slots.
func (s *Sizes) Of(slots slot.Set) (sizeBytes int) {
	for n := range slots.All() {
		sizeBytes += s[n]
	}
	return sizeBytes
}

// Move gives slots from one group to another.
type Move struct {
	Source, Target string
	Slots          slot.Set
}

// Even plans the moves after which all groups hold about the same memory. Each of boards has the slots of the parts
// of a spread board. Those end up even over the groups, whatever their memory.
func Even(groups []Group, sizes *Sizes, boards ...slot.Set) []Move {
	return newPlan(groups, sizes, boards, nobody).moves()
}

// Drain plans the moves that give all slots of groups[drained] to the other groups, of which there must be one.
// No other slot moves.
func Drain(groups []Group, sizes *Sizes, drained int, boards ...slot.Set) []Move {
	return newPlan(groups, sizes, boards, drained).moves()
}

// nobody takes the place of a group's index.
const nobody = -1

// plan refers to a group by its index.
type plan struct {
	groups    []Group
	sizes     *Sizes
	drained   int
	receivers []int // all groups but the drained one
	owners    [slot.Count]int
}

func newPlan(groups []Group, sizes *Sizes, boards []slot.Set, drained int) *plan {
	p := &plan{groups: groups, sizes: sizes, drained: drained}
	var owned slot.Set
	for g, group := range groups {
		if g != drained {
			p.receivers = append(p.receivers, g)
		}
		for n := range group.Slots.All() {
			p.owners[n] = g
		}
		owned = owned.Union(group.Slots)
	}
	bySize := slices.SortedStableFunc(owned.All(), func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	share := p.share(bySize)

	parts := p.evenParts(boards, owned)
	var large []int
	var small, empty slot.Set
	for _, n := range bySize {
		switch {
		case parts.Has(n), drained != nobody && p.owners[n] != drained:
		case sizes[n] == 0:
			empty.Add(n)
		case sizes[n] <= share/largeDivisor:
			small.Add(n)
		default:
			large = append(large, n)
		}
	}
	p.evenLarge(large, owned, small, share)
	p.level(owned, small, p.size)
	p.level(owned, empty, func(int) int { return 1 })
	return p
}

func (p *plan) size(n int) int { return p.sizes[n] }

// share is the memory that each group should hold. A slot above the mean fills a group by itself, so it
// counts with that group towards neither the total nor the number of groups.
func (p *plan) share(bySize []int) int {
	total, groups := 0, len(p.receivers)
	for _, n := range bySize {
		total += p.sizes[n]
	}
	for _, n := range bySize {
		if p.sizes[n] <= total/groups {
			break
		}
		total, groups = total-p.sizes[n], groups-1
	}
	return total / groups
}

// loads sums the weights of some slots for each group.
func (p *plan) loads(slots slot.Set, weight func(n int) int) []int {
	loads := make([]int, len(p.groups))
	for n := range slots.All() {
		loads[p.owners[n]] += weight(n)
	}
	return loads
}

func (p *plan) moves() (moves []Move) {
	for source, group := range p.groups {
		given := make([]slot.Set, len(p.groups))
		for n := range group.Slots.All() {
			given[p.owners[n]].Add(n)
		}
		for target, slots := range given {
			if target != source && slots != (slot.Set{}) {
				moves = append(moves, Move{group.Name, p.groups[target].Name, slots})
			}
		}
	}
	return moves
}

// Split cuts a move into moves of at most maxBytes, or else of one slot with keys.
func (m Move) Split(sizes *Sizes, maxBytes int) (parts []Move) {
	part, partBytes := Move{Source: m.Source, Target: m.Target}, 0
	for n := range m.Slots.All() {
		if partBytes > 0 && sizes[n] > 0 && partBytes+sizes[n] > maxBytes {
			parts = append(parts, part)
			part.Slots, partBytes = slot.Set{}, 0
		}
		part.Slots.Add(n)
		partBytes += sizes[n]
	}
	return append(parts, part)
}
