package algebra

import (
	"iter"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/names"
)

// RowBytes is the most memory that a Result needs for one member, not counting the name. The peak
// occurs while the slice of rows grows, or while it is sorted.
const RowBytes = 2*16 + 4

// Result is a list of members with scores, in the order in which they were added. It holds no
// pointers to individual members, so the garbage collector has nothing to scan in a large result.
// Release must be called to return its memory.
type Result struct {
	members *names.Table
	rows    []row
}

// row holds a score as a key, which is an integer that sorts as the score does.
type row struct {
	key            uint64
	handle         uint32
	isNegativeZero bool // The score -0 has the key of 0, but a reply shows its sign.
}

const signBit = 1 << 63

func (r *row) setScore(score float64) {
	bits := math.Float64bits(score)
	r.isNegativeZero = bits == signBit
	if score < 0 {
		r.key = ^bits
	} else {
		r.key = bits | signBit
	}
}

func (r *row) score() float64 {
	switch {
	case r.isNegativeZero:
		return math.Float64frombits(signBit)
	case r.key&signBit == 0:
		return math.Float64frombits(^r.key)
	}
	return math.Float64frombits(r.key &^ signBit)
}

func newResult() *Result { return &Result{members: names.NewMemberTable(segmentBits)} }

// Collect copies entries, whose members must be distinct, into a Result. It drops their ties and details.
func Collect(batches iter.Seq[[]board.Entry]) *Result {
	r := newResult()
	for entry := range board.Flatten(batches) {
		r.addRow(r.members.Store(entry.Member, names.Extras{}), entry.Score)
	}
	return r
}

func (r *Result) addRow(handle uint32, score float64) {
	r.rows = append(chunked.Grow(r.rows, 1), row{handle: handle})
	r.rows[len(r.rows)-1].setScore(score)
}

// Len is the number of members.
func (r *Result) Len() int { return len(r.rows) }

// ScoreByPosition sets the score of each member to its position, which is how a set records its
// order.
func (r *Result) ScoreByPosition() {
	for position := range r.rows {
		r.rows[position].setScore(float64(position))
	}
}

// prefetchAhead is how many rows early a walk starts to load a name.
const prefetchAhead = 16

// Batches yields the members. A batch is valid until the next one.
func (r *Result) Batches() iter.Seq[[]board.Entry] {
	const batchLen, namesPerBuffer, usualNameBytes = 4096, 512, 24
	return func(yield func([]board.Entry) bool) {
		batch := make([]board.Entry, 0, min(len(r.rows), batchLen))
		var buffer []byte // Names that are stored as numbers are decoded into this buffer.
		for i := range r.rows {
			if i+prefetchAhead < len(r.rows) {
				r.members.Prefetch(r.rows[i+prefetchAhead].handle)
			}
			if cap(buffer) < names.MaxNumberedBytes {
				buffer = make([]byte, 0, names.MaxNumberedBytes+min(len(r.rows)-i, namesPerBuffer)*usualNameBytes)
			}
			entry := board.Entry{Score: r.rows[i].score()}
			entry.Member, _, buffer = r.members.DecodeName(r.rows[i].handle, buffer)
			batch = append(batch, entry)
			if len(batch) < batchLen && i < len(r.rows)-1 {
				continue
			}
			if !yield(batch) {
				return
			}
			batch = batch[:0]
		}
	}
}

// All yields the members one by one.
func (r *Result) All() iter.Seq[board.Entry] { return board.Flatten(r.Batches()) }

// Build makes a board of the members, which must be sorted.
func (r *Result) Build(layout *board.Layout) board.Board {
	return board.Build(layout, r.Len(), r.Batches())
}

// Release returns the result's memory.
func (r *Result) Release() { r.members.Release() }
