package keyspace

import (
	"sync/atomic"

	"rankd/engine/internal/board"
)

type database struct {
	values    *valueTable
	deadlines board.Board // the keys that have a deadline, soonest first
	timers    board.Board // the keys that have a timer, soonest first
	nextTimer int         // the first time in timers, or 0
	sizeBytes int
	// hasBacklog says whether the database holds BacklogKey.
	hasBacklog bool
	// generation rises whenever a name gets or loses a value, so that a Finder can tell when its cache is stale.
	generation int
	// lastCreation is the number of the latest entry that created a key. A flush copies it
	// to flushedCreation, which stands in for the tombstones of all the flushed keys.
	lastCreation, flushedCreation int
	// users counts the keyspace and a running snapshot, which goes on reading a
	// database after it has been flushed.
	users atomic.Int32
}

func newDatabase(layout *board.Layout, types *Types) *database {
	d := &database{values: newValueTable(layout, types), deadlines: board.New(layout), timers: board.New(layout)}
	d.users.Store(1)
	return d
}

func (d *database) release() {
	users := d.users.Add(-1)
	if users > 0 {
		return
	}
	d.values.release()
	d.deadlines.Release()
	d.timers.Release()
}

func (d *database) attach(name []byte, v *value) {
	d.values.add(name, v)
	d.hasBacklog = d.hasBacklog || string(name) == BacklogKey
	d.generation++
	d.sizeBytes += v.countedBytes
	if v.deadline != 0 {
		indexTime(&d.deadlines, name, v.deadline)
	}
	if timer := v.timer(); timer != 0 {
		d.indexTimer(name, timer)
	}
}

func (d *database) detach(name []byte, v *value) {
	d.values.delete(name)
	d.hasBacklog = d.hasBacklog && string(name) != BacklogKey
	d.generation++
	d.sizeBytes -= v.countedBytes
	if v.deadline != 0 {
		indexTime(&d.deadlines, name, 0)
	}
	if v.timer() != 0 {
		d.indexTimer(name, 0)
	}
}

func (d *database) setDeadline(name []byte, v *value, deadline int) {
	if deadline != v.deadline {
		indexTime(&d.deadlines, name, deadline)
		v.deadline = deadline
	}
}

func (d *database) indexTimer(name []byte, time int) {
	indexTime(&d.timers, name, time)
	d.nextTimer = 0
	if d.timers.Len() > 0 {
		d.nextTimer = int(d.timers.At(0).Score)
	}
}

// indexTime sets a key's time in an index of deadlines or timers. A time of 0 removes the key.
func indexTime(index *board.Board, name []byte, time int) {
	ref := index.Find(name)
	switch {
	case time == 0 && ref.Found:
		index.Remove(&ref)
	case time != 0 && (!ref.Found || ref.Score != float64(time)):
		index.Set(&ref, float64(time))
	}
}

func (d *database) countExpired(time int) int {
	if d.deadlines.Len() == 0 {
		return 0
	}
	return d.deadlines.CountBelow(float64(time), false)
}
