package keyspace

import (
	"container/heap"
	"encoding/binary"
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/slot"
)

// timeIndex lists the keys that have a deadline or a timer, soonest first.
//
// Under sharding each slot has a board of its own, so that the keys of a slot can leave the index
// or join it at once. Only the served slots count, and keys of equal time are in the order of their slots.
type timeIndex struct {
	// front holds the keys. Under sharding it holds the served slots instead, each with its earliest time.
	front  board.Board
	layout *board.Layout
	bySlot *[slot.Count]*board.Board // nil without sharding
	served *slot.Set
}

func newTimeIndex(layout *board.Layout) timeIndex {
	return timeIndex{front: board.New(layout), layout: layout}
}

// splitBySlot turns sharding on. The index reads the set again at each call of updateSlot.
func (x *timeIndex) splitBySlot(served *slot.Set) {
	keys := x.front
	x.front, x.bySlot, x.served = board.New(x.layout), new([slot.Count]*board.Board), served
	for entry := range keys.TransientRange(0, keys.Len(), false) {
		x.setInSlot(entry.Member, entry.Score)
	}
	keys.Release()
}

func (x *timeIndex) release() {
	x.front.Release()
	if x.bySlot != nil {
		releaseBoards(x.bySlot[:])
	}
}

func releaseBoards(boards []*board.Board) {
	for _, b := range boards {
		if b != nil {
			b.Release()
		}
	}
}

// set gives a key its time. A time of 0 removes the key.
func (x *timeIndex) set(name []byte, time int) {
	if x.bySlot == nil {
		setTime(&x.front, name, float64(time))
	} else {
		x.setInSlot(name, float64(time))
	}
}

func setTime(index *board.Board, name []byte, time float64) {
	ref := index.Find(name)
	switch {
	case time == 0 && ref.Found:
		index.Remove(&ref)
	case time != 0 && (!ref.Found || ref.Score != time):
		index.Set(&ref, time)
	}
}

func (x *timeIndex) setInSlot(name []byte, time float64) {
	n := slot.Of(name)
	if x.bySlot[n] == nil {
		x.bySlot[n] = new(board.New(x.layout))
	}
	keys := x.bySlot[n]
	before := earliestOf(keys)
	setTime(keys, name, time)
	if keys.Len() == 0 {
		keys.Release()
		x.bySlot[n] = nil
	}
	if earliestOf(keys) != before {
		x.updateSlot(n)
	}
}

func earliestOf(keys *board.Board) float64 {
	if keys == nil || keys.Len() == 0 {
		return 0
	}
	return keys.At(0).Score
}

// updateSlot must be called when a slot starts or stops being served.
func (x *timeIndex) updateSlot(n int) {
	time := 0.0
	if x.served.Has(n) {
		time = earliestOf(x.bySlot[n])
	}
	setTime(&x.front, binary.BigEndian.AppendUint16(nil, uint16(n)), time)
}

// replaceSlot gives a slot other keys, and returns those that it had. Either board may be nil.
func (x *timeIndex) replaceSlot(n int, keys *board.Board) (old *board.Board) {
	old, x.bySlot[n] = x.bySlot[n], keys
	if old != keys {
		x.updateSlot(n)
	}
	return old
}

// keysOf takes an entry of front.
func (x *timeIndex) keysOf(entry board.Entry) *board.Board {
	return x.bySlot[binary.BigEndian.Uint16(entry.Member)]
}

// earliest is the first time, or 0 if there is none.
func (x *timeIndex) earliest() float64 { return earliestOf(&x.front) }

// firstName is the key that has the earliest time. There must be one.
func (x *timeIndex) firstName() []byte {
	if x.bySlot == nil {
		return x.front.At(0).Member
	}
	return x.keysOf(x.front.At(0)).At(0).Member
}

// boardsBelow yields the boards that may hold a time below the given one.
func (x *timeIndex) boardsBelow(time float64) iter.Seq[*board.Board] {
	return func(yield func(*board.Board) bool) {
		if x.bySlot == nil {
			yield(&x.front)
			return
		}
		for entry := range x.front.All() {
			if entry.Score >= time || !yield(x.keysOf(entry)) {
				return
			}
		}
	}
}

func (x *timeIndex) hasTimeBelow(time int) bool {
	return x.front.Len() > 0 && x.earliest() < float64(time)
}

// countBelow counts the keys whose time is below the given one.
func (x *timeIndex) countBelow(time int) (count int) {
	if !x.hasTimeBelow(time) {
		return 0
	}
	for keys := range x.boardsBelow(float64(time)) {
		count += keys.CountBelow(float64(time), false)
	}
	return count
}

// all yields the keys, soonest first. The index must not change meanwhile.
func (x *timeIndex) all() iter.Seq[board.Entry] {
	if x.bySlot == nil {
		return x.front.All()
	}
	return func(yield func(board.Entry) bool) {
		var open slotCursors
		// A slot joins the merge only once it can be next, so a short loop looks at few slots.
		for opened := 0; opened < x.front.Len() || len(open) > 0; {
			if opened < x.front.Len() {
				if next := x.cursorAt(opened); len(open) == 0 || next.precedes(&open[0]) {
					heap.Push(&open, next)
					opened++
				}
			}
			if !yield(open[0].entry) {
				return
			}
			open.advance()
		}
	}
}

func (x *timeIndex) cursorAt(rank int) slotCursor {
	entry := x.front.At(rank)
	keys := x.keysOf(entry)
	return slotCursor{slot: binary.BigEndian.Uint16(entry.Member), keys: keys, entry: keys.At(0)}
}

// slotCursor is a position among the keys of one slot.
type slotCursor struct {
	slot  uint16
	keys  *board.Board
	rank  int
	entry board.Entry
}

func (c *slotCursor) precedes(other *slotCursor) bool {
	return c.entry.Score < other.entry.Score || c.entry.Score == other.entry.Score && c.slot < other.slot
}

// slotCursors implements heap.Interface.
type slotCursors []slotCursor

func (h *slotCursors) Len() int           { return len(*h) }
func (h *slotCursors) Less(i, j int) bool { return (*h)[i].precedes(&(*h)[j]) }
func (h *slotCursors) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *slotCursors) Push(cursor any)    { *h = append(*h, cursor.(slotCursor)) }

func (h *slotCursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// advance moves the first cursor to its next key.
func (h *slotCursors) advance() {
	first := &(*h)[0]
	first.rank++
	if first.rank == first.keys.Len() {
		heap.Pop(h)
		return
	}
	first.entry = first.keys.At(first.rank)
	heap.Fix(h, 0)
}
