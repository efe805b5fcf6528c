// Package shared stores how far a group has come with the changes that hold in every group: those of
// users, templates, bans, erasures, the feed's settings and the limits on tokens.
//
// The group that serves slot 0 gives each change the next number. Every group applies the changes in that order,
// and keeps them in a log until all groups have them. So any group can bring another up to date, or take over slot 0.
package shared

import (
	"encoding/binary"
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// The state is a string. The log is a sorted set of encoded changes, scored by their numbers.
var stateKey, logKey = []byte("shared"), []byte("shared-log")

// These limits are part of the log's format.
const (
	MaxChangeBytes = 256 << 10
	MaxLogBytes    = 64 << 20
)

// State is a group's progress.
type State struct {
	Number int // of the latest change that the group has applied
	// Trimmed is the number after which the log is complete. A change of users takes a number, and has no record.
	Trimmed  int
	LogBytes int
	// IsComplete is false for a new group until it has copied the whole state.
	IsComplete bool
	// IsCopying says that the group is copying the whole state as of CopyNumber, and has the bans up to CopyCursor.
	IsCopying              bool
	CopyNumber, CopyCursor int

	// FeedID is the same in all groups, and changes when the feed starts anew.
	FeedID int
	// FeedPart names the group in a cursor. No later group has the same, even one of the same name. It is empty for the first group.
	FeedPart string
}

// IsSettled reports whether the group has the settings as they were at its Number.
func (s *State) IsSettled() bool { return s.IsComplete && !s.IsCopying }

// Read returns the zero State while sharding is off.
func Read(space *keyspace.Keyspace) State {
	key := space.Find(keyspace.InternalDB, stateKey)
	r := wire.Reader{Data: texts.Get(&key)}
	return State{r.Int(), r.Int(), r.Int(), r.Flag(), r.Flag(), r.Int(), r.Int(), r.Int(), string(r.Bytes())}
}

// Write stores the state.
func (s *State) Write(space *keyspace.Keyspace) {
	data := wire.AppendInt(wire.AppendInt(wire.AppendInt(nil, s.Number), s.Trimmed), s.LogBytes)
	data = wire.AppendFlag(wire.AppendFlag(data, s.IsComplete), s.IsCopying)
	data = wire.AppendInt(wire.AppendInt(wire.AppendInt(data, s.CopyNumber), s.CopyCursor), s.FeedID)
	key := space.Find(keyspace.InternalDB, stateKey)
	texts.Set(&key, wire.AppendBytes(data, s.FeedPart))
}

// Change is a call that every group runs.
type Change struct {
	Number int
	Args   [][]byte
	// Outcome is what the call must come to in every group: the cursor of a ban, or the feed's ID.
	Outcome int
}

// Append encodes a change. The number comes last, so that a board's store of names finds no ID at the end
// of a member, and keeps no prefix with the name of an erased player.
func (c *Change) Append(data []byte) []byte {
	data = wire.AppendInt(wire.AppendInt(data, c.Outcome), len(c.Args))
	for _, arg := range c.Args {
		data = wire.AppendBytes(data, arg)
	}
	return append(binary.LittleEndian.AppendUint64(data, uint64(c.Number)), 0)
}

// ReadChange is the reverse of Append. The result refers to the reader's data.
func ReadChange(r *wire.Reader) (c Change) {
	c.Outcome = r.Int()
	for range r.IntBelow(len(r.Data) + 1) {
		c.Args = append(c.Args, r.Bytes())
	}
	c.Number = int(r.Uint64())
	r.Take(1)
	return c
}

// Record adds a change to the log, and makes it the latest. The caller must write the state.
func (s *State) Record(space *keyspace.Keyspace, c *Change) {
	log, encoded := space.Find(keyspace.InternalDB, logKey), c.Append(nil)
	sets.Put(&log, board.Entry{Member: encoded, Score: float64(c.Number)})
	s.Number, s.LogBytes = c.Number, s.LogBytes+len(encoded)
}

// Trim drops the changes up to a number. The caller must write the state.
func (s *State) Trim(space *keyspace.Keyspace, number int) {
	log := space.Find(keyspace.InternalDB, logKey)
	end := sets.Board(&log).CountBelow(float64(number), true)
	for entry := range sets.Board(&log).TransientRange(0, end, false) {
		s.LogBytes -= len(entry.Member)
	}
	sets.RemoveRange(&log, 0, end)
	s.Trimmed = max(s.Trimmed, number)
}

// ChangesAfter yields the logged changes after a number, in their order.
func ChangesAfter(space *keyspace.Keyspace, number int) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		log := space.Find(keyspace.InternalDB, logKey)
		b := sets.Board(&log)
		for entry := range b.Range(b.CountBelow(float64(number), true), b.Len(), false) {
			if !yield(ReadChange(&wire.Reader{Data: entry.Member})) {
				return
			}
		}
	}
}
