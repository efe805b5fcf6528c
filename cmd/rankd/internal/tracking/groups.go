package tracking

// This file has what a sharded installation adds. A node of another group is a reader like any
// client, so the table's limits cover it too.

import (
	"bytes"
	"slices"

	"rankd/engine"
	"rankd/engine/slot"
)

// node only identifies a reader. It makes no calls, so its methods are never used.
type node struct{ engine.Caller }

// NewNode returns an identity under which a node of another group tracks keys.
func NewNode() engine.Caller { return new(node) }

func isNode(client engine.Caller) bool {
	_, is := client.(*node)
	return is
}

// spansGroups is false for a node, which hears from each group itself.
func (k *tracker) spansGroups() bool { return !k.GroupOnly && !isNode(k.client) }

// Forget drops keys of a reader without invalidating them.
func (t *Table) Forget(client engine.Caller, names [][]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.trackers[client]
	for _, name := range names {
		if k != nil && k.keys[string(name)] {
			t.forget(string(name), k)
		}
	}
}

// Has reports whether anybody has read a key.
func (t *Table) Has(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.readers[name] != nil
}

// Invalidate tells the readers of a key, but not the clients with prefixes.
func (t *Table) Invalidate(name []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.invalidate(name, nil)
}

// ForeignPrefixes returns the prefixes that clients follow in other groups, in order. None starts with another.
func (t *Table) ForeignPrefixes() (shortest [][]byte) {
	var all [][]byte
	t.mu.Lock()
	for k := range t.broadcasters {
		if k.spansGroups() {
			all = append(all, k.Prefixes...)
		}
	}
	t.mu.Unlock()
	slices.SortFunc(all, bytes.Compare)
	for _, prefix := range all {
		if len(shortest) == 0 || !bytes.HasPrefix(prefix, shortest[len(shortest)-1]) {
			shortest = append(shortest, prefix)
		}
	}
	return shortest
}

// BroadcastForeign sends sorted keys that have changed in another group to the clients with prefixes.
func (t *Table) BroadcastForeign(sorted [][]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for k := range t.broadcasters {
		if k.spansGroups() {
			k.broadcast(sorted)
		}
	}
}

// MissedForeign invalidates everything for the clients with prefixes, who may have missed changes in another group.
func (t *Table) MissedForeign() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for k := range t.broadcasters {
		if k.spansGroups() {
			k.Invalidate(nil)
		}
	}
}

// FlushedForeign invalidates everything for the clients that may hold keys of another group.
func (t *Table) FlushedForeign() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, k := range t.trackers {
		if !k.spansGroups() {
			continue
		}
		for key := range k.keys {
			t.forget(key, k)
		}
		k.Invalidate(nil)
	}
}

// SlotsLeft invalidates the keys of slots that now belong to another group. Nobody knows which keys a
// client with prefixes holds, so it loses all of them, unless it hears from the other group too.
func (t *Table) SlotsLeft(slots *slot.Set) {
	const keysPerStep = 1024 // Writes wait for the lock.
	t.mu.Lock()
	defer t.mu.Unlock()
	for k := range t.broadcasters {
		if k.GroupOnly {
			k.Invalidate(nil)
		}
	}
	seen := 0
	for key := range t.readers {
		if name := []byte(key); slots.Has(slot.Of(name)) {
			t.invalidate(name, nil)
		}
		seen++
		if seen%keysPerStep == 0 {
			t.mu.Unlock()
			t.mu.Lock()
		}
	}
}
