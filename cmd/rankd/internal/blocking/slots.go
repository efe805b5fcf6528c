package blocking

import (
	"slices"

	"rankd/engine"
	"rankd/engine/handover"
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

// displaceUnread wakes the new waiters whose keys a round may not have read, because a key in a slot that is not
// served looks empty. It takes the slot table from the round's start.
func (d *Dispatcher) displaceUnread(arrived, chosen []*Waiter, table *handover.Table) {
	latest := d.node.Engine().Slots()
	if latest == nil {
		return
	}
	// A displaced call has left the data that it was chosen for, and may have met a table that this node has yet to apply.
	isInDoubt := latest != table || slices.ContainsFunc(chosen, func(w *Waiter) bool { return w.Displaced })
	for _, w := range arrived {
		if !w.served && !w.IsProbe && (isInDoubt || !table.Serves(slot.Of(w.Keys[0]))) {
			d.displace(w)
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
