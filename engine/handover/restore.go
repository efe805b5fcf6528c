package handover

import "rankd/engine/slot"

// Reconcile chooses the owners of the slots for a restore of all groups, whose tables may be of different moments.
// Each slot goes to the best copy of its keys, at a fresh epoch.
//
// A slot is missing if a table knows of a later owner than the best copy is from, or if there is no copy. The claims
// in missing name that owner, a later table of which would help. A slot that no table has heard of is in neither result.
func Reconcile(tables []*Table) (settled, missing Claims) {
	var paused []*Table
	var known Claims
	for _, t := range tables {
		copied := *t
		copied.Paused = true
		paused, known = append(paused, &copied), known.Merge(t.Claims)
	}
	best := bestHoldings(paused)
	epoch := freshEpoch(tables, 0)
	var covered slot.Set
	for _, h := range best {
		for _, claim := range known {
			if claim.Epoch > h.epoch {
				h.slots = h.slots.Without(slot.Range(claim.First, claim.Last))
			}
		}
		settled, covered = settled.grant(h.slots, epoch, h.table.Group), covered.Union(h.slots)
	}
	for _, claim := range known {
		missing = missing.grant(slot.Range(claim.First, claim.Last).Without(covered), claim.Epoch, claim.Owner)
	}
	return settled, missing
}
