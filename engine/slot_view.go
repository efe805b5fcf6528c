package engine

import (
	"sync/atomic"

	"rankd/engine/handover"
)

// slotView shows the slot table to code that does not hold the engine's lock. The zero value shows no table.
type slotView struct{ current atomic.Pointer[shownSlots] }

type shownSlots struct {
	table   *handover.Table
	changed chan struct{}
}

func (v *slotView) load() *shownSlots {
	if shown := v.current.Load(); shown != nil {
		return shown
	}
	v.current.CompareAndSwap(nil, &shownSlots{changed: make(chan struct{})})
	return v.current.Load()
}

// publish needs the engine's lock for writing. It wakes the watchers unless quietly is set.
func (v *slotView) publish(table *handover.Table, quietly bool) {
	old := v.load()
	if quietly {
		v.current.Store(&shownSlots{table, old.changed})
		return
	}
	v.current.Store(&shownSlots{table, make(chan struct{})})
	close(old.changed)
}
