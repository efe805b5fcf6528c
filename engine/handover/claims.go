package handover

import (
	"slices"
	"sort"

	"rankd/engine/slot"
)

// Claim says that a group has owned the slots from First to Last at an epoch.
// A slot's epoch rises whenever the slot gets another owner.
type Claim struct {
	First int    `json:"first"`
	Last  int    `json:"last"`
	Epoch int    `json:"epoch"`
	Owner string `json:"owner"`
}

// Claims is in rising order of slots, and has at most one claim for a slot.
type Claims []Claim

// Of returns the claim for a slot. That has epoch 0 and no owner if none is known.
func (c Claims) Of(n int) Claim {
	if i := sort.Search(len(c), func(i int) bool { return c[i].Last >= n }); i < len(c) && c[i].First <= n {
		return c[i]
	}
	return Claim{First: n, Last: n}
}

// OwnedBy returns the slots that a group has the claims for.
func (c Claims) OwnedBy(group string) (owned slot.Set) {
	for _, claim := range c {
		if claim.Owner == group {
			owned.AddRange(claim.First, claim.Last)
		}
	}
	return owned
}

// Merge returns for each slot the claim of the higher epoch. Two owners share an epoch only
// after a restore, and then the name that sorts first wins, so that all groups agree.
func (c Claims) Merge(other Claims) (merged Claims) {
	var starts []int
	for _, claim := range slices.Concat(c, other) {
		starts = append(starts, claim.First, claim.Last+1)
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	for i := 0; i+1 < len(starts); i++ {
		best := c.Of(starts[i])
		if rival := other.Of(starts[i]); rival.outranks(best) {
			best = rival
		}
		best.First, best.Last = starts[i], starts[i+1]-1
		merged = merged.extend(best)
	}
	return merged
}

func (c Claim) outranks(other Claim) bool {
	return c.Epoch > other.Epoch || c.Epoch == other.Epoch && c.Owner < other.Owner
}

// extend appends a claim, and joins it to the last one if it can.
func (c Claims) extend(next Claim) Claims {
	if next.Epoch == 0 {
		return c
	}
	if n := len(c) - 1; n >= 0 && c[n].Last+1 == next.First && c[n].Epoch == next.Epoch && c[n].Owner == next.Owner {
		c[n].Last = next.Last
		return c
	}
	return append(c, next)
}

// grant returns the claims with another owner for some slots, where the epoch is higher than theirs.
func (c Claims) grant(slots slot.Set, epoch int, owner string) Claims {
	var granted Claims
	for first, last := range slots.Ranges() {
		granted = append(granted, Claim{First: first, Last: last, Epoch: epoch, Owner: owner})
	}
	return c.Merge(granted)
}

// reaching returns the slots whose epoch is at least the given one.
func (c Claims) reaching(epoch int) (slots slot.Set) {
	for _, claim := range c {
		if claim.Epoch >= epoch {
			slots.AddRange(claim.First, claim.Last)
		}
	}
	return slots
}

func overlap(a, b slot.Set) bool { return a.Intersect(b) != slot.Set{} }

func contains(outer, inner slot.Set) bool { return inner.Without(outer) == slot.Set{} }
