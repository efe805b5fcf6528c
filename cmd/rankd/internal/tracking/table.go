// Package tracking tells clients when keys that they may have cached change.
// As in Redis, a key is known by its name alone, whatever its database.
package tracking

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"rankd/engine"
)

// Options says which invalidations a client wants. With prefixes it gets those of every
// key that has one of the prefixes, and otherwise those of the keys that it has read.
type Options struct {
	Prefixes [][]byte
	NoLoop   bool // the client's own writes send it no invalidation
	// GroupOnly says that the client reads only the keys of this node's group, as on the cluster port.
	GroupOnly bool
	// Invalidate must not block. Nil stands for all keys.
	Invalidate func(keys [][]byte)
}

type tracker struct {
	Options
	client   engine.Caller
	keys     map[string]bool
	peakKeys int // the largest size that the keys map has had
}

// Table is safe for concurrent use.
type Table struct {
	active    atomic.Bool // lets writes skip the lock while nobody tracks
	sizeBytes atomic.Int64
	hasGroup  atomic.Bool // lets EndChanges skip the lock

	mu           sync.Mutex
	trackers     map[engine.Caller]*tracker
	broadcasters map[*tracker]bool
	group        changeGroup
	readers      map[string]map[*tracker]bool
	nodes        int // the trackers that are nodes of other groups
	items        int // pairs of a key and a reader
	weight       int
	maxWeight    int
	maxBytes     int
}

// NewTable makes an empty table.
func NewTable() *Table {
	return &Table{trackers: map[engine.Caller]*tracker{}, broadcasters: map[*tracker]bool{}, readers: map[string]map[*tracker]bool{}, maxBytes: math.MaxInt}
}

// weightOf counts a long key as several, so that the limit bounds memory.
func weightOf(key string) int { return 1 + len(key)/256 }

// SetLimit bounds the number of pairs of a key and a reader.
func (t *Table) SetLimit(items int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.maxWeight = items
	t.enforceLimits()
}

// itemBytes is the memory of a pair of a key and a reader, which is mostly that of maps.
func itemBytes(key string) int64 { return int64(352 + len(key)) }

// SizeBytes is the memory of the table. It never waits.
func (t *Table) SizeBytes() int { return int(t.sizeBytes.Load()) }

// SetMemoryLimit bounds SizeBytes.
func (t *Table) SetMemoryLimit(limitBytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.maxBytes = limitBytes
	t.enforceLimits()
}

func (t *Table) isWithinLimits() bool { return t.weight <= t.maxWeight && t.SizeBytes() <= t.maxBytes }

// Start begins tracking for a client, or changes its options.
func (t *Table) Start(client engine.Caller, options Options) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trackers[client] == nil {
		t.trackers[client] = &tracker{client: client, keys: map[string]bool{}}
		if isNode(client) {
			t.nodes++
		}
	}
	k := t.trackers[client]
	k.Options = options
	if options.Prefixes != nil {
		k.Prefixes = slices.SortedFunc(slices.Values(options.Prefixes), bytes.Compare) // Redis sends its messages in this order.
		t.broadcasters[k] = true
	}
	t.active.Store(true)
}

// Stop forgets a client.
func (t *Table) Stop(client engine.Caller) {
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.trackers[client]
	if k == nil {
		return
	}
	for key := range k.keys {
		t.forget(key, k)
	}
	if isNode(client) {
		t.nodes--
	}
	delete(t.trackers, client)
	delete(t.broadcasters, k)
	t.active.Store(len(t.trackers) > 0)
}

// Remember notes that a client has read keys. No write may apply between the read and this call.
func (t *Table) Remember(client engine.Caller, names [][]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.trackers[client]
	for _, name := range names {
		if k.keys[string(name)] {
			continue
		}
		key := string(name)
		if t.readers[key] == nil {
			t.readers[key] = map[*tracker]bool{}
		}
		k.keys[key], t.readers[key][k] = true, true
		t.items++
		t.weight += weightOf(key)
		t.sizeBytes.Add(itemBytes(key))
		k.peakKeys = max(k.peakKeys, len(k.keys))
		t.enforceLimits()
	}
}

func (t *Table) forget(key string, k *tracker) {
	delete(k.keys, key)
	delete(t.readers[key], k)
	if len(t.readers[key]) == 0 {
		delete(t.readers, key)
	}
	t.items--
	t.weight -= weightOf(key)
	t.sizeBytes.Add(-itemBytes(key))
	if k.peakKeys > 64 && len(k.keys) < k.peakKeys/4 { // A map never shrinks by itself.
		k.keys, k.peakKeys = maps.Collect(maps.All(k.keys)), len(k.keys)
	}
}

// enforceLimits drops keys at random. It invalidates each, so that no client keeps a stale copy.
func (t *Table) enforceLimits() {
	if t.isWithinLimits() {
		return
	}
	for key := range t.readers {
		t.invalidate([]byte(key), nil)
		if t.isWithinLimits() {
			return
		}
	}
}

func (t *Table) invalidate(name []byte, by engine.Caller) {
	for k := range t.readers[string(name)] {
		// A script's reads are recorded before its writes apply, so a client that is not notified stays listed.
		if k.hearsOf(by) {
			k.Invalidate([][]byte{name})
			t.forget(string(name), k)
		}
	}
}

func (k *tracker) hearsOf(writer engine.Caller) bool { return !k.NoLoop || writer != k.client }

// Changed invalidates a key. The argument by is the client that changed the key, or nil.
// The clients with prefixes are told only by EndChanges.
func (t *Table) Changed(name []byte, by engine.Caller) {
	if !t.active.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.invalidate(name, by)
	if len(t.broadcasters) > 0 {
		t.addToGroup(name, by)
	}
}

// Flushed invalidates every key.
func (t *Table) Flushed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.broadcastGroup()
	t.readers, t.items, t.weight = map[string]map[*tracker]bool{}, 0, 0
	t.sizeBytes.Store(0)
	for _, k := range t.trackers {
		k.keys, k.peakKeys = map[string]bool{}, 0
		k.Invalidate(nil)
	}
}

// Stats counts the clients, the keys, and the pairs of a key and a reader. A node of another group is a reader, but no client.
func (t *Table) Stats() (clients, keys, items int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.trackers) - t.nodes, len(t.readers), t.items
}
