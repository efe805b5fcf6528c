package engine

import (
	"encoding/json"
	"strconv"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// A head's Version numbers every attempt at a change. Readers compare the Versions of parts, which must therefore
// not move for an attempt that is given up: it may have reached only some of them. So a part keeps the number of
// the latest attempt in its note, and its Version is that of the latest commit.

// headNote is what a head remembers of its latest change. It is stored as JSON in Spread.Note.
type headNote struct {
	// Committed is the Version for the parts. If it is 0, that is the head's own.
	Committed int `json:",omitzero"`
	// GaveUp says that the change of the head's Version did nothing.
	GaveUp bool `json:",omitzero"`
	// Created says that the call which began the copy made the board.
	Created bool `json:",omitzero"`
	// Rebuilt says that the head took its state from a part.
	Rebuilt bool `json:",omitzero"`
	// Owner names the head of whose change this one is a piece. Until that settles, only its driver may carry this one on.
	Owner []byte `json:",omitzero"`
	// Source is the head whose rows the change takes.
	Source *headRef       `json:",omitzero"`
	Effect command.Effect `json:",omitzero"`
}

// headRef names one attempt at a change of one board.
type headRef struct {
	Name    []byte `json:",omitzero"` // is left out where the step's key says it
	ID      uint64
	Version int
}

func noteOf(spread *rules.Spread) (note headNote) {
	_ = json.Unmarshal([]byte(spread.Note), &note) // A head that has had no change has no note.
	if note.Committed == 0 && spread.IsSpread() {
		note.Committed = spread.Version
	}
	return note
}

// enterPhase gives a head a phase and a note, and raises its Version by some attempts.
func enterPhase(head *keyspace.Key, phase rules.Phase, attempts int, note headNote) {
	spread := sets.Config(head).Spread.With(phase)
	spread.Version, spread.Staged = spread.Version+attempts, 0
	spread.Note = string(encodeJSON(&note))
	sets.SetSpread(head, spread)
}

// matches reports whether a key is that head, in that attempt and in a phase.
func (r *headRef) matches(head *keyspace.Key, phase rules.Phase) bool {
	spread := sets.Config(head).Spread
	return spread != nil && spread.Layout.ID == r.ID && spread.Version == r.Version && spread.Phase == phase
}

// attemptOf returns the latest attempt that a part has taken part in.
func attemptOf(spread *rules.Spread) int {
	attempt, _ := strconv.Atoi(spread.Note) // A new part has no note.
	return max(attempt, spread.Version)
}

// hasFinished reports whether a part is past an attempt, so that the steps of that attempt come too late.
func hasFinished(spread *rules.Spread, attempt int) bool {
	return attemptOf(spread) > attempt || attemptOf(spread) == attempt && spread.Phase == rules.Serving
}

// isAhead reports whether a part knows of changes that its head does not. The head has then come from an old backup.
func isAhead(own, head *rules.Spread) bool {
	return attemptOf(own) > head.Version || own.Version > noteOf(head).Committed || head.Phase == rules.Fencing && hasFinished(own, head.Version)
}

func partKeys(board []byte, layout *part.Layout) [][]byte {
	keys := make([][]byte, len(layout.Slots))
	for i := range keys {
		keys[i] = layout.Key(board, i)
	}
	return keys
}
