// Package tracking tells clients when keys that they may have cached change.
// As in Redis, a key is known by its name alone, whatever its database.
package tracking

import (
	"bytes"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"rankd/engine"
)

// Options says what a client wants to hear. With prefixes it hears of every key
// that has one of them, and otherwise of the keys that it has read.
type Options struct {
	Prefixes [][]byte
	NoLoop   bool // not of its own writes
	// Invalidate must not block. A nil key stands for all keys.
	Invalidate func(key []byte)
}

type tracker struct {
	Options
	client   engine.Caller
	keys     map[string]bool
	mostKeys int // since keys was made
}

// Table is safe for concurrent use.
type Table struct {
	active    atomic.Bool // lets writes skip the lock while nobody tracks
	sizeBytes atomic.Int64

	mu           sync.Mutex
	trackers     map[engine.Caller]*tracker
	broadcasters map[*tracker]bool
	readers      map[string]map[*tracker]bool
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

// SetLimit bounds the pairs of a key and a reader.
func (t *Table) SetLimit(items int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.maxWeight = items
	t.trim()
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
	t.trim()
}

func (t *Table) isWithinLimits() bool { return t.weight <= t.maxWeight && t.SizeBytes() <= t.maxBytes }

// Start begins tracking for a client, or changes its options.
func (t *Table) Start(client engine.Caller, options Options) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trackers[client] == nil {
		t.trackers[client] = &tracker{client: client, keys: map[string]bool{}}
	}
	k := t.trackers[client]
	if k.Options = options; options.Prefixes != nil {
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
	delete(t.trackers, client)
	delete(t.broadcasters, k)
	t.active.Store(len(t.trackers) > 0)
}

// Remember notes that a client has read keys. No write may come between the two.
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
		k.mostKeys = max(k.mostKeys, len(k.keys))
		t.trim()
	}
}

func (t *Table) forget(key string, k *tracker) {
	delete(k.keys, key)
	if delete(t.readers[key], k); len(t.readers[key]) == 0 {
		delete(t.readers, key)
	}
	t.items--
	t.weight -= weightOf(key)
	t.sizeBytes.Add(-itemBytes(key))
	if k.mostKeys > 64 && len(k.keys) < k.mostKeys/4 { // A map never shrinks by itself.
		k.keys, k.mostKeys = maps.Collect(maps.All(k.keys)), len(k.keys)
	}
}

// trim makes room by invalidating keys at random, so that none is ever left stale.
func (t *Table) trim() {
	if t.isWithinLimits() {
		return
	}
	for key := range t.readers {
		if t.invalidate([]byte(key), nil); t.isWithinLimits() {
			return
		}
	}
}

func (t *Table) invalidate(name []byte, by engine.Caller) {
	for k := range t.readers[string(name)] {
		// A script's reads are recorded before its writes apply, so a client that is not told stays listed.
		if k.tell(name, by) {
			t.forget(string(name), k)
		}
	}
}

func (k *tracker) tell(name []byte, by engine.Caller) (told bool) {
	if name == nil {
		name = []byte{}
	}
	if told = !k.NoLoop || by != k.client; told {
		k.Invalidate(name)
	}
	return told
}

// Changed invalidates a key. by may be nil.
func (t *Table) Changed(name []byte, by engine.Caller) {
	if !t.active.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.invalidate(name, by)
	for k := range t.broadcasters {
		for _, prefix := range k.Prefixes {
			if bytes.HasPrefix(name, prefix) {
				k.tell(name, by)
				break
			}
		}
	}
}

// Flushed invalidates every key.
func (t *Table) Flushed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readers, t.items, t.weight = map[string]map[*tracker]bool{}, 0, 0
	t.sizeBytes.Store(0)
	for _, k := range t.trackers {
		k.keys, k.mostKeys = map[string]bool{}, 0
		k.Invalidate(nil)
	}
}

// Stats counts the clients, the keys, and the pairs of the two.
func (t *Table) Stats() (clients, keys, items int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.trackers), len(t.readers), t.items
}
