package keyspace

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/slot"
)

// Dropping a slot touches none of its keys. It raises the slot's floor above the epoch of every value, so
// they are gone for lookups, snapshots and digests at once. Removing them from the table is then no part
// of the replicated data, and each node does that in steps of its own.

// DropSlots removes all keys of some slots, without any change record. Sharding must be on.
func (s *Keyspace) DropSlots(slots *slot.Set) {
	if s.export != nil && s.export.slots.Intersect(*slots) != (slot.Set{}) {
		s.export.Close()
	}
	s.dropSlots(slots)
}

// droppedSlot is what a slot had before it was dropped.
type droppedSlot struct {
	number            int
	floor             uint32
	usage             SlotUsage
	deadlines, timers *board.Board
}

func (s *Keyspace) dropSlots(slots *slot.Set) {
	s.UpdateSize()
	s.epoch++
	d := s.databases[shardedDB]
	var dropped []droppedSlot
	for n := range slots.All() {
		if d.slots.usage[n].Keys > 0 {
			dropped = append(dropped, d.replaceSlot(droppedSlot{number: n, floor: s.epoch}))
			d.slots.lastDrop = s.epoch
		}
	}
	d.noteSlotsChanged()
	if s.undoLog != nil {
		const droppedSlotBytes = 48
		s.undoLog.Add(len(dropped)*droppedSlotBytes, func() {
			for _, old := range dropped {
				d.replaceSlot(old)
			}
			d.noteSlotsChanged()
		})
		return
	}
	s.freeing.Go(func() {
		for _, old := range dropped {
			releaseBoards([]*board.Board{old.deadlines, old.timers})
		}
	})
}

func (d *database) replaceSlot(with droppedSlot) (old droppedSlot) {
	x, n := d.slots, with.number
	old = droppedSlot{n, x.floors[n], x.usage[n], d.deadlines.replaceSlot(n, with.deadlines), d.timers.replaceSlot(n, with.timers)}
	x.floors[n] = with.floor
	x.add(n, SlotUsage{with.usage.Keys - old.usage.Keys, with.usage.Bytes - old.usage.Bytes, with.usage.Parts - old.usage.Parts})
	x.droppedKeys += old.usage.Keys - with.usage.Keys
	return old
}

// flushServed empties a database that holds hidden keys, and keeps those.
func (s *Keyspace) flushServed(d *database) {
	if flushedCreation := d.flushedCreation; s.undoLog != nil {
		s.undoLog.Add(0, func() { d.flushedCreation = flushedCreation })
	}
	d.flushedCreation = d.lastCreation
	s.dropSlots(&d.slots.served)
}

// CanFreeDropped reports whether FreeDropped has work to do now. It waits for a snapshot that began
// before the drop, which would otherwise have to buffer every key that is freed ahead of its cursor.
func (s *Keyspace) CanFreeDropped() bool {
	x := s.databases[shardedDB].slots
	return x != nil && x.droppedKeys > 0 && (s.snapshot == nil || s.snapshot.epoch > x.lastDrop)
}

// FreeDropped returns the memory of some dropped keys, in about a millisecond. It must be called between entries.
func (s *Keyspace) FreeDropped() {
	const stepCost, costOfFreeing = 8192, 8
	d := s.databases[shardedDB]
	var buffer nameBuffer
	var found [][]byte
	for cost := 0; cost < stepCost && s.CanFreeDropped(); cost++ {
		found = found[:0]
		d.slots.freeCursor = d.values.Scan(d.slots.freeCursor, func(handle uint32) {
			cost++
			if name, _, _ := d.values.DecodeName(handle, buffer[:]); d.slots.isDropped(name, d.values.epoch(handle)) {
				found = append(found, bytes.Clone(name))
			}
		})
		for _, name := range found {
			s.evict(d, name)
			cost += costOfFreeing
		}
	}
}

// evict removes a name from the table if it is that of a dropped key.
func (s *Keyspace) evict(d *database, name []byte) {
	handle, found := d.values.find(name)
	if !found || !d.slots.isDropped(name, d.values.epoch(handle)) {
		return
	}
	v := d.values.at(handle, len(name))
	v.epoch, v.isCopy, v.isRecent = d.values.epoch(handle), false, false
	if s.snapshot != nil {
		s.snapshot.capture(shardedDB, name, v)
	}
	for _, view := range s.keyViews.list {
		view.beforeChange(Deleted, &Key{space: s, db: shardedDB, name: name, value: v})
	}
	d.values.delete(name)
	d.indexSpread(name, false)
	d.sizeBytes -= v.countedBytes
	d.slots.droppedKeys--
	s.Discard(v.content)
	if s.undoLog != nil {
		name := bytes.Clone(name)
		s.undoLog.Add(len(name), func() {
			d.values.add(name, v)
			d.indexSpread(name, v.hasSpread())
			d.sizeBytes += v.countedBytes
			d.slots.droppedKeys++
		})
	}
}
