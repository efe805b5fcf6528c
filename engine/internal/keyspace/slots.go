package keyspace

import (
	"rankd/engine/part"
	"rankd/engine/slot"
)

// Under sharding, database 0 can hold three kinds of key:
//
//   - A served key is an ordinary key.
//   - A hidden key is in a slot that is not served, because the slot is on its way to another group or
//     from one. It is part of the replicated data, but no lookup or scan finds it, and it neither
//     expires nor resets. So a slot is frozen or taken over without touching its keys.
//   - A dropped key is no longer part of the data, and only waits for its memory to be returned. See drop.go.

// shardedDB is the only database that holds keys under sharding.
const shardedDB = 0

// SlotUsage is what the keys of one slot hold, including those that have expired and are not deleted yet.
type SlotUsage struct {
	Keys, Bytes int
	Parts       int // counts the keys that are parts of spread boards
}

// slotFilter tells the three kinds of key apart.
type slotFilter struct {
	served slot.Set
	// floors has for each slot the epoch at which it was last dropped. A value of a lower epoch is dropped.
	floors [slot.Count]uint32
}

func (f *slotFilter) isDropped(name []byte, epoch uint32) bool {
	return epoch < f.floors[slot.Of(name)]
}

func (f *slotFilter) shows(name []byte, epoch uint32) bool {
	n := slot.Of(name)
	return f.served.Has(n) && epoch >= f.floors[n]
}

// slotIndex is what a database knows of its slots.
type slotIndex struct {
	slotFilter
	usage                   [slot.Count]SlotUsage // leaves out the dropped keys
	hiddenKeys, droppedKeys int
	servedParts             int
	lastDrop                uint32 // the highest floor
	freeCursor              uint64
}

func (x *slotIndex) add(n int, change SlotUsage) {
	x.usage[n].Keys += change.Keys
	x.usage[n].Bytes += change.Bytes
	x.usage[n].Parts += change.Parts
	if x.served.Has(n) {
		x.servedParts += change.Parts
	} else {
		x.hiddenKeys += change.Keys
	}
}

func (x *slotIndex) addKey(name []byte, change SlotUsage) {
	if change.Keys != 0 && part.IsKey(name) {
		change.Parts = change.Keys
	}
	x.add(slot.Of(name), change)
}

// ServeSlots hides the keys of all other slots. The first call turns sharding on, and reads every key.
// Later calls take time in proportion to the slots that change.
func (s *Keyspace) ServeSlots(served slot.Set) {
	s.UpdateSize()
	d := s.databases[shardedDB]
	if d.slots == nil {
		d.indexSlots(served)
	}
	x := d.slots
	gained, lost := served.Without(x.served), x.served.Without(served)
	x.served = served
	for n := range gained.Union(lost).All() {
		if gained.Has(n) {
			x.hiddenKeys -= x.usage[n].Keys
			x.servedParts += x.usage[n].Parts
		} else {
			x.hiddenKeys += x.usage[n].Keys
			x.servedParts -= x.usage[n].Parts
		}
		d.deadlines.updateSlot(n)
		d.timers.updateSlot(n)
	}
	d.noteSlotsChanged()
}

func (d *database) noteSlotsChanged() {
	d.nextTimer = int(d.timers.earliest())
	d.generation++
}

func (d *database) indexSlots(served slot.Set) {
	d.slots = new(slotIndex)
	d.slots.served = served
	d.deadlines.splitBySlot(&d.slots.served)
	d.timers.splitBySlot(&d.slots.served)
	var buffer nameBuffer
	for handle := range d.values.Handles() {
		name, _, _ := d.values.DecodeName(handle, buffer[:])
		d.slots.addKey(name, SlotUsage{Keys: 1, Bytes: d.values.countedBytes(handle, len(name))})
	}
}

// ServedSlots returns the slots whose keys are visible, for reading only. It is nil without sharding.
func (s *Keyspace) ServedSlots() *slot.Set {
	if x := s.databases[shardedDB].slots; x != nil {
		return &x.served
	}
	return nil
}

// SlotUsage describes a slot, whether or not it is served. Sharding must be on.
func (s *Keyspace) SlotUsage(n int) SlotUsage { return s.databases[shardedDB].slots.usage[n] }

// UsageOf sums the usage of some slots.
func (s *Keyspace) UsageOf(slots *slot.Set) (total SlotUsage) {
	for n := range slots.All() {
		usage := s.SlotUsage(n)
		total.Keys += usage.Keys
		total.Bytes += usage.Bytes
		total.Parts += usage.Parts
	}
	return total
}

// UnseenKeys counts the hidden and the dropped keys, which a scan has to pass over. Nodes differ in it.
func (s *Keyspace) UnseenKeys(db int) int { return s.databases[db].unseenKeys() }

func (d *database) unseenKeys() int {
	if d.slots == nil {
		return 0
	}
	return d.slots.hiddenKeys + d.slots.droppedKeys
}

func (d *database) hasHiddenKeys() bool { return d.slots != nil && d.slots.hiddenKeys > 0 }

// isEmpty ignores the dropped keys, because each node frees them at its own pace.
func (d *database) isEmpty() bool {
	return d.values.Len() == 0 || d.slots != nil && d.values.Len() == d.slots.droppedKeys
}

// filter returns nil if every key is served.
func (d *database) filter() *slotFilter {
	if d.unseenKeys() == 0 {
		return nil
	}
	return &d.slots.slotFilter
}

// passes reports whether a name is that of a served key. The filter may be nil.
func (t *valueTable) passes(filter *slotFilter, handle uint32) bool {
	if filter == nil {
		return true
	}
	var buffer nameBuffer
	name, _, _ := t.DecodeName(handle, buffer[:])
	return filter.shows(name, t.epoch(handle))
}

// get returns the value of a served key, or nil.
func (d *database) get(name []byte) *value {
	if filter := d.filter(); filter != nil {
		handle, found := d.values.find(name)
		if !found || !filter.shows(name, d.values.epoch(handle)) {
			return nil
		}
		return d.values.at(handle, len(name))
	}
	return d.values.get(name)
}

// findStored looks up a key of shardedDB, even if it is hidden or has expired.
func (s *Keyspace) findStored(name []byte) Key {
	key := Key{space: s, db: shardedDB, name: name}
	d := key.database()
	if handle, found := d.values.find(name); found && !d.slots.isDropped(name, d.values.epoch(handle)) {
		key.value = d.values.at(handle, len(name))
	}
	return key
}

// count adds to the keys and the bytes of the database.
func (d *database) count(name []byte, change SlotUsage) {
	d.sizeBytes += change.Bytes
	if d.slots != nil {
		d.slots.addKey(name, change)
	}
}
