package algebra

import (
	"cmp"
	"iter"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/names"
)

// RowBytes is the most memory that a Result needs for one member, not counting the name. The peak
// occurs while the slice of rows grows.
const RowBytes = 2*16 + 4

// Result is a list of members with scores, in the order in which they were added. It holds no
// pointers to individual members, so the garbage collector has nothing to scan in a large result.
// Release must be called to return its memory.
type Result struct {
	members *names.Table
	rows    []row
}

type row struct {
	score  float64
	handle uint32
}

func newResult() *Result { return &Result{members: names.NewMemberTable(segmentBits)} }

// Collect copies entries, whose members must be distinct, into a Result. It drops their ties.
func Collect(entries iter.Seq[board.Entry]) *Result {
	r := newResult()
	for entry := range entries {
		r.addRow(r.members.Store(entry.Member, 0), entry.Score)
	}
	return r
}

func (r *Result) addRow(handle uint32, score float64) {
	r.rows = append(chunked.Grow(r.rows, 1), row{score, handle})
}

// Len is the number of members.
func (r *Result) Len() int { return len(r.rows) }

// Sort puts the members in the order of a sorted set.
func (r *Result) Sort() {
	slices.SortFunc(r.rows, func(a, b row) int {
		if a.score != b.score {
			return cmp.Compare(a.score, b.score)
		}
		return r.members.Compare(a.handle, b.handle)
	})
}

// ScoreByPosition sets the score of each member to its position, which is how a set records its
// order.
func (r *Result) ScoreByPosition() {
	for position := range r.rows {
		r.rows[position].score = float64(position)
	}
}

// All yields the members. They are valid until Release.
func (r *Result) All() iter.Seq[board.Entry] {
	const prefetchAhead, namesPerBuffer, usualNameBytes = 16, 512, 24
	return func(yield func(board.Entry) bool) {
		var buffer []byte // Names that are stored as numbers are decoded into this buffer.
		for i, row := range r.rows {
			if i+prefetchAhead < len(r.rows) {
				r.members.Prefetch(r.rows[i+prefetchAhead].handle)
			}
			if cap(buffer) < names.MaxNumberedBytes {
				buffer = make([]byte, 0, names.MaxNumberedBytes+min(len(r.rows)-i, namesPerBuffer)*usualNameBytes)
			}
			entry := board.Entry{Score: row.score}
			entry.Member, _, buffer = r.members.DecodeName(row.handle, buffer)
			if !yield(entry) {
				return
			}
		}
	}
}

// Release returns the result's memory.
func (r *Result) Release() { r.members.Release() }
