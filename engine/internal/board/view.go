package board

import (
	"iter"
	"sync"
)

// View is a board as it was at one moment, for a reader that must not hold the lock for long. It
// takes the lock for each batch, and the board may change or be released in between.
//
// A view saves the entries that the board loses and notes the members that it gains, so it needs
// memory only for the changes. Unlike Frozen it writes nothing to the board. Any number of views
// can therefore read one board, under a shared lock.
type View struct {
	lock  sync.Locker
	live  *Board // an empty board if the original is packed, because saved is then a copy of it
	saved Board
	newer map[string]struct{} // the members whose live entries are not part of the view

	len, lookupCost int
	// A view of a range ignores the changes outside the part that is left to read.
	isRange, reverse bool
	first, last      Entry // in the order of the walk
	retainedBytes    int
}

// View opens a view of the whole board. The caller must hold the lock, at least for reading. It
// must release the lock before it calls the view's methods, and must call Close in the end.
func (b *Board) View(lock sync.Locker) *View {
	v := &View{lock: lock, live: &Board{layout: b.layout, sharded: b.sharded}, saved: New(b.layout), len: b.Len(), lookupCost: b.LookupCost()}
	if b.sharded == nil {
		v.saved = b.Clone()
		return v
	}
	v.newer = map[string]struct{}{}
	b.sharded.refCount.Add(1)
	b.sharded.observers.attach(v)
	return v
}

// RangeView is like View, for the ranks [from, to). If reverse is set, it starts with the highest.
// The caller may call Batches only once, and FindAll not at all.
func (b *Board) RangeView(lock sync.Locker, from, to int, reverse bool) *View {
	v := b.View(lock)
	v.len, v.isRange, v.reverse = to-from, true, reverse
	if from < to {
		v.first, v.last = b.At(from).Clone(), b.At(to-1).Clone()
	}
	if reverse {
		v.first, v.last = v.last, v.first
	}
	return v
}

// Close lets go of the board.
func (v *View) Close() {
	if s := v.live.sharded; s != nil {
		v.lock.Lock()
		s.observers.detach(v)
		v.lock.Unlock()
		s.release()
	}
	v.saved.Release()
}

// Len implements Reader.
func (v *View) Len() int { return v.len }

// LookupCost implements Reader.
func (v *View) LookupCost() int { return v.lookupCost }

// RetainedBytes is about the memory that only the view kept in use when it read its latest batch.
func (v *View) RetainedBytes() int { return v.retainedBytes }

func (v *View) measure() {
	const notedMemberBytes = 80
	v.retainedBytes = v.saved.SizeBytes() + len(v.newer)*notedMemberBytes
	if s := v.live.sharded; s != nil && s.isDropped.Load() {
		v.retainedBytes += v.live.SizeBytes()
	}
}

// precedes compares two entries in the order of the walk.
func (v *View) precedes(a, b Entry) bool {
	if v.reverse {
		return Compare(a, b) > 0
	}
	return Compare(a, b) < 0
}

func (v *View) covers(entry Entry) bool {
	return !v.isRange || !v.precedes(entry, v.first) && !v.precedes(v.last, entry)
}

func (v *View) isNewer(member []byte) bool {
	if len(v.newer) == 0 {
		return false
	}
	_, found := v.newer[string(member)]
	return found
}

func (v *View) added(entry Entry) {
	if v.covers(entry) {
		v.newer[string(entry.Member)] = struct{}{}
	}
}

func (v *View) removed(entry Entry) {
	if v.isNewer(entry.Member) {
		delete(v.newer, string(entry.Member))
	} else if v.covers(entry) {
		v.saved.Put(entry)
	}
}

// FindAll implements Reader.
func (v *View) FindAll(entries []Entry, found func(i int, score float64)) {
	v.lock.Lock()
	defer v.lock.Unlock()
	v.live.FindAll(entries, func(i int, score float64) {
		if !v.isNewer(entries[i].Member) {
			found(i, score)
		}
	})
	if v.saved.Len() > 0 {
		v.saved.FindAll(entries, found)
	}
}

// Batches implements Reader. A batch may be empty.
func (v *View) Batches() iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		w := viewWalk{view: v, cursor: v.first, hasCursor: v.isRange, left: v.len}
		for w.left > 0 {
			w.step()
			if !yield(w.batch) {
				return
			}
		}
	}
}

// viewWalk merges a view's saved entries with the live ones, a batch at a time.
type viewWalk struct {
	view *View
	left int
	// cursor is the last entry that the walk has passed, or before the first step the start of a range.
	cursor             Entry
	hasCursor, started bool

	batch, saved []Entry
	names        []byte // holds the members and details of the batch, since the board may change once it is unlocked
	stepLen      int
	budget       int
	latest       Entry
}

// A step ends after about this many bytes of names, so that long names do not lengthen it.
const maxStepBytes = 256 << 10

func (w *viewWalk) step() {
	v := w.view
	v.lock.Lock()
	defer v.lock.Unlock()
	w.stepLen = min(nextBatchLen(w.stepLen), v.live.layout.ShardLen)
	w.batch, w.names, w.budget = w.batch[:0], w.names[:0], w.stepLen
	w.merge()
	w.cursor, w.hasCursor, w.started = w.latest.Clone(), true, true
	if v.isRange {
		v.first = w.cursor
	}
	v.measure()
}

func (w *viewWalk) merge() {
	v := w.view
	w.saved = w.saved[:0]
	for entry := range w.ahead(&v.saved) {
		w.saved = append(w.saved, entry)
	}
	saved := w.saved
	for entry := range w.ahead(v.live) {
		for ; len(saved) > 0 && !v.precedes(entry, saved[0]); saved = saved[1:] {
			if !w.pass(saved[0], true) {
				return
			}
		}
		if !w.pass(entry, !v.isNewer(entry.Member)) {
			return
		}
	}
	for _, entry := range saved {
		if !w.pass(entry, true) {
			return
		}
	}
}

// ahead yields as many of a board's entries beyond the cursor as one step can pass.
func (w *viewWalk) ahead(b *Board) iter.Seq[Entry] {
	if w.view.reverse {
		to := b.CountBefore(w.cursor, !w.started)
		return b.Range(max(0, to-w.stepLen), to, true)
	}
	from := 0
	if w.hasCursor {
		from = b.CountBefore(w.cursor, w.started)
	}
	return b.Range(from, min(b.Len(), from+w.stepLen), false)
}

// pass moves the walk over an entry, and reports whether the step may go on.
func (w *viewWalk) pass(entry Entry, belongs bool) bool {
	w.latest = entry
	w.budget--
	if belongs {
		entry.Member = w.keep(entry.Member)
		if len(entry.Detail) > 0 {
			entry.Detail = w.keep(entry.Detail)
		}
		w.batch = append(w.batch, entry)
		w.left--
	}
	return w.budget > 0 && w.left > 0 && len(w.names) < maxStepBytes
}

func (w *viewWalk) keep(data []byte) (copied []byte) {
	start := len(w.names)
	w.names = append(w.names, data...)
	return w.names[start:len(w.names):len(w.names)]
}
