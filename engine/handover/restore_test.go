package handover

import (
	"testing"

	"rankd/engine/slot"
)

func TestReconcileGivesASlotOneOwnerOrCallsItMissing(t *testing.T) {
	moved := slot.Range(0, 99)
	move := func(phase Phase) *Move {
		return &Move{MoveID: MoveID{Source: "s", Number: 1}, Target: "t", Slots: moved, Epoch: 2, Phase: phase, Attempt: 1}
	}
	before := NewTable("i", "s", true).Claims
	after := before.grant(moved, 2, "t")
	sources := []*Table{
		{Claims: before}, {Claims: before, Move: move(Copying), Number: 1}, {Claims: before, Move: move(Freezing), Number: 1},
		{Claims: after, Move: move(Released), Number: 1}, {Claims: after, Number: 1},
	}
	targets := []*Table{{}, {Move: move(Staging)}, {Move: move(Ready)}, {Claims: Claims(nil).grant(moved, 2, "t")}}
	for i, source := range sources {
		for j, target := range targets {
			source.Group, source.Epoch, target.Group, target.Epoch = "s", 2, "t", 2
			wantOwner, wantMissing := "s", slot.Set{}
			if hasCopy := j >= 2; hasCopy {
				wantOwner = "t"
			} else if hasFreed := i == len(sources)-1; hasFreed {
				wantOwner, wantMissing = "", moved
			}
			settled, missing := Reconcile([]*Table{source, target})
			if settled.Of(50).Owner != wantOwner || settled.Of(100).Owner != "s" || missing.OwnedBy("t") != wantMissing {
				t.Errorf("source %d and target %d: settled %v, missing %v; want the owner %q", i, j, settled, missing, wantOwner)
			}
		}
	}
}

func TestReconcileRefusesACopyFromBeforeALaterOwner(t *testing.T) {
	moved := slot.Range(0, slot.Count-1)
	early := NewTable("i", "a", true)
	passedOn := &Table{Group: "b", Claims: Claims(nil).grant(moved, 3, "c"), Epoch: 3}
	settled, missing := Reconcile([]*Table{early, passedOn, {Group: "c"}})
	if settled != nil || missing.OwnedBy("c") != moved {
		t.Errorf("settled %v, missing %v", settled, missing)
	}
}
