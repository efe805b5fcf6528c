package handover

import (
	"cmp"
	"errors"
	"fmt"

	"rankd/engine/slot"
)

// This file has the steps that the source logs.

func begin(t *Table, step *Step) (changed bool, err error) {
	m := step.Move
	switch {
	case t.IsSource() && t.Move.Target == m.Target && contains(t.Move.Slots, m.Slots):
		return false, nil
	case t.Move != nil:
		return false, t.errBusy()
	case m.Slots == slot.Set{} || m.Target == "" || m.Target == t.Group:
		return false, errors.New("a move needs slots and another group")
	case !contains(t.Served, m.Slots):
		return false, fmt.Errorf("%s does not own the slots %.100s", t.Group, m.Slots.Without(t.Served))
	}
	t.Number = max(t.Number+1, m.Number)
	t.Epoch++
	t.Move = &Move{MoveID: MoveID{t.Group, t.Number}, Target: m.Target, Slots: m.Slots, Epoch: t.Epoch, Phase: Copying}
	return true, nil
}

// startAttempt refuses a repetition, so that no two leaders send chunks under one attempt.
func startAttempt(t *Table, step *Step) (changed bool, err error) {
	if !t.mayAbort(step.Move.MoveID) || step.Move.Attempt != t.Move.Attempt+1 {
		return false, t.errStale(step)
	}
	t.Move.Attempt, t.Move.Phase, t.Move.Carried = step.Move.Attempt, Copying, nil
	return true, nil
}

func (t *Table) mayAbort(id MoveID) bool {
	return t.IsSource() && t.has(id) && t.Move.Phase != Released
}

func freeze(t *Table, step *Step) (changed bool, err error) {
	return t.advance(step, Copying, Freezing)
}

func release(t *Table, step *Step) (changed bool, err error) {
	changed, err = t.advance(step, Freezing, Released)
	if changed {
		t.Claims = t.Claims.grant(t.Move.Slots, t.Move.Epoch, t.Move.Target)
	}
	return changed, err
}

func (t *Table) advance(step *Step, from, to Phase) (changed bool, err error) {
	switch {
	case t.isAt(&step.Move, to):
		return false, nil
	case !t.isAt(&step.Move, from):
		return false, t.errStale(step)
	}
	t.Move.Phase, t.Move.Carried = to, step.Move.Carried
	return true, nil
}

func abort(t *Table, step *Step) (changed bool, err error) {
	m := &step.Move
	if outcome := t.Outcome(m.MoveID); outcome != nil && outcome.Failure != "" {
		return false, nil
	}
	switch {
	case t.has(m.MoveID) && t.Move.Phase == Released:
		return false, fmt.Errorf("%s has already given the slots to %s", t.Group, t.Move.Target)
	case !t.mayAbort(m.MoveID) || m.Attempt != 0 && m.Attempt != t.Move.Attempt:
		return false, t.errStale(step)
	}
	t.endMove(t.Move.outcome(cmp.Or(step.Reason, "the move was aborted")))
	return true, nil
}

func finish(t *Table, step *Step) (changed bool, err error) {
	if !t.isAt(&step.Move, Released) {
		return false, t.errStale(step)
	}
	t.endMove(t.Move.outcome(""))
	return true, nil
}
