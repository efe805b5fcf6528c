package handover

import (
	"errors"
	"fmt"
	"slices"

	"rankd/engine/slot"
)

// Kind names a step.
type Kind string

// The steps. A move that succeeds logs Begin, Attempt, Accept, any number of Chunk, Freeze, the
// last of Chunk, Verify, Release, Own and Finish.
const (
	// The source logs these.
	Begin   Kind = "begin"   // starts a move
	Attempt Kind = "attempt" // gives the next attempt to the leader that hears of its success, and thaws the slots
	Freeze  Kind = "freeze"  // stops serving the slots
	Release Kind = "release" // gives the slots away; of this and Abort, the first in the log wins
	Abort   Kind = "abort"   // keeps the slots
	Finish  Kind = "finish"  // frees the keys, once the target has logged Own

	// The target logs these.
	Accept  Kind = "accept"  // starts an attempt with empty staging
	Chunk   Kind = "chunk"   // adds Data to the staging
	Verify  Kind = "ready"   // compares the staging with the checksum in Data, and promises to keep it
	Own     Kind = "own"     // starts to serve the slots
	Discard Kind = "discard" // drops the staging

	// These are for groups that have lost data or a partner.
	Pause  Kind = "pause"  // stops serving all slots until Settle
	Settle Kind = "settle" // ends the move and the pause, and replaces the claims
	Adopt  Kind = "adopt"  // adds claims for slots that nobody has
)

// Step is one logged change of a Table. Any step may arrive late, twice or from a deposed leader.
type Step struct {
	Kind Kind
	// Move says which move, attempt and chunk the step belongs to. An Abort of attempt 0 is for any attempt.
	// A Discard with the phase Staging applies only in that phase.
	Move   Move
	Data   []byte // is for the keyspace, and opaque to the protocol
	Reason string // for Abort and Discard

	// Settle and Adopt apply only to the table of this version.
	Version int
	Claims  Claims
	Ended   []Outcome // the moves that Settle refuses from then on
}

// ErrBusy refuses a step that may succeed later. Every other refusal is final.
var ErrBusy = errors.New("is busy")

// maxEnded is how many outcomes a table keeps. Safety does not depend on it: the epochs refuse a
// late step of an older move that succeeded, and one that failed never gets an Own.
const maxEnded = 8

// Apply returns the table after a step, or says why the step is refused.
// It returns the same table if the step has been applied before.
func (t *Table) Apply(step *Step) (*Table, error) {
	rule := rules[step.Kind]
	switch {
	case rule == nil:
		return t, fmt.Errorf("%.40q is not a step of a move", step.Kind)
	case t.Paused && step.Kind != Pause && step.Kind != Settle:
		return t, fmt.Errorf("%s %w comparing its slots with the other groups'", t.Group, ErrBusy)
	}
	next := *t
	if t.Move != nil {
		next.Move = new(*t.Move)
	}
	if changed, err := rule(&next, step); err != nil || !changed {
		return t, err
	}
	if step.Kind != Chunk {
		next.Version++
		next.updateServed()
	}
	for _, claim := range next.Claims {
		next.Epoch = max(next.Epoch, claim.Epoch)
	}
	return &next, nil
}

// A rule changes a copy of a table and of its move. The slices are shared, so it must replace them.
var rules = map[Kind]func(t *Table, step *Step) (changed bool, err error){
	Begin: begin, Attempt: startAttempt, Freeze: freeze, Release: release, Abort: abort, Finish: finish,
	Accept: accept, Chunk: addChunk, Verify: verify, Own: own, Discard: discard,
	Pause: pause, Settle: settle, Adopt: adopt,
}

// updateServed derives Served from the other fields.
func (t *Table) updateServed() {
	switch {
	case t.Paused:
		t.Served = slot.Set{}
	case t.IsSource() && t.Move.Phase == Freezing:
		t.Served = t.Owned().Without(t.Move.Slots)
	default:
		t.Served = t.Owned()
	}
}

func (m *Move) outcome(failure string) Outcome {
	return Outcome{MoveID: m.MoveID, Target: m.Target, Slots: m.Slots, Failure: failure}
}

func (t *Table) endMove(outcome Outcome) {
	t.Move = nil
	t.remember(outcome)
}

func (t *Table) remember(outcomes ...Outcome) {
	ended := slices.Concat(t.Ended, outcomes)
	t.Ended = ended[max(0, len(ended)-maxEnded):]
}

func (t *Table) errBusy() error {
	return fmt.Errorf("%s %w with a move from %s to %s", t.Group, ErrBusy, t.Move.Source, t.Move.Target)
}

// errStale refuses a step that does not follow from the table.
func (t *Table) errStale(step *Step) error {
	if outcome := t.Outcome(step.Move.MoveID); outcome != nil && outcome.Failure != "" {
		return errors.New(outcome.Failure)
	}
	return fmt.Errorf("%s does not expect the step %s of the move %s", t.Group, step.Kind, step.Move.MoveID)
}
