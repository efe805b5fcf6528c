package handover

import (
	"cmp"
	"fmt"
)

// This file has the steps that the target logs.

func accept(t *Table, step *Step) (changed bool, err error) {
	m := step.Move
	switch {
	case m.Target != t.Group || m.Source == t.Group || t.Outcome(m.MoveID) != nil:
		return false, t.errStale(step)
	case t.has(m.MoveID) && m.Attempt < t.Move.Attempt:
		return false, t.errStale(step)
	case t.has(m.MoveID) && m.Attempt == t.Move.Attempt:
		return false, nil
	case overlap(m.Slots, t.Claims.reaching(m.Epoch)):
		return false, fmt.Errorf("%s knows of a later owner of the slots", t.Group)
	case t.Move != nil && !t.has(m.MoveID):
		return false, t.errBusy()
	case overlap(m.Slots, t.Owned()):
		return false, fmt.Errorf("%s owns some of the slots already", t.Group)
	}
	// A later attempt may replace one that is ready, because the source has logged it and so can release no earlier one.
	m.Phase, m.Chunks, m.Carried = Staging, 0, nil
	t.Move = &m
	return true, nil
}

func addChunk(t *Table, step *Step) (changed bool, err error) {
	if !t.isAt(&step.Move, Staging) || step.Move.Chunks > t.Move.Chunks+1 {
		return false, t.errStale(step)
	}
	if step.Move.Chunks <= t.Move.Chunks {
		return false, nil
	}
	t.Move.Chunks++
	return true, nil
}

func verify(t *Table, step *Step) (changed bool, err error) {
	if t.Move != nil && step.Move.Chunks != t.Move.Chunks {
		return false, t.errStale(step)
	}
	return t.advance(step, Staging, Ready)
}

func own(t *Table, step *Step) (changed bool, err error) {
	m := &step.Move
	switch {
	case t.isAt(m, Ready):
		t.Claims = t.Claims.grant(t.Move.Slots, t.Move.Epoch, t.Group)
		t.endMove(t.Move.outcome(""))
		return true, nil
	case contains(t.Claims.reaching(m.Epoch), m.Slots): // The slots may even have moved on.
		return false, nil
	}
	return false, t.errStale(step)
}

func discard(t *Table, step *Step) (changed bool, err error) {
	switch {
	case !t.IsTarget() || !t.has(step.Move.MoveID):
		return false, nil
	case step.Move.Phase == Staging && t.Move.Phase != Staging:
		return false, fmt.Errorf("%s has all the keys, so only %s can end the move", t.Group, t.Move.Source)
	}
	t.endMove(t.Move.outcome(cmp.Or(step.Reason, "the move was aborted")))
	return true, nil
}
