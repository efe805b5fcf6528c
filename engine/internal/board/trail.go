package board

import "slices"

// Trail walks a board from its lowest entry while the board changes, so that a copy can be made without a view. It
// reports each member that changes behind its cursor. A change ahead of the cursor costs one comparison.
//
// Its methods need the board's lock, at least for reading. Close must be called in the end.
type Trail struct {
	// Changed is called with the board's lock held. It must copy the member to keep it.
	Changed func(member []byte)

	live *sharded // nil while the board is packed
	// A packed board tells nobody of its changes, so passed has its entries to compare with.
	passed          []Entry
	cursor          Entry // the last entry that the walk has given
	started, walked bool
}

// Sync must be called first whenever the lock has been taken. It returns false if a large board has been
// replaced, because the trail then cannot tell what has changed.
func (t *Trail) Sync(b *Board) bool {
	if t.live != nil {
		return t.live == b.sharded
	}
	if b.sharded == nil && t.walked && slices.EqualFunc(t.passed, slices.Collect(b.All()), isSameEntry) {
		return true
	}
	for _, entry := range t.passed {
		t.Changed(entry.Member)
	}
	t.live, t.passed, t.started, t.walked = b.sharded, nil, false, false
	if t.live != nil {
		t.live.observers.attach(t)
	}
	return true
}

// HasPassed reports whether the walk will not give an entry any more.
func (t *Trail) HasPassed(entry Entry) bool {
	return t.walked || t.started && Compare(entry, t.cursor) <= 0
}

// Left counts the entries that the walk has yet to give.
func (t *Trail) Left(b *Board) int {
	switch {
	case t.walked:
		return 0
	case t.started:
		return b.Len() - b.CountBefore(t.cursor, true)
	}
	return b.Len()
}

// Walk visits the next entries until visit returns false, but always all those of a packed board. An entry is valid only during its visit.
func (t *Trail) Walk(b *Board, visit func(Entry) (more bool)) {
	from := b.Len() - t.Left(b)
	rank := from
	for entry := range b.TransientRange(from, b.Len(), false) {
		rank++
		more := visit(entry)
		if t.live == nil {
			t.passed = append(t.passed, entry.Clone())
		} else if !more {
			break
		}
	}
	if rank > from {
		t.cursor, t.started = b.At(rank-1).Clone(), true
	}
	t.walked = rank == b.Len()
}

func (t *Trail) added(entry Entry) {
	if t.HasPassed(entry) {
		t.Changed(entry.Member)
	}
}

func (t *Trail) removed(entry Entry) { t.added(entry) }

// Close stops following the board.
func (t *Trail) Close() {
	if t.live != nil {
		t.live.observers.detach(t)
	}
}
