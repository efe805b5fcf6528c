package raftlog

import (
	"bytes"
	"sync"
	"weak"

	"github.com/hashicorp/raft"
)

// Raft reads committed entries from the log ahead of the state machine, and limits them
// only by their count. The Store therefore gives Raft just the header of a large command,
// which is the entry without its Data. The state machine and the transport load the data
// when they need it.
const (
	// BatchEntries is the most entries that Raft gives the state machine at once. Raft
	// queues 128 such batches, so it holds at most 128 * 64 * 2 KiB, which is 16 MiB.
	BatchEntries   = 64
	maxInlineBytes = 2 << 10

	// The cache holds twice as many headers as Raft can queue, and takes about 2 MiB when full.
	cachedHeaders = 2 * 128 * BatchEntries

	// An entry above this size is worth the cost of a weak pointer.
	minSharedBytes = 256 << 10
)

type header struct {
	entry     raft.Log // without its Data
	dataBytes int
	// whole points to the entry with its data for as long as Raft holds that entry.
	// A leader's Raft holds an entry until it is applied.
	whole weak.Pointer[raft.Log]
}

// headerOf returns nil for an entry that Raft gets whole.
func headerOf(entry *raft.Log) *header {
	if entry.Type != raft.LogCommand || len(entry.Data) <= maxInlineBytes {
		return nil
	}
	h := &header{entry: *entry, dataBytes: len(entry.Data)}
	h.entry.Data = nil
	// The extensions may point into the entry's proposal, which the cache must not keep alive with all of its requests.
	h.entry.Extensions = bytes.Clone(entry.Extensions)
	return h
}

// IsHeaderOnly reports whether the Store has left out an entry's data.
func IsHeaderOnly(entry *raft.Log) bool { return entry.Type == raft.LogCommand && entry.Data == nil }

// headerCache spares Raft's main loop from reading a large entry only to drop its data.
type headerCache struct {
	mu    sync.Mutex
	slots [cachedHeaders]*header
	// generation counts deletions, so that an entry that was read before a deletion is not cached after it.
	generation uint64
}

func (c *headerCache) get(index uint64) (found *header, generation uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := c.slots[index%cachedHeaders]; h != nil && h.entry.Index == index {
		found = h
	}
	return found, c.generation
}

func (c *headerCache) put(h *header, generation uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if generation == c.generation {
		c.slots[h.entry.Index%cachedHeaders] = h
	}
}

func (c *headerCache) deleteRange(from, to uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation++
	for i, h := range &c.slots {
		if h != nil && from <= h.entry.Index && h.entry.Index <= to {
			c.slots[i] = nil
		}
	}
}

// WholeEntries returns a view of the log for the transport, which needs entries with their data.
// While Raft still holds a large entry, the view shares that entry's data. Go cannot preempt
// a copy, so copying a huge entry for each follower would hold up the heartbeats.
func (s *Store) WholeEntries() raft.LogStore { return wholeEntries{s} }

type wholeEntries struct{ *Store }

func (l wholeEntries) GetLog(index uint64, entry *raft.Log) error {
	if found, _ := l.headers.get(index); found != nil {
		if whole := found.whole.Value(); whole != nil {
			*entry = *whole
			return nil
		}
	}
	return l.LogStore.GetLog(index, entry)
}
