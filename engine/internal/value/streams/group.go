package streams

import (
	"iter"

	"rankd/engine/internal/keyspace"
)

// Group is a consumer group.
type Group struct {
	name      name
	position  Position
	consumers tree[name, Consumer]

	pending tree[ID, Delivery]
	byOwner tree[ownerKey, struct{}] // leaves out the released entries
	byTime  tree[timeKey, ID]
	// deliveries is the order of the latest Delivery.
	deliveries int
	released   int

	itemBytes int
}

// Consumer is a member of a group. Its times are in Unix milliseconds.
type Consumer struct {
	Name       string
	SeenTime   int // of its last attempt to read or claim
	ActiveTime int // of its last success, or Never
	Pending    int
}

// Never is the ActiveTime of a consumer that has had no entry yet.
const Never = -1

// ConsumerBytes is the memory of a consumer, apart from its name.
const ConsumerBytes = 112

// Name is the group's name.
func (g *Group) Name() string { return string(g.name) }

// Position says how far the group has read.
func (g *Group) Position() Position { return g.position }

// CountConsumers is the number of consumers.
func (g *Group) CountConsumers() int { return g.consumers.len() }

// Consumer finds a consumer.
func (g *Group) Consumer(consumerName string) (c Consumer, found bool) {
	return g.consumers.get(name(consumerName))
}

// Consumers yields the consumers in the order of their names.
func (g *Group) Consumers() iter.Seq[Consumer] { return valuesOf(g.consumers.all()) }

func valuesOf[K, V any](items iter.Seq2[K, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		items(func(_ K, value V) bool { return yield(value) })
	}
}

func (g *Group) sizeBytes() int {
	const groupBytes = 768 // This includes its four trees.
	return groupBytes + len(g.name) + g.itemBytes
}

func (g *Group) clone() *Group {
	clone := *g
	clone.consumers, clone.pending = g.consumers.clone(), g.pending.clone()
	clone.byOwner, clone.byTime = g.byOwner.clone(), g.byTime.clone()
	return &clone
}

// CountGroups is the number of groups.
func (v *Value) CountGroups() int { return v.groups.len() }

// Group finds a group, or returns nil.
func (v *Value) Group(groupName []byte) *Group {
	g, _ := v.groups.get(name(groupName))
	return g
}

// Groups yields the groups in the order of their names.
func (v *Value) Groups() iter.Seq[*Group] { return valuesOf(v.groups.all()) }

// CreateGroup adds a group whose name is not taken.
func (e Editor) CreateGroup(groupName []byte, position Position) {
	v, g := e.Value, &Group{name: name(groupName), position: position}
	e.record(keyspace.ItemSet, part{kind: groupPart, group: g.name}, func() undoStep { return undoStep{g.sizeBytes(), func() { v.removeGroup(g) }} })
	v.addGroup(g)
}

// DestroyGroup removes a group, in O(1) whatever it holds.
func (e Editor) DestroyGroup(g *Group) {
	v := e.Value
	e.record(keyspace.ItemRemoved, part{kind: destroyedGroup, group: g.name}, func() undoStep { return undoStep{run: func() { v.addGroup(g) }} })
	v.removeGroup(g)
}

func (v *Value) addGroup(g *Group) {
	v.groups.set(g.name, g)
	v.itemBytes += g.sizeBytes()
}

func (v *Value) removeGroup(g *Group) {
	v.groups.delete(g.name)
	v.itemBytes -= g.sizeBytes()
}

func (v *Value) growGroup(g *Group, sizeBytes int) {
	g.itemBytes += sizeBytes
	v.itemBytes += sizeBytes
}

// SetPosition moves a group.
func (e Editor) SetPosition(g *Group, position Position) {
	e.record(keyspace.ItemSet, part{kind: groupPart, group: g.name}, func() undoStep {
		old := g.position
		return undoStep{run: func() { g.position = old }}
	})
	g.position = position
}

// SeeConsumer sets the SeenTime of a consumer, which it creates if need be. It returns the name as
// the group stores it, so that deliveries can share those bytes.
func (e Editor) SeeConsumer(g *Group, consumerName []byte, now int) (stored string, created bool) {
	c, found := g.consumers.get(name(consumerName))
	if !found {
		c = Consumer{Name: string(consumerName), ActiveTime: Never}
	}
	if !found || c.SeenTime != now {
		c.SeenTime = now
		e.setConsumer(g, c, true)
	}
	return c.Name, !found
}

// MarkActive sets the ActiveTime of a consumer that exists.
func (e Editor) MarkActive(g *Group, consumerName string, now int) {
	c, _ := g.Consumer(consumerName)
	c.ActiveTime = now
	e.setConsumer(g, c, true)
}

// DeleteConsumer removes a consumer with its pending entries.
func (e Editor) DeleteConsumer(g *Group, c Consumer) {
	for range c.Pending {
		id, _, _ := g.NextPendingOf(c.Name, ID{})
		e.Acknowledge(g, id)
		if e.key.Space().IsUndoLogFull() {
			return
		}
	}
	e.setConsumer(g, c, false)
}

func (e Editor) setConsumer(g *Group, c Consumer, exists bool) {
	v := e.Value
	e.record(keyspace.ItemSet, part{kind: consumerPart, group: g.name, consumer: name(c.Name)}, func() undoStep {
		old, existed := g.Consumer(c.Name)
		old.Name = c.Name
		return undoStep{ConsumerBytes + len(c.Name), func() { v.storeConsumer(g, old, existed) }}
	})
	v.storeConsumer(g, c, exists)
}

func (v *Value) storeConsumer(g *Group, c Consumer, exists bool) {
	before := g.consumers.len()
	if exists {
		g.consumers.set(name(c.Name), c)
	} else {
		g.consumers.delete(name(c.Name))
	}
	v.growGroup(g, (g.consumers.len()-before)*(ConsumerBytes+len(c.Name)))
}
