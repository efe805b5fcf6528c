// Package score defines the two kinds of score that a board can have, and how a row of a
// leaderboard is stored in a board.Entry.
package score

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
	"rankd/engine/internal/wire"
)

// Score is a double, or else some exact fields. The Format of its board says which, and the rest is zero.
// A Score does not fit in registers, and copying one that has just been written stalls the processor.
// So the functions that every submit calls work on it in place.
type Score struct {
	Number float64
	Fields [board.MaxFields]int64
}

// Format is the kind of score that a board has. The zero value is a double.
type Format struct {
	Len uint8 // the number of fields
	// Reversed has a bit for each field, which is set if the field ranks the other way than the first.
	Reversed uint8
}

// IsReversed reports whether a field ranks the other way than the first.
func (f Format) IsReversed(field int) bool { return f.Reversed>>field&1 != 0 }

// Parse reads a double, or fields with commas between them, into a score that is zero.
func (f Format) Parse(text []byte, s *Score) (ok bool) {
	if f.Len == 0 {
		s.Number, ok = number.ParseScore(text)
		s.normalize()
		return ok
	}
	for i := range int(f.Len) {
		field, rest, hasMore := bytes.Cut(text, []byte{','})
		value, isInteger := number.ParseInt(field)
		if !isInteger || hasMore != (i+1 < int(f.Len)) {
			return false
		}
		s.Fields[i], text = int64(value), rest
	}
	return true
}

// normalize turns -0 into 0, as a board does.
func (s *Score) normalize() {
	if s.Number == 0 {
		s.Number = 0
	}
}

// AppendText appends what Parse reads.
func (f Format) AppendText(text []byte, s Score) []byte {
	if f.Len == 0 {
		return number.AppendScore(text, s.Number)
	}
	for i, field := range s.Fields[:f.Len] {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, field, 10)
	}
	return text
}

// Add adds an amount to a sum, field by field. It returns false, and leaves the sum invalid, if a field
// overflows or if the sum is not a number.
func (f Format) Add(sum, amount *Score) bool {
	for i := range int(f.Len) {
		old := sum.Fields[i]
		sum.Fields[i] += amount.Fields[i]
		if (sum.Fields[i] < old) != (amount.Fields[i] < 0) {
			return false
		}
	}
	sum.Number += amount.Number
	return !math.IsNaN(sum.Number)
}

// Compare orders scores as a board does, in which the first field rises.
func (f Format) Compare(a, b *Score) int {
	for i := range int(f.Len) {
		if order := cmp.Compare(f.stored(i, a.Fields[i]), f.stored(i, b.Fields[i])); order != 0 {
			return order
		}
	}
	return cmp.Compare(a.Number, b.Number)
}

// AnyBelow reports whether any field of a is lower than the same field of b.
func AnyBelow(a, b Score) bool {
	for i := range a.Fields {
		if a.Fields[i] < b.Fields[i] {
			return true
		}
	}
	return a.Number < b.Number
}

// stored converts a field to the form in which a board sorts it, and back. The complement reverses
// the order as negation would, but cannot overflow.
func (f Format) stored(field int, value int64) int64 {
	if f.IsReversed(field) {
		return ^value
	}
	return value
}

// AppendBinary appends the stored form of a score, in which small whole numbers are short.
func (f Format) AppendBinary(data []byte, s Score) []byte {
	const maxWhole = 1 << 53
	switch {
	case f.Len > 0:
		for _, field := range s.Fields[:f.Len] {
			data = wire.AppendSignedInt(data, field)
		}
		return data
	case math.Abs(s.Number) < maxWhole && s.Number == math.Trunc(s.Number):
		return wire.AppendSignedInt(data, 2*int64(s.Number))
	default:
		return wire.AppendScore(wire.AppendSignedInt(data, 1), s.Number)
	}
}

// Read reads what AppendBinary wrote.
func (f Format) Read(r *wire.Reader) (s Score) {
	for i := range f.Len {
		s.Fields[i] = r.SignedInt()
	}
	if f.Len > 0 {
		return s
	}
	if doubled := r.SignedInt(); doubled%2 == 0 {
		s.Number = float64(doubled / 2)
	} else {
		s.Number = r.Score()
	}
	if math.IsNaN(s.Number) {
		r.Fail()
		return Score{}
	}
	s.normalize()
	return s
}
