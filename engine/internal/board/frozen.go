package board

import "rankd/engine/internal/names"

// CodedEntry is an entry whose member is in the form in which a large board stores it.
type CodedEntry struct {
	Coding *names.Coding
	Code   []byte
	Score  float64
	Tie    int64
	Detail Detail
}

// Decode spells the member out. It uses buffer unless the member is stored as its bytes.
func (e *CodedEntry) Decode(buffer []byte) Entry {
	return Entry{e.Coding.Name(e.Code, buffer), e.Score, e.Tie, e.Detail}
}

// isBelow reads the members only if the scores are equal.
func (e *CodedEntry) isBelow(other *CodedEntry) bool {
	if e.Score != other.Score {
		return e.Score < other.Score
	}
	var buffer, otherBuffer [names.MaxNumberedBytes]byte
	return Compare(e.Decode(buffer[:]), other.Decode(otherBuffer[:])) < 0
}

// Frozen is a point-in-time view of a large board. The caller reads it once, in order and in short
// steps, while the board continues to change.
//
// Changes behind the view's cursor do not affect it. Ahead of the cursor, the view saves each entry
// that is removed and marks each entry that is added. The walk then merges the saved entries back
// in and skips the marked ones. The view therefore needs memory only for the changes ahead of its
// cursor.
type Frozen struct {
	live    *sharded
	saved   Board
	cursor  Entry // the last entry that the walk has passed
	started bool
}

// Freeze starts a view of a board, which must not be packed. A board can have only one view at a
// time. The caller must hold the same lock for the view's methods as for changes to the board.
func (b *Board) Freeze() *Frozen {
	b.sharded.refCount.Add(1)
	b.sharded.frozen = &Frozen{live: b.sharded, saved: New(b.layout)}
	return b.sharded.frozen
}

func (f *Frozen) isAhead(entry Entry) bool { return !f.started || Compare(entry, f.cursor) > 0 }

func (f *Frozen) recordAdded(handle uint32, entry Entry) {
	if f.isAhead(entry) {
		f.live.members.SetWord(handle, f.live.members.Word(handle)|addedMark)
	}
}

func (f *Frozen) recordRemoved(handle uint32, entry Entry) {
	if !f.takeMark(handle) && f.isAhead(entry) {
		f.saved.Put(entry)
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

// Step advances over at most limit entries and emits those that belong to the view. An entry is
// valid only during its call of emit. Step stops early if emit returns false. It reports whether the
// walk is complete, in which case the view has released the board.
func (f *Frozen) Step(limit int, emit func(*CodedEntry) bool) (done bool) {
	from := 0
	if f.started {
		from = f.live.countBefore(f.cursor.sortKey(), func(entry Entry) bool { return Compare(entry, f.cursor) <= 0 })
	}
	step := mergeStep{saved: &f.saved, emit: emit, budget: limit}
	step.loadSaved()
	f.passLive(from, &step)
	if step.passSaved(nil) {
		f.live.frozen = nil
		f.Abandon()
		return true
	}
	f.cursor, f.started = step.last.Decode(nil).Clone(), true
	f.saved.RemoveRange(0, step.savedPassed)
	return false
}

func (f *Frozen) passLive(from int, step *mergeStep) {
	const ahead = 8
	var entry CodedEntry
	for scores, handles := range f.live.runs(from, f.live.len(), false) {
		for i, handle := range handles {
			// The processor drops some of a whole block's prefetches, so each record gets a second one.
			if i+ahead < len(handles) {
				f.live.members.Prefetch(handles[i+ahead])
			}
			entry.Coding, entry.Code, entry.Tie = f.live.members.Coded(handle)
			entry.Score, entry.Detail = f.live.scoreAndDetail(scores[i], handle)
			if !step.passSaved(&entry) {
				return
			}
			step.pass(&entry, !f.takeMark(handle))
		}
	}
}

// Abandon releases the board before the walk is complete. It leaves the marks on added entries, so
// the board must not be changed or frozen again.
func (f *Frozen) Abandon() {
	f.saved.Release()
	f.live.release()
}

// mergeStep tracks the progress of one call of Step through the live and the saved entries.
type mergeStep struct {
	saved       *Board
	savedPassed int
	nextSaved   CodedEntry
	hasSaved    bool
	plain       names.Coding
	emit        func(*CodedEntry) bool
	budget      int
	last        CodedEntry // set by the entry that uses up the budget
}

func (m *mergeStep) loadSaved() {
	m.hasSaved = m.savedPassed < m.saved.Len()
	switch s := m.saved.sharded; {
	case m.hasSaved && s != nil:
		m.nextSaved = s.codedAt(m.savedPassed)
	case m.hasSaved:
		entry := m.saved.At(m.savedPassed)
		m.nextSaved = CodedEntry{&m.plain, entry.Member, entry.Score, entry.Tie, entry.Detail}
	}
}

func (m *mergeStep) pass(entry *CodedEntry, belongs bool) {
	m.budget--
	if belongs && !m.emit(entry) {
		m.budget = 0
	}
	if m.budget == 0 {
		m.last = *entry
	}
}

// passSaved advances over the saved entries that sort before bound, or over all of them if bound is
// nil. It reports whether the step may continue.
func (m *mergeStep) passSaved(bound *CodedEntry) bool {
	for m.budget > 0 && m.hasSaved && (bound == nil || m.nextSaved.isBelow(bound)) {
		m.pass(&m.nextSaved, true)
		m.savedPassed++
		m.loadSaved()
	}
	return m.budget > 0
}
