package handover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rankd/engine/slot"
)

// A group that comes back from a backup or from a minority of its nodes has forgotten steps, and a
// group that is lost leaves its partner waiting. Those concerned then decide from the tables of all
// groups, which must be as they all were at one moment. Each slot goes to the best copy of its keys.
// A group that settles either drops its copy or makes it the live one, so those that settle later agree with it.

// holding is a complete copy of the keys of some slots.
type holding struct {
	table *Table
	slots slot.Set
	// isLive says that the group serves the copy, or will by the ordinary steps. No other copy outranks it.
	isLive  bool
	epoch   int
	isOwned bool // the group has served the copy at that epoch, so it is later than one that was on its way
	attempt int
}

func (h holding) compare(other holding) int {
	return cmp.Or(compareFlags(h.isLive, other.isLive), cmp.Compare(h.epoch, other.epoch), compareFlags(h.isOwned, other.isOwned),
		cmp.Compare(h.attempt, other.attempt), compareFlags(h.table.IsTarget(), other.table.IsTarget()),
		strings.Compare(other.table.Group, h.table.Group))
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func findTable(tables []*Table, group string) *Table {
	if i := slices.IndexFunc(tables, func(t *Table) bool { return t.Group == group }); i >= 0 {
		return tables[i]
	}
	return nil
}

func (t *Table) holdings(tables []*Table) (all []holding) {
	for _, claim := range t.Claims {
		if claim.Owner == t.Group {
			all = append(all, holding{table: t, slots: slot.Range(claim.First, claim.Last), isLive: !t.Paused, epoch: claim.Epoch, isOwned: true})
		}
	}
	m := t.Move
	if m == nil || m.Phase != Released && m.Phase != Ready {
		return all
	}
	moving := holding{table: t, slots: m.Slots, epoch: m.Epoch, attempt: m.Attempt}
	if source := findTable(tables, m.Source); m.Phase == Ready && source != nil {
		moving.isLive = !t.Paused && !source.Paused && source.isAt(m, Released)
		if source.hasGivenUp(m) { // The source has served what it still owns since this copy was made.
			moving.slots = m.Slots.Without(source.Owned())
		}
	}
	return append(all, moving)
}

// hasGivenUp reports whether a source has gone on from an attempt.
func (t *Table) hasGivenUp(m *Move) bool {
	if t.has(m.MoveID) {
		return t.Move.Attempt > m.Attempt
	}
	return t.Number >= m.Number
}

// bestHoldings returns holdings that do not overlap, and cover each slot of which any group has a copy.
func bestHoldings(tables []*Table) (best []holding) {
	for _, t := range tables {
		best = append(best, t.holdings(tables)...)
	}
	slices.SortStableFunc(best, func(a, b holding) int { return b.compare(a) })
	var covered slot.Set
	for i := range best {
		best[i].slots = best[i].slots.Without(covered)
		covered = covered.Union(best[i].slots)
	}
	return best
}

// freshEpoch is above every epoch of the tables. It is at least the time, in Unix milliseconds, so
// that it is also above those of the steps that were forgotten.
func freshEpoch(tables []*Table, now int) int {
	for _, t := range tables {
		now = max(now, t.Epoch+1)
	}
	return now
}

// settlement returns the step by which a group ends its pause or its stranded move, or nil if it has to wait.
func settlement(tables []*Table, group string, now int) *Step {
	self := findTable(tables, group)
	if self == nil || !self.Paused && !self.isStranded(tables) {
		return nil
	}
	// A target that is not paused goes first, because a step that is on its way may still complete or discard its copy.
	isPartner := func(t *Table) bool { return !t.Paused && t.IsTarget() && t.Move.Source == group }
	if self.Paused && slices.ContainsFunc(tables, isPartner) {
		return nil
	}
	step := &Step{Kind: Settle, Version: self.Version}
	best := bestHoldings(tables)
	var won slot.Set
	for _, h := range best {
		switch {
		case h.isLive && h.isOwned:
			step.Claims = step.Claims.grant(h.slots, h.epoch, h.table.Group)
		case h.table == self:
			won = won.Union(h.slots)
		case h.isUnsettled(tables) && overlap(h.slots, self.Kept()):
			return nil
		}
	}
	step.Claims = step.Claims.grant(won, freshEpoch(tables, now), group)
	for _, t := range tables { // A late step must not rebuild a copy that was missing from the tables.
		if self.Paused && t.IsSource() && t.Move.Target == group && !self.has(t.Move.MoveID) && len(step.Ended) < maxEnded-1 {
			step.Ended = append(step.Ended, t.Move.outcome(group+" has come back from older data"))
		}
	}
	return step
}

// isUnsettled reports whether the ordinary steps may still drop a copy, so that no other should be given up for it yet.
// That does not hold for a source whose target is paused, because it waits for that target.
func (h holding) isUnsettled(tables []*Table) bool {
	if h.isLive || h.table.Paused {
		return false
	}
	target := findTable(tables, h.table.Move.Target)
	return target == nil || !target.Paused
}

// isStranded reports whether the ordinary steps cannot end the move of a group that is not paused.
func (t *Table) isStranded(tables []*Table) bool {
	switch m := t.Move; {
	case t.IsTarget():
		source := findTable(tables, m.Source)
		return source == nil || source.Paused || !source.has(m.MoveID)
	case t.IsSource() && m.Phase == Released:
		target := findTable(tables, m.Target)
		return target == nil || !target.Paused && !target.isAt(m, Ready)
	}
	return false
}

// Adoption returns the step by which a group owns slots that nobody has, empty. It needs the tables of
// all groups as they were at one moment. It also chooses the group, so that two adoptions cannot both succeed.
func Adoption(tables []*Table, slots slot.Set, now int) (group string, step *Step, err error) {
	for _, t := range tables {
		if t.Paused {
			return "", nil, fmt.Errorf("%s is still comparing its slots with the other groups'", t.Group)
		}
		if kept := slots.Intersect(t.Kept()); kept != (slot.Set{}) {
			return "", nil, fmt.Errorf("%s has the slots %.100s", t.Group, kept)
		}
	}
	first := slices.MinFunc(tables, func(a, b *Table) int { return strings.Compare(a.Group, b.Group) })
	claims := Claims(nil).grant(slots, freshEpoch(tables, now), first.Group)
	return first.Group, &Step{Kind: Adopt, Version: first.Version, Claims: claims}, nil
}

var errChanged = errors.New("the slots have changed meanwhile")

func pause(t *Table, _ *Step) (changed bool, err error) { //nolint:unparam // All rules have one signature.
	changed = !t.Paused
	t.Paused = true
	return changed, nil
}

func settle(t *Table, step *Step) (changed bool, err error) {
	if step.Version != t.Version {
		return false, errChanged
	}
	t.Paused, t.Claims = false, step.Claims
	t.remember(step.Ended...)
	if m := t.Move; m != nil {
		failure := "a group of the move was lost, or has come back from older data"
		if contains(t.Claims.OwnedBy(m.Target), m.Slots) {
			failure = ""
		}
		t.endMove(m.outcome(failure))
	}
	return true, nil
}

func adopt(t *Table, step *Step) (changed bool, err error) {
	if step.Version != t.Version {
		return false, errChanged
	}
	t.Claims = t.Claims.Merge(step.Claims)
	return true, nil
}
