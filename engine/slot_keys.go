package engine

import (
	"bytes"
	"math"

	"rankd/engine/internal/keyspace"
	"rankd/engine/slot"
)

// SlotSize is the number of keys in a slot, and their memory. It includes keys that have expired and are not deleted yet.
type SlotSize struct{ Slot, Keys, Bytes int }

// SlotSizes lists the served slots that hold keys, in rising order. It reads no key, and is empty without sharding.
func (e *Engine) SlotSizes() (sizes []SlotSize) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	served := e.space.ServedSlots()
	if served == nil {
		return nil
	}
	for n := range served.All() {
		if usage := e.space.SlotUsage(n); usage.Keys > 0 {
			sizes = append(sizes, SlotSize{n, usage.Keys, usage.Bytes})
		}
	}
	return sizes
}

// KeysInSlot lists up to limit keys of a slot, or none if the slot is not served. It scans all keys in short steps, so
// it may miss one that comes or goes meanwhile.
func (e *Engine) KeysInSlot(n, limit int) (names [][]byte) {
	const bucketsPerStep = 1024
	for cursor, done := uint64(0), false; !done; {
		e.stepLock.Lock()
		if served := e.space.ServedSlots(); served != nil && !served.Has(n) {
			limit = 0
		} else if served != nil {
			limit = min(limit, e.visibleKeysIn(n))
		}
		for i := 0; i < bucketsPerStep && !done; i++ {
			cursor = e.space.Scan(0, cursor, func(name []byte, _ keyspace.Kind) {
				if len(names) < limit && slot.Of(name) == n && !e.space.IsPart(name) {
					names = append(names, bytes.Clone(name))
				}
			})
			done = cursor == 0 || len(names) >= limit
		}
		e.stepLock.Unlock()
	}
	return names
}

// visibleKeysIn leaves out the parts of spread boards. The caller must hold the lock.
func (e *Engine) visibleKeysIn(n int) int {
	usage := e.space.SlotUsage(n)
	return usage.Keys - usage.Parts
}

// CountKeysInSlot counts the keys of a slot, or gives 0 if the slot is not served. Without sharding it scans all keys.
func (e *Engine) CountKeysInSlot(n int) int {
	e.mu.RLock()
	served, keys := e.space.ServedSlots(), 0
	if served != nil && served.Has(n) {
		keys = e.visibleKeysIn(n)
	}
	e.mu.RUnlock()
	if served == nil {
		return len(e.KeysInSlot(n, math.MaxInt))
	}
	return keys
}
