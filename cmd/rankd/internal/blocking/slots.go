package blocking

import (
	"rankd/engine"
	"rankd/engine/slot"
)

// displaceStrays wakes the waiters of keys whose slots belong to another group. A frozen slot may
// stay here, so its waiters stay too. AllChanged must follow each change of the slot table.
func (d *Dispatcher) displaceStrays(keys map[key]bool) {
	table := d.node.Engine().Slots()
	if table == nil {
		return
	}
	for k := range keys {
		if table.Claims.Of(slot.Of([]byte(k.name))).Owner == table.Group {
			continue
		}
		for q := d.queues[k]; q != nil; q = d.queues[k] {
			if first := q.waiters.Front(); first != nil {
				d.displace(first.Value.(*Waiter))
			} else {
				d.displace(q.streams.waiters.Front().Value.(streamWaiter).Waiter)
			}
		}
	}
}

// spansSlots is true only for a call that began to wait before sharding was enabled.
func (d *Dispatcher) spansSlots(w *Waiter) bool {
	return d.node.Engine().Slots() != nil && w.Request.Calls[0].Slot() == engine.ManySlots
}

func (d *Dispatcher) displace(w *Waiter) {
	w.submitted, w.Displaced = false, true
	d.serve(w)
}
