package balance

import (
	"cmp"
	"math"
	"slices"

	"rankd/engine/slot"
)

// evenLarge repeats placeLarge while that makes the groups more even, so a later plan finds nothing to gain.
// The sum of the squared loads is least when the loads are equal.
func (p *plan) evenLarge(large []int, owned, small slot.Set, share int) {
	sumOfSquares := func() (sum float64) {
		for _, load := range p.loads(owned.Without(small), p.size) {
			sum += math.Pow(float64(load), 2)
		}
		return sum
	}
	for leastGain := math.Pow(float64(share/toleranceDivisor), 2); ; {
		owners, before := p.owners, sumOfSquares()
		p.placeLarge(large, owned, small, share)
		if p.drained != nobody {
			return
		}
		if before-sumOfSquares() <= leastGain {
			p.owners = owners
			return
		}
	}
}

// placeLarge takes the large slots from the largest down. Each stays if it fits its group's share, and the
// others go where there is most room. The small slots do not count as in the way, because they move afterwards.
func (p *plan) placeLarge(large []int, owned, small slot.Set, share int) {
	loads, smallLoads := p.loads(owned.Without(small), p.size), p.loads(small, p.size)
	for _, n := range large {
		loads[p.owners[n]] -= p.size(n)
	}
	var excess []int
	for _, n := range large {
		if g := p.owners[n]; g != p.drained && (loads[g] == 0 || loads[g]+p.size(n) <= share) {
			loads[g] += p.size(n)
		} else {
			excess = append(excess, n)
		}
	}
	for _, n := range excess {
		// Among the groups in which the slot fits, the one with the fewest small slots has the least to give away.
		cost := func(g int) int {
			if loads[g]+p.size(n) <= share {
				return min(loads[g]+smallLoads[g], share-p.size(n))
			}
			return loads[g]
		}
		best := slices.MinFunc(p.receivers, func(a, b int) int {
			return cmp.Or(cmp.Compare(cost(a), cost(b)), cmp.Compare(smallLoads[a], smallLoads[b]))
		})
		if g := p.owners[n]; g == p.drained || loads[g]-loads[best] > share/toleranceDivisor {
			p.owners[n] = best
		}
		loads[p.owners[n]] += p.size(n)
	}
}
