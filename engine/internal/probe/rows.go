package probe

import (
	"iter"

	"rankd/engine/internal/board"
)

// Rows is a range of the whole board, which is merged from runs as it is read.
type Rows struct {
	From, To int
	// Ahead is the number of rows with a score before that of the first row, if the listing counts ties.
	// Scores is the number of their distinct scores, if it counts those. Both are set when All yields the first row.
	Ahead, Scores int
	// Last is the latest row that All has yielded.
	Last board.Entry

	runs   []run
	origin int
	merger merger
	// hasGap says that the runs do not cover the range, so that All has ended early.
	hasGap bool
}

// All yields the rows. It may be called only once.
func (r *Rows) All() iter.Seq[board.Entry] {
	return func(yield func(board.Entry) bool) {
		if r.From == r.To {
			return
		}
		r.hasGap = !r.seek()
		for place := r.From; !r.hasGap; r.hasGap = !r.advance() {
			r.Last = *r.merger.heads[0].entry
			place++
			if !yield(r.Last) || place == r.To {
				return
			}
		}
	}
}

// seek moves to the first row of the range, and reports whether the runs have it.
func (r *Rows) seek() bool {
	m, place := &r.merger, 0
	waiting := 0 // the runs that have left rows out, and whose first row is yet to come
	for i := range r.runs {
		u := &r.runs[i]
		place += u.start
		if u.start > 0 {
			waiting++
		}
		if len(u.rows.Data) > 0 {
			ReadRow(&u.rows, &u.entry)
			m.add(&u.entry, i)
		} else if u.isCut {
			return false
		}
	}
	m.start()
	if place > r.From || len(m.heads) == 0 {
		return false
	}
	var previous board.Entry
	for r.Scores = -1; ; place++ {
		u := &r.runs[m.heads[0].source]
		if r.Scores < 0 || !board.SameScore(&previous, &u.entry) {
			previous, r.Ahead, r.Scores = u.entry, place, r.Scores+1
		}
		if !u.hasBegun && u.start > 0 {
			u.hasBegun, waiting, r.Ahead = true, waiting-1, r.Ahead-u.tiedBefore
		}
		if place == r.From { // Before the origin, a row that a run has left out might belong after this one.
			return waiting == 0 || place >= r.origin
		}
		if !r.advance() {
			return false
		}
	}
}

// advance returns false if the next row is not known.
func (r *Rows) advance() bool {
	u := &r.runs[r.merger.heads[0].source]
	hasMore := len(u.rows.Data) > 0
	if hasMore {
		ReadRow(&u.rows, &u.entry)
	}
	r.merger.advance(hasMore)
	return u.rows.Err == nil && (hasMore || !u.isCut) && len(r.merger.heads) > 0
}
