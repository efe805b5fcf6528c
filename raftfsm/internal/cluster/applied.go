package cluster

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// appliedIndex is the index up to which the state machine has finished the log. Raft's own
// applied index counts entries that are merely queued. It is safe for concurrent use.
//
// The state machine never sees barriers and no-ops, so the index passes them only when this
// node's own barrier returns. It therefore keeps up with the commit index only on a leader.
type appliedIndex struct {
	index atomic.Uint64

	mu       sync.Mutex
	advanced chan struct{} // nil while nobody waits
}

func (a *appliedIndex) advanceTo(index uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.index.Store(max(index, a.index.Load()))
	if a.advanced != nil {
		close(a.advanced)
		a.advanced = nil
	}
}

// nextAdvance returns a channel that the next advance closes, or nil if the index has been reached.
func (a *appliedIndex) nextAdvance(index uint64) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.index.Load() >= index {
		return nil
	}
	if a.advanced == nil {
		a.advanced = make(chan struct{})
	}
	return a.advanced
}

// trackedMachine is a state machine that advances an appliedIndex.
type trackedMachine struct {
	raft.BatchingFSM
	applied *appliedIndex
}

func (m trackedMachine) ApplyBatch(entries []*raft.Log) []any {
	results := m.BatchingFSM.ApplyBatch(entries)
	m.applied.advanceTo(entries[len(entries)-1].Index)
	return results
}
