package rules

import (
	"rankd/engine/internal/wire"
	"rankd/engine/part"
)

// Phase is the state of a spread board's head, or of one of its parts. Snapshots store the numbers.
type Phase uint8

// The phases of a head.
const (
	Copying    Phase = iota + 1 // it is still an ordinary board, whose rows are being copied to the parts
	Frozen                      // the same, but writes wait
	Fencing                     // a change has begun, and can still be given up
	Publishing                  // a change is committed, and some parts may lack it
	Settled
	Deleting
)

// The phases of a part.
const (
	Dormant Phase = iota + Deleting + 1 // it is being filled, and belongs to no board yet
	Serving
	Fenced // it waits for the outcome of a change
)

// Spread is what the head and the parts of a spread board have besides the config of an ordinary board.
// Like the config, it is only ever replaced.
type Spread struct {
	// Layout is in the parts too, so that a lost head can be rebuilt.
	Layout *part.Layout
	IsPart bool
	Phase  Phase
	// Version rises with each change of the board's rules, season or deadline.
	Version int
	// TieOffset is added to the stamp of a write, so that its tie is above those that the board started with.
	TieOffset int
	// OldTokensEnd is when the last token from before the spreading expires, in Unix milliseconds.
	OldTokensEnd int
	// Deadline is a part's copy of the head's deadline, or 0.
	Deadline int
	// Staged is the number of the latest chunk of the copy that a dormant part has taken, and SharedNumber
	// that of the latest shared change that its rows reflect.
	Staged, SharedNumber int
	// Note belongs to the driver of changes.
	Note string
}

// TieOffsetAbove returns the TieOffset that puts the stamps from a time on above a serial. The time is in Unix milliseconds.
func TieOffsetAbove(serial, time int) int { return max(0, serial+1-time*1000) }

// IsSpread reports whether the key is a part, or a head whose rows are in its parts. The receiver may be nil.
func (s *Spread) IsSpread() bool { return s != nil && s.Phase > Frozen }

// IsSpreadHead is like IsSpread, but false for a part.
func (s *Spread) IsSpreadHead() bool { return s.IsSpread() && !s.IsPart }

// With returns a copy in another phase.
func (s *Spread) With(phase Phase) *Spread {
	changed := *s
	changed.Phase = phase
	return &changed
}

// sizeBytes counts the layout in full, although keys may share it.
func (s *Spread) sizeBytes() int {
	const structBytes, slotBytes = 112, 2
	if s == nil {
		return 0
	}
	return structBytes + slotBytes*len(s.Layout.Slots) + len(s.Note)
}

// AppendTo encodes the state. It came with feature level 2.
func (s *Spread) AppendTo(records []byte) []byte {
	layout, _ := s.Layout.AppendBinary(nil) // It never fails.
	records = wire.AppendFlag(wire.AppendBytes(records, layout), s.IsPart)
	for _, n := range []int{int(s.Phase), s.Version, s.TieOffset, s.OldTokensEnd, s.Deadline, s.Staged, s.SharedNumber} {
		records = wire.AppendInt(records, n)
	}
	return wire.AppendBytes(records, s.Note)
}

// ReadSpread reads what Spread.AppendTo wrote.
func ReadSpread(r *wire.Reader) *Spread {
	s := &Spread{Layout: new(part.Layout)}
	err := s.Layout.UnmarshalBinary(r.Bytes())
	s.IsPart, s.Phase = r.Flag(), Phase(r.IntBelow(int(Fenced)+1))
	s.Version, s.TieOffset, s.OldTokensEnd, s.Deadline = r.Int(), r.Int(), r.Int(), r.Int()
	s.Staged, s.SharedNumber, s.Note = r.Int(), r.Int(), string(r.Bytes())
	if err != nil || s.Phase < Copying || s.IsPart != (s.Phase >= Dormant) {
		r.Fail()
	}
	return s
}
