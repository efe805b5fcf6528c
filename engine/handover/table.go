// Package handover is the protocol by which Raft groups give hash slots to each other.
//
// It has no clock, socket or disk. Each group replicates a Table, which changes only by the
// Steps in that group's log. A Leader decides which step comes next.
package handover

import "rankd/engine/slot"

// State is what a slot is to one group.
type State uint8

// The states.
const (
	Elsewhere State = iota // another group has the slot, or none
	Served                 // this group runs the slot's commands
	Frozen                 // this group has the slot, but runs none of its commands for now
	Staged                 // this group is receiving the slot's keys
)

// Table is what one group has logged about the slots. It never changes: Apply returns another.
type Table struct {
	Installation string `json:"installation"` // the ID that all groups share
	Group        string `json:"group"`        // the name of this group
	// Claims has the last owner of each slot that this group's log knows of. It is exact for the
	// group's own slots. For the others it is a hint, and a higher epoch overrules it.
	Claims Claims `json:"claims"`
	// Served has the slots whose commands this group runs.
	Served slot.Set `json:"served"`
	// Move is the move that the group takes part in, or nil.
	Move *Move `json:"move,omitempty"`
	// Ended has the group's latest moves that are over, oldest first.
	Ended []Outcome `json:"ended,omitempty"`
	// Paused says that the group has come back from older data, and serves nothing until it has compared epochs.
	Paused bool `json:"paused,omitempty"`

	// Version rises with each step that changes the table, other than a chunk.
	Version int `json:"version"`
	// Epoch is the highest epoch that the group has known or offered, so its next move offers a higher one.
	Epoch int `json:"epoch"`
	// Number is that of the latest move that the group has begun.
	Number int `json:"number"`
}

// NewTable returns the first table of a group. Only the first group of an installation owns all slots.
func NewTable(installation, group string, ownsAll bool) *Table {
	t := &Table{Installation: installation, Group: group}
	if ownsAll {
		t.Served = slot.Range(0, slot.Count-1)
		t.Claims = Claims{{First: 0, Last: slot.Count - 1, Epoch: 1, Owner: group}}
		t.Epoch = 1
	}
	return t
}

// Serves reports whether the group runs the commands of a slot.
func (t *Table) Serves(n int) bool { return t.Served.Has(n) }

// State says what a slot is to the group.
func (t *Table) State(n int) State {
	switch {
	case t.Served.Has(n):
		return Served
	case t.Claims.Of(n).Owner == t.Group:
		return Frozen
	case t.IsTarget() && t.Move.Slots.Has(n):
		return Staged
	}
	return Elsewhere
}

// Owned returns the slots that are served or frozen.
func (t *Table) Owned() slot.Set { return t.Claims.OwnedBy(t.Group) }

// Kept returns the slots of which the group may hold keys.
func (t *Table) Kept() slot.Set {
	if t.Move == nil {
		return t.Owned()
	}
	return t.Owned().Union(t.Move.Slots)
}

// IsSource reports whether the group is giving slots away.
func (t *Table) IsSource() bool { return t.Move != nil && t.Move.Source == t.Group }

// IsTarget reports whether the group is receiving slots.
func (t *Table) IsTarget() bool { return t.Move != nil && t.Move.Target == t.Group }

// Outcome returns how a move has ended, or nil if it is not among the latest that have.
func (t *Table) Outcome(id MoveID) *Outcome {
	for i := range t.Ended {
		if t.Ended[i].MoveID == id {
			return &t.Ended[i]
		}
	}
	return nil
}

func (t *Table) has(id MoveID) bool { return t.Move != nil && t.Move.MoveID == id }

// isAt reports whether the group is in a phase of the same attempt of a move.
func (t *Table) isAt(m *Move, phase Phase) bool {
	return t.has(m.MoveID) && t.Move.Attempt == m.Attempt && t.Move.Phase == phase
}
