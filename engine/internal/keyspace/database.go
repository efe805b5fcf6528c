package keyspace

import (
	"sync/atomic"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

type database struct {
	values    *names.Map[*Value]
	deadlines board.Board // the keys that have one, soonest first
	resets    board.Board // the boards that have a schedule, soonest first
	nextReset int         // the first of those, or 0
	sizeBytes int
	bindings  int // counts the times that a name has got or lost a value
	// lastCreation is the latest entry that made a key. It outlives a flush, as
	// flushedCreation, for those who watch a missing key.
	lastCreation, flushedCreation int
	// users counts the keyspace and a snapshot, which goes on reading a
	// database that was flushed.
	users atomic.Int32
}

func newDatabase(layout *board.Layout) *database {
	d := &database{values: names.NewMap[*Value](layout.SegmentBits), deadlines: board.New(layout), resets: board.New(layout)}
	d.users.Store(1)
	return d
}

func (d *database) release() {
	if d.users.Add(-1) > 0 {
		return
	}
	for _, value := range d.values.All() {
		value.content.Release()
	}
	d.values.Release()
	d.deadlines.Release()
	d.resets.Release()
}

func (d *database) attach(name []byte, value *Value) {
	d.values.Put(name, value)
	d.bindings++
	d.sizeBytes += value.countedBytes
	index(&d.deadlines, name, 0, value.deadline)
	d.indexReset(name, 0, value.league.nextReset())
}

func (d *database) detach(name []byte, value *Value) {
	d.values.Delete(name)
	d.bindings++
	d.sizeBytes -= value.countedBytes
	index(&d.deadlines, name, value.deadline, 0)
	d.indexReset(name, value.league.nextReset(), 0)
}

func (d *database) setDeadline(name []byte, value *Value, deadline int) {
	index(&d.deadlines, name, value.deadline, deadline)
	value.deadline = deadline
}

func (d *database) setLeague(name []byte, value *Value, league *League, traits traits) {
	d.indexReset(name, value.league.nextReset(), league.nextReset())
	value.league, value.traits = league, traits
}

func (d *database) indexReset(name []byte, oldTime, newTime int) {
	if oldTime == newTime {
		return
	}
	index(&d.resets, name, oldTime, newTime)
	if d.nextReset = 0; d.resets.Len() > 0 {
		d.nextReset = int(d.resets.At(0).Score)
	}
}

// index moves a key among times, of which 0 is none.
func index(times *board.Board, name []byte, oldTime, newTime int) {
	if oldTime == newTime {
		return
	}
	if ref := times.Find(name); newTime == 0 {
		times.Remove(&ref)
	} else {
		times.Set(&ref, float64(newTime))
	}
}

func (d *database) countOverdue(time int) int {
	if d.deadlines.Len() == 0 {
		return 0
	}
	return d.deadlines.CountBelow(float64(time), false)
}
