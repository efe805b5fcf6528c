package board

// Frozen is a large board as it was at one moment, read once, in order and in
// short steps, while the board goes on changing.
//
// Changes behind the cursor do not matter. Ahead of it, an entry that is removed
// is saved and one that is added is marked; the walk merges the saved entries
// back in and skips the marked ones. Memory grows only with the changes ahead.
type Frozen struct {
	live    *sharded
	saved   Board
	cursor  Entry // the last entry that was passed
	started bool
}

// Freeze starts a view of a board that is not packed. A board has one at a
// time. Its methods need the same exclusion as changes to the board.
func (b *Board) Freeze() *Frozen {
	b.sharded.users.Add(1)
	b.sharded.frozen = &Frozen{live: b.sharded, saved: New(b.layout)}
	return b.sharded.frozen
}

func (f *Frozen) isAhead(entry Entry) bool { return !f.started || Compare(entry, f.cursor) > 0 }

func (f *Frozen) noteAdded(handle uint32, entry Entry) {
	if f.isAhead(entry) {
		f.live.members.SetWord(handle, f.live.members.Word(handle)|addedMark)
	}
}

func (f *Frozen) noteRemoved(handle uint32, entry Entry) {
	if !f.takeMark(handle) && f.isAhead(entry) {
		ref := f.saved.Find(entry.Member)
		f.saved.SetTied(&ref, entry.Score, entry.Tie)
	}
}

func (f *Frozen) takeMark(handle uint32) (wasMarked bool) {
	word := f.live.members.Word(handle)
	if word&addedMark == 0 {
		return false
	}
	f.live.members.SetWord(handle, word&^addedMark)
	return true
}

// Step passes at most limit entries, fewer if emit returns false, and reports
// whether the walk is over. Then the view has let go of the board.
func (f *Frozen) Step(limit int, emit func(Entry) bool) (done bool) {
	from := 0
	if f.started {
		from = f.live.countBefore(f.cursor.Score, func(entry Entry) bool { return Compare(entry, f.cursor) <= 0 })
	}
	step := mergeStep{saved: &f.saved, emit: emit, budget: limit}
	step.loadSaved()
	f.live.walk(from, f.live.len(), false, func(handle uint32, entry Entry) bool {
		if !step.passSaved(&entry) {
			return false
		}
		step.pass(entry, !f.takeMark(handle))
		return step.budget > 0
	})
	if step.passSaved(nil) {
		f.live.frozen = nil
		f.Abandon()
		return true
	}
	f.cursor, f.started = Entry{append(f.cursor.Member[:0], step.last.Member...), step.last.Score, step.last.Tie}, true
	f.saved.RemoveRange(0, step.savedPassed)
	return false
}

// Abandon lets go of the board early. Marks stay behind, so it is only for a
// board that will not change or be frozen again.
func (f *Frozen) Abandon() {
	f.saved.Release()
	f.live.release()
}

// mergeStep is one Step's progress through the live and the saved entries.
type mergeStep struct {
	saved       *Board
	savedPassed int
	nextSaved   Entry
	hasSaved    bool
	emit        func(Entry) bool
	budget      int
	last        Entry
}

func (m *mergeStep) loadSaved() {
	if m.hasSaved = m.savedPassed < m.saved.Len(); m.hasSaved {
		m.nextSaved = m.saved.At(m.savedPassed)
	}
}

func (m *mergeStep) pass(entry Entry, belongs bool) {
	m.last = entry
	m.budget--
	if belongs && !m.emit(entry) {
		m.budget = 0
	}
}

// passSaved passes the saved entries before bound, or all if it is nil, and
// reports whether the step may go on.
func (m *mergeStep) passSaved(bound *Entry) bool {
	for m.budget > 0 && m.hasSaved && (bound == nil || Compare(m.nextSaved, *bound) < 0) {
		m.pass(m.nextSaved, true)
		m.savedPassed++
		m.loadSaved()
	}
	return m.budget > 0
}
