package handover

import (
	"strconv"

	"rankd/engine/slot"
)

// Phase says how far a move has come in one group's log.
type Phase string

// The phases of the source, and then those of the target.
const (
	Copying  Phase = "copying"  // the source serves the slots, and its leader sends their keys
	Freezing Phase = "frozen"   // the source serves them no more, and its leader sends the last changes
	Released Phase = "released" // the slots are the target's, and the source keeps their keys until the target confirms that
	Staging  Phase = "staging"  // the target logs chunks
	Ready    Phase = "ready"    // the target has all keys, and keeps them until the source has decided
)

// MoveID tells a move from every other.
type MoveID struct {
	Source string `json:"source"`
	// Number is at least the time of the move's start, in Unix milliseconds, so that a source
	// which is restored from a backup repeats no number.
	Number int `json:"number"`
}

func (id MoveID) String() string { return id.Source + "-" + strconv.Itoa(id.Number) }

// Move is a handover that is under way.
type Move struct {
	MoveID
	Target string   `json:"target"`
	Slots  slot.Set `json:"slots"`
	Epoch  int      `json:"epoch"` // the epoch at which the target will own the slots
	Phase  Phase    `json:"phase"`
	// Attempt counts the copies that have been started. Each belongs to one leader of the source.
	Attempt int `json:"attempt"`
	// Chunks counts the chunks of this attempt that the target has logged.
	Chunks int `json:"chunks,omitempty"`
	// Carried is the state that goes with the slots. It is set from the freeze on, and is opaque to the protocol.
	Carried []byte `json:"carried,omitempty"`
}

// Outcome is a move that is over.
type Outcome struct {
	MoveID
	Target  string   `json:"target"`
	Slots   slot.Set `json:"slots"`
	Failure string   `json:"failure,omitempty"` // empty if the target has the slots
}
