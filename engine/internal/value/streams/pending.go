package streams

import (
	"cmp"
	"iter"
	"strings"

	"rankd/engine/internal/keyspace"
)

// Delivery is the state of a pending entry, which a group has handed out and nobody has acknowledged.
// It outlives the entry itself.
type Delivery struct {
	Consumer string
	Time     int // in Unix milliseconds
	Count    int
	// IsReleased says that XNACK has given the entry back. It then has no consumer, and its time is 0.
	IsReleased bool

	order int // tells apart the deliveries of one millisecond
}

// DeliveryBytes is the memory of a pending entry in the three trees of its group, whose nodes are half full.
const DeliveryBytes = 256

type ownerKey struct {
	consumer string
	id       ID
}

func (k ownerKey) compare(other ownerKey) int {
	return cmp.Or(strings.Compare(k.consumer, other.consumer), k.id.compare(other.id))
}

type timeKey struct{ time, order int }

func (k timeKey) compare(other timeKey) int {
	return cmp.Or(cmp.Compare(k.time, other.time), cmp.Compare(k.order, other.order))
}

func (d *Delivery) timeKey() timeKey {
	if d.IsReleased {
		return timeKey{-1, d.order}
	}
	return timeKey{d.Time, d.order}
}

// CountPending is the number of pending entries.
func (g *Group) CountPending() int { return g.pending.len() }

// CountReleased is the number of pending entries that have no consumer.
func (g *Group) CountReleased() int { return g.released }

// Pending finds a pending entry.
func (g *Group) Pending(id ID) (d Delivery, found bool) { return g.pending.get(id) }

// PendingBounds returns the lowest and the highest pending ID.
func (g *Group) PendingBounds() (first, last ID) {
	first, _, _ = g.pending.first()
	last, _, _ = g.pending.last()
	return first, last
}

// PendingFrom yields the pending entries from an ID on. The group must not change meanwhile.
func (g *Group) PendingFrom(from ID) iter.Seq2[ID, Delivery] { return g.pending.ascend(from) }

// PendingOf is like PendingFrom, for the entries of one consumer.
func (g *Group) PendingOf(consumer string, from ID) iter.Seq2[ID, Delivery] {
	return func(yield func(ID, Delivery) bool) {
		for key := range g.byOwner.ascend(ownerKey{consumer, from}) {
			d, _ := g.Pending(key.id)
			if key.consumer != consumer || !yield(key.id, d) {
				return
			}
		}
	}
}

// NextPending returns the first entry that PendingFrom would yield.
func (g *Group) NextPending(from ID) (id ID, d Delivery, found bool) {
	return firstOf(g.PendingFrom(from))
}

// NextPendingOf returns the first entry that PendingOf would yield.
func (g *Group) NextPendingOf(consumer string, from ID) (id ID, d Delivery, found bool) {
	return firstOf(g.PendingOf(consumer, from))
}

func firstOf(items iter.Seq2[ID, Delivery]) (id ID, d Delivery, found bool) {
	for id, d := range items {
		return id, d, true
	}
	return id, d, false
}

// Claimable yields the pending entries that are still in the stream: first those that were released, and
// then the others from the oldest delivery on. The group must not change meanwhile.
func (v *Value) Claimable(g *Group) iter.Seq2[Entry, Delivery] {
	return func(yield func(Entry, Delivery) bool) {
		for _, id := range g.byTime.all() {
			d, _ := g.Pending(id)
			if entry, found := v.Get(id); found && !yield(entry, d) {
				return
			}
		}
	}
}

// Deliver makes an entry pending, or changes its delivery. The consumer must exist, unless the entry is released.
func (e Editor) Deliver(g *Group, id ID, d Delivery) {
	d.order = g.deliveries + 1
	e.setDelivery(keyspace.ItemSet, g, id, &d)
	g.deliveries++
}

// Acknowledge removes a pending entry, and reports whether it was pending.
func (e Editor) Acknowledge(g *Group, id ID) bool {
	_, found := g.Pending(id)
	if found {
		e.setDelivery(keyspace.ItemRemoved, g, id, nil)
	}
	return found
}

func (e Editor) setDelivery(op keyspace.Op, g *Group, id ID, d *Delivery) {
	v := e.Value
	e.record(op, part{kind: pendingPart, group: g.name, key: ageKey{id: id}}, func() undoStep {
		old, existed := g.Pending(id)
		deliveries := g.deliveries
		return undoStep{DeliveryBytes, func() {
			g.deliveries = deliveries
			v.removeDelivery(g, id)
			if existed {
				v.addDelivery(g, id, &old)
			}
		}}
	})
	v.removeDelivery(g, id)
	if d != nil {
		v.addDelivery(g, id, d)
	}
}

func (v *Value) addDelivery(g *Group, id ID, d *Delivery) {
	g.pending.set(id, *d)
	g.byTime.set(d.timeKey(), id)
	if !d.IsReleased {
		g.byOwner.set(ownerKey{d.Consumer, id}, struct{}{})
	}
	v.countDelivery(g, d, 1)
}

func (v *Value) removeDelivery(g *Group, id ID) {
	if d, found := g.Pending(id); found {
		g.pending.delete(id)
		g.byTime.delete(d.timeKey())
		g.byOwner.delete(ownerKey{d.Consumer, id})
		v.countDelivery(g, &d, -1)
	}
}

func (v *Value) countDelivery(g *Group, d *Delivery, change int) {
	v.growGroup(g, change*DeliveryBytes)
	if d.IsReleased {
		g.released += change
		return
	}
	c, _ := g.Consumer(d.Consumer)
	c.Pending += change
	g.consumers.set(name(c.Name), c)
}
