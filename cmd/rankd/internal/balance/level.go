package balance

import (
	"slices"
	"sort"

	"rankd/engine/slot"
)

// level evens out the groups' weights with the movable slots. A group gives away its highest
// slots, and the receivers take them in turn, so that ranges stay long.
func (p *plan) level(owned, movable slot.Set, weight func(n int) int) {
	loads, fixed := p.loads(owned, weight), p.loads(owned.Without(movable), weight)
	total := 0
	for n := range movable.All() {
		total += weight(n)
	}
	goals := p.goals(fixed, total)
	isUneven := func(g int) bool { return max(loads[g]-goals[g], goals[g]-loads[g]) > goals[g]/toleranceDivisor+1 }
	if p.drained == nobody && !slices.ContainsFunc(p.receivers, isUneven) {
		return
	}

	var given []int
	for _, n := range slices.Backward(slices.Collect(movable.All())) {
		if g := p.owners[n]; g == p.drained || loads[g]-goals[g] > weight(n)/2 {
			loads[g] -= weight(n)
			given = append(given, n)
		}
	}
	next := 0
	for _, n := range slices.Backward(given) {
		for next < len(p.receivers) && goals[p.receivers[next]]-loads[p.receivers[next]] <= weight(n)/2 {
			next++
		}
		if next < len(p.receivers) {
			p.owners[n] = p.receivers[next]
		} else if p.owners[n] == p.drained { // Rounding has left some slots over, and these cannot stay.
			p.owners[n] = slices.MinFunc(p.receivers, func(a, b int) int { return loads[a] - loads[b] })
		}
		loads[p.owners[n]] += weight(n)
	}
}

// goals adds a total weight to the fixed loads, always to the lightest, and returns the loads that result.
func (p *plan) goals(fixed []int, total int) []int {
	height := sort.Search(slices.Max(fixed)+total, func(height int) bool {
		room := 0
		for _, g := range p.receivers {
			room += max(0, height-fixed[g])
		}
		return room >= total
	})
	goals := make([]int, len(fixed))
	for _, g := range p.receivers {
		goals[g] = max(fixed[g], height)
	}
	return goals
}
