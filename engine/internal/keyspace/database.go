package keyspace

import (
	"sync/atomic"

	"rankd/engine/internal/board"
)

type database struct {
	values    *valueTable
	deadlines timeIndex
	timers    timeIndex
	slots     *slotIndex   // nil without sharding
	spread    *spreadIndex // nil without heads and parts
	nextTimer int          // the first time in timers, or 0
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
	d := &database{values: newValueTable(layout, types), deadlines: newTimeIndex(layout), timers: newTimeIndex(layout)}
	d.users.Store(1)
	return d
}

func (d *database) release() {
	users := d.users.Add(-1)
	if users > 0 {
		return
	}
	d.values.release()
	d.deadlines.release()
	d.timers.release()
}

func (d *database) attach(name []byte, v *value) {
	d.values.add(name, v)
	d.hasBacklog = d.hasBacklog || string(name) == BacklogKey
	d.generation++
	d.count(name, SlotUsage{Keys: 1, Bytes: v.countedBytes})
	if v.deadline != 0 {
		d.deadlines.set(name, v.deadline)
	}
	if timed, ok := v.content.(Timed); ok && (timed.Timer() != 0 || v.hasSpread()) {
		d.indexHeader(name, v)
	}
}

func (d *database) detach(name []byte, v *value) {
	d.values.delete(name)
	d.hasBacklog = d.hasBacklog && string(name) != BacklogKey
	d.generation++
	d.count(name, SlotUsage{Keys: -1, Bytes: -v.countedBytes})
	if v.deadline != 0 {
		d.deadlines.set(name, 0)
	}
	if v.timer() != 0 {
		d.indexTimer(name, 0)
	}
	if d.spread != nil && v.hasSpread() {
		d.indexSpread(name, false)
	}
}

func (d *database) setDeadline(name []byte, v *value, deadline int) {
	if deadline != v.deadline {
		d.deadlines.set(name, deadline)
		v.deadline = deadline
	}
}

func (d *database) indexHeader(name []byte, v *value) {
	d.indexTimer(name, v.timer())
	d.indexSpread(name, v.hasSpread())
}

func (d *database) indexTimer(name []byte, time int) {
	d.timers.set(name, time)
	d.nextTimer = int(d.timers.earliest())
}
