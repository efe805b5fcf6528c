package raftfsm

import (
	"fmt"
	"sync"
	"weak"

	"github.com/hashicorp/raft"
)

// Raft reads committed entries from the log ahead of the state machine, and bounds
// them by count alone. So the log gives it a large command as a stub, which is the
// entry without its Data. The state machine and the transport load that when they need it.
const (
	// Raft queues 128 batches: 128 * 64 * 2 KiB is 16 MiB.
	batchEntries   = 64
	maxInlineBytes = 2 << 10

	// This is twice what Raft can queue, and takes about 2 MiB when full.
	cachedStubs = 2 * 128 * batchEntries

	// Above this size an entry is worth a weak pointer.
	minSharedBytes = 256 << 10
)

type stub struct {
	entry     raft.Log
	dataBytes int
	// stored is the whole entry, for as long as Raft holds it: on a leader, until it is applied.
	stored weak.Pointer[raft.Log]
}

// stubOf returns nil for an entry that Raft gets whole.
func stubOf(entry *raft.Log) *stub {
	if entry.Type != raft.LogCommand || len(entry.Data) <= maxInlineBytes {
		return nil
	}
	s := &stub{entry: *entry, dataBytes: len(entry.Data)}
	s.entry.Data = nil
	return s
}

func isStub(entry *raft.Log) bool { return entry.Type == raft.LogCommand && entry.Data == nil }

// stubCache spares Raft's main loop from reading a large entry only to drop its data.
type stubCache struct {
	mu    sync.Mutex
	slots [cachedStubs]*stub
	// generation counts deletions, so that an entry read before one is not cached after it.
	generation uint64
}

func (c *stubCache) get(index uint64) (found *stub, generation uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.slots[index%cachedStubs]; s != nil && s.entry.Index == index {
		found = s
	}
	return found, c.generation
}

func (c *stubCache) put(s *stub, generation uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if generation == c.generation {
		c.slots[s.entry.Index%cachedStubs] = s
	}
}

func (c *stubCache) deleteRange(from, to uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation++
	for i, s := range &c.slots {
		if s != nil && from <= s.entry.Index && s.entry.Index <= to {
			c.slots[i] = nil
		}
	}
}

// sharedLog gives the transport whole entries, and a large one without a copy while Raft holds
// it. Go cannot preempt a copy, so a huge one for each follower would hold up the heartbeats.
type sharedLog struct{ *logStore }

func (l sharedLog) GetLog(index uint64, entry *raft.Log) error {
	if found, _ := l.stubs.get(index); found != nil {
		if stored := found.stored.Value(); stored != nil {
			*entry = *stored
			return nil
		}
	}
	return l.LogStore.GetLog(index, entry)
}

// stubLoader is the state machine behind a step that loads stubs, one at a time.
// The leader's own proposals never come from the log, and so pass untouched.
type stubLoader struct {
	*stateMachine
	log raft.LogStore
}

func (l stubLoader) ApplyBatch(entries []*raft.Log) []any {
	results, start := make([]any, 0, len(entries)), 0
	for i, entry := range entries {
		if !isStub(entry) || l.stopping.Load() {
			continue
		}
		if start < i {
			results = append(results, l.stateMachine.ApplyBatch(entries[start:i])...)
		}
		// The entry is committed, and no snapshot can truncate it before it is applied.
		var whole raft.Log
		if err := l.log.GetLog(entry.Index, &whole); err != nil {
			l.fatal(fmt.Errorf("cannot read log entry %d: %w", entry.Index, err))
		}
		results, start = append(results, l.stateMachine.ApplyBatch([]*raft.Log{&whole})...), i+1
	}
	if start == 0 {
		return l.stateMachine.ApplyBatch(entries)
	}
	return append(results, l.stateMachine.ApplyBatch(entries[start:])...)
}
