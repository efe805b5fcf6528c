package keyspace

import (
	"math"
	"slices"

	"rankd/engine/internal/schedule"
)

// Trial lets changes be made and then taken back. They reach no listener and
// leave versions and tombstones alone. A running snapshot sees each as a change
// and a change back.
type Trial struct {
	space                 *Keyspace
	time, entries, serial int // as they were before

	undo      []func()
	touched   []keyName
	isTouched map[keyName]bool

	// HeldBytes is about what the changes and their undoing keep alive. Past
	// LimitBytes a change may be left half done, and must be undone.
	HeldBytes, LimitBytes int
}

type keyName struct {
	db   int
	name string
}

// Savepoint is a state of a trial that it can go back to.
type Savepoint struct{ changes, touched, heldBytes int }

// StartTrial starts what would be the next entry. End must follow.
func (s *Keyspace) StartTrial(time int, calendar *schedule.Calendar) *Trial {
	s.Recount()
	s.trial = &Trial{space: s, time: s.time, entries: s.entries, serial: s.serial, isTouched: map[keyName]bool{}, LimitBytes: math.MaxInt}
	s.time, s.entries, s.calendar = max(s.time, time), s.entries+1, calendar
	s.endSeasons()
	return s.trial
}

// End takes back everything.
func (t *Trial) End() {
	t.RollBack(Savepoint{})
	t.space.time, t.space.entries, t.space.serial, t.space.trial = t.time, t.entries, t.serial, nil
}

// Changes is the number of changes so far.
func (t *Trial) Changes() int { return len(t.undo) }

// IsOverdrawn reports whether HeldBytes is past LimitBytes.
func (t *Trial) IsOverdrawn() bool { return t.HeldBytes > t.LimitBytes }

// Save marks the present state.
func (t *Trial) Save() Savepoint { return Savepoint{len(t.undo), len(t.touched), t.HeldBytes} }

// RollBack takes back the changes since a savepoint.
func (t *Trial) RollBack(to Savepoint) {
	for _, undo := range slices.Backward(t.undo[to.changes:]) {
		undo()
	}
	for _, name := range t.touched[to.touched:] {
		delete(t.isTouched, name)
	}
	t.undo, t.touched = slices.Delete(t.undo, to.changes, len(t.undo)), t.touched[:to.touched]
	t.HeldBytes = to.heldBytes
}

func (t *Trial) note(sizeBytes int, undo func()) {
	const closureBytes = 96
	t.undo = append(t.undo, undo)
	t.HeldBytes += closureBytes + sizeBytes
}

func (t *Trial) touch(k *Key) {
	if !t.isTouched[keyName{k.db, string(k.name)}] {
		name := keyName{k.db, string(k.name)}
		t.touched, t.isTouched[name] = append(t.touched, name), true
	}
}
