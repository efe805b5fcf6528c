package streams

import (
	"cmp"
	"math"
	"strconv"
)

// ID names an entry. IDs rise along a stream.
type ID struct{ Milliseconds, Sequence uint64 }

// MaxID is the highest ID. The lowest is the zero ID, which no entry has.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// MaxIDBytes is the length of the text of MaxID.
const MaxIDBytes = 41

func (id ID) compare(other ID) int {
	if id.Milliseconds != other.Milliseconds {
		return cmp.Compare(id.Milliseconds, other.Milliseconds)
	}
	return cmp.Compare(id.Sequence, other.Sequence)
}

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool { return id.compare(other) < 0 }

// IsZero reports whether id is 0-0.
func (id ID) IsZero() bool { return id == ID{} }

// Next returns the following ID. After MaxID it wraps around to zero.
func (id ID) Next() ID {
	if id.Sequence == math.MaxUint64 {
		return ID{id.Milliseconds + 1, 0}
	}
	return ID{id.Milliseconds, id.Sequence + 1}
}

// Previous returns the preceding ID. Before zero it wraps around to MaxID.
func (id ID) Previous() ID {
	if id.Sequence == 0 {
		return ID{id.Milliseconds - 1, math.MaxUint64}
	}
	return ID{id.Milliseconds, id.Sequence - 1}
}

// Append appends the ID as clients write it.
func (id ID) Append(text []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(text, id.Milliseconds, 10), '-'), id.Sequence, 10)
}
