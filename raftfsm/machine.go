package raftfsm

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
)

var errStopping = errors.New("the node is stopping")

// stateMachine is the engine as Raft sees it.
type stateMachine struct {
	engine    *engine.Engine
	saver     *saver
	room      *room
	fatal     func(error)
	proposals proposals
	digester  *digester
	// raiseFormat marks the data folder, so that an older version refuses it at once.
	raiseFormat func(format int) error
	format      int // what raiseFormat was last given
	// entryStart leaves out the wait for the engine, which a replay does not have.
	// Counting it would let each long snapshot make the next one due.
	entryStart time.Time

	appliedIndex atomic.Uint64
	advanced     chan struct{} // wakes the one goroutine that waits for entries
	// stopping is set before entries are skipped or the engine is emptied. From
	// then on no snapshot may be finished.
	stopping atomic.Bool
}

// Only a batching state machine counts barriers towards a snapshot's index.
var _ raft.BatchingFSM = (*stateMachine)(nil)

func (m *stateMachine) ApplyBatch(entries []*raft.Log) []any {
	for _, entry := range entries {
		m.Apply(entry)
	}
	m.noteAdvance()
	return make([]any, len(entries))
}

func (m *stateMachine) noteAdvance() {
	select {
	case m.advanced <- struct{}{}:
	default:
	}
}

func (m *stateMachine) Apply(entry *raft.Log) any {
	if entry.Type != raft.LogCommand || m.stopping.Load() {
		return nil
	}
	if p := m.proposals.claim(entry.Data); p != nil {
		if !m.engine.Apply(p.batch) {
			fail(p.requests, errNotDone)
		}
		defer p.finish()
	} else if err := m.engine.Replay(entry.Data); err != nil {
		m.fatal(fmt.Errorf("cannot replay log entry %d: %w", entry.Index, err))
	}
	m.noteLevel()
	if len(entry.Extensions) > 0 {
		m.digester.capture(string(entry.Extensions))
	}
	m.appliedIndex.Store(entry.Index)
	m.saver.noteApplied(backlog{sizeBytes: len(entry.Data) + entryOverheadBytes, applyTime: time.Since(m.entryStart)})
	return nil
}

func (m *stateMachine) noteLevel() {
	if level := m.engine.Level(); level > m.format {
		if err := m.raiseFormat(level); err != nil {
			m.fatal(err)
		}
		m.format = level
	}
}

func (m *stateMachine) Snapshot() (raft.FSMSnapshot, error) {
	m.saver.noteCaptured()
	return &snapshot{machine: m, data: m.engine.Snapshot()}, nil
}

// Restore is only for a snapshot from the leader. Raft would go on with the engine empty.
func (m *stateMachine) Restore(source io.ReadCloser) error {
	m.saver.logger.Info("loading a snapshot from the leader")
	if err := m.engine.Restore(source); err != nil {
		m.fatal(fmt.Errorf("cannot load the leader's snapshot: %w", err))
	}
	m.noteLevel()
	m.saver.noteInstalled()
	m.noteAdvance()
	return nil
}

type snapshot struct {
	machine *stateMachine
	data    *engine.Snapshot
}

// Persist leaves closing or cancelling the sink to Raft.
func (s *snapshot) Persist(sink raft.SnapshotSink) error {
	err := s.data.Save(&guardedWriter{sink: sink, room: s.machine.room})
	if s.machine.stopping.Load() {
		return errStopping
	}
	return err
}

func (s *snapshot) Release() { s.data.Close() }
