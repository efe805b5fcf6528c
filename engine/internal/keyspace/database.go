package keyspace

import (
	"sync/atomic"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

type database struct {
	values *names.Map[*Value]
	// users counts the keyspace and a snapshot, which goes on reading a
	// database that was flushed.
	users atomic.Int32
}

func newDatabase(layout *board.Layout) *database {
	d := &database{values: names.NewMap[*Value](layout.SegmentBits)}
	d.users.Store(1)
	return d
}

func (d *database) release() {
	if d.users.Add(-1) > 0 {
		return
	}
	for _, value := range d.values.All() {
		value.release()
	}
	d.values.Release()
}
