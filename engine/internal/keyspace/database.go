package keyspace

import (
	"sync/atomic"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

type database struct {
	values    *names.Map[*Value]
	deadlines board.Board // the keys that have one, soonest first
	sizeBytes int
	// lastCreation is the latest entry that made a key. It outlives a flush, as
	// flushedCreation, for those who watch a missing key.
	lastCreation, flushedCreation int
	// users counts the keyspace and a snapshot, which goes on reading a
	// database that was flushed.
	users atomic.Int32
}

func newDatabase(layout *board.Layout) *database {
	d := &database{values: names.NewMap[*Value](layout.SegmentBits), deadlines: board.New(layout)}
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
}

func (d *database) attach(name []byte, value *Value) {
	d.values.Put(name, value)
	d.sizeBytes += value.countedBytes
	d.index(name, 0, value.deadline)
}

func (d *database) detach(name []byte, value *Value) {
	d.values.Delete(name)
	d.sizeBytes -= value.countedBytes
	d.index(name, value.deadline, 0)
}

func (d *database) setDeadline(name []byte, value *Value, deadline int) {
	d.index(name, value.deadline, deadline)
	value.deadline = deadline
}

func (d *database) index(name []byte, oldDeadline, newDeadline int) {
	if oldDeadline == newDeadline {
		return
	}
	if ref := d.deadlines.Find(name); newDeadline == 0 {
		d.deadlines.Remove(&ref)
	} else {
		d.deadlines.Set(&ref, float64(newDeadline))
	}
}

func (d *database) countOverdue(time int) int {
	if d.deadlines.Len() == 0 {
		return 0
	}
	return d.deadlines.CountBelow(float64(time), false)
}
