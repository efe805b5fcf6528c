package groups

import "rankd/engine/slot"

// This file has what a node can say of the installation without calling another.

// Moves lists this group's latest moves as its status does. Only the leader knows their progress.
func (g *Groups) Moves() []MoveStatus {
	if g.describeMoves == nil {
		return nil
	}
	return g.describeMoves()
}

// Unowned returns the slots that have no known owner, and those that this group is wrongly thought to own.
// A slot can be there for a moment during its move, and for longer on a node that lags.
func (g *Groups) Unowned() slot.Set {
	v, table := g.View(), g.engine.Slots()
	if v == nil || table == nil {
		return slot.Set{}
	}
	unowned := slot.Range(0, slot.Count-1).Without(table.Kept())
	for _, group := range v.Groups {
		if !group.IsLocal {
			unowned = unowned.Without(group.Slots)
		}
	}
	return unowned
}

// IsExpelled reports whether this node is about to stop, because its group has been removed or replaced.
func (g *Groups) IsExpelled() bool { return g.checkPlace() != nil }
