package raftfsm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/raftlog"
	"rankd/raftfsm/internal/saver"
	"rankd/raftfsm/internal/verify"
)

// stateMachine is the engine as Raft sees it.
type stateMachine struct {
	engine    *engine.Engine
	storage   *storage
	limits    *resourceLimits
	logger    *slog.Logger
	fatal     func(error)
	proposals *proposals
	digester  *verify.Digester

	folderFormat int // the feature level that the data folder was last marked with
	// entryStart is when the current entry got the engine's lock. The wait for that lock does
	// not count as time to apply, because a replay has no such wait. If it counted, each long
	// snapshot would make the next snapshot due.
	entryStart time.Time

	appliedIndex atomic.Uint64
	applyTime    atomic.Int64  // sums the time of all entries, in nanoseconds
	advanced     chan struct{} // wakes the one goroutine that waits for entries
	// stopping is set before entries are skipped or the engine is emptied. From
	// then on no snapshot may be finished.
	stopping atomic.Bool
}

// Raft counts barriers towards a snapshot's index only for a batching state machine.
var _ raft.BatchingFSM = (*stateMachine)(nil)

func newStateMachine(e *engine.Engine, store *storage, limits *resourceLimits, logger *slog.Logger, fatal func(error)) *stateMachine {
	m := &stateMachine{
		engine: e, storage: store, limits: limits, logger: logger, fatal: fatal,
		proposals: newProposals(), digester: verify.NewDigester(e), advanced: make(chan struct{}, 1),
	}
	e.EntryStarted = func() { m.entryStart = time.Now() }
	return m
}

func (m *stateMachine) ApplyBatch(entries []*raft.Log) []any {
	for _, entry := range entries {
		if raftlog.IsHeaderOnly(entry) && !m.stopping.Load() {
			m.loadAndApply(entry.Index)
		} else {
			m.Apply(entry)
		}
	}
	m.noteAdvance()
	return make([]any, len(entries))
}

// loadAndApply applies a large entry of which Raft holds only the header. Raft passes a leader's
// proposals on whole, so they do not come this way. A large entry may take long, so the reads
// that wait for entries are woken both before and after it.
func (m *stateMachine) loadAndApply(index uint64) {
	m.noteAdvance()
	// The entry is committed, and no snapshot can truncate it before it is applied.
	var entry raft.Log
	if err := m.storage.WAL.GetLog(index, &entry); err != nil {
		m.fatal(fmt.Errorf("cannot read log entry %d: %w", index, err))
	}
	m.Apply(&entry)
	m.noteAdvance()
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
	own := m.proposals.claim(entry.Extensions)
	if own != nil {
		defer own.finish()
		applied := m.engine.Apply(own.batch)
		if !applied {
			failAll(own.requests, errNotDone)
		}
	} else if err := m.engine.Replay(entry.Data); err != nil {
		m.fatal(fmt.Errorf("cannot replay log entry %d: %w", entry.Index, err))
	}
	m.noteLevel()
	m.noteUsers()
	if isDigestMarker(entry.Extensions) {
		m.digester.Capture(string(entry.Extensions))
	}
	m.appliedIndex.Store(entry.Index)
	took := time.Since(m.entryStart)
	m.applyTime.Add(int64(took))
	m.storage.saver.NoteEntry(saver.Backlog{SizeBytes: len(entry.Data) + raftlog.EntryOverheadBytes, ApplyTime: took})
	return nil
}

// noteLevel marks the data folder with the data's feature level, so that an older version refuses the folder at once.
func (m *stateMachine) noteLevel() {
	if level := m.engine.Level(); level > m.folderFormat {
		if err := m.storage.folder.RaiseFormat(level); err != nil {
			m.fatal(err)
		}
		m.folderFormat = level
	}
}

func (m *stateMachine) noteUsers() {
	if err := m.storage.users.advance(m.engine.Users()); err != nil {
		m.fatal(err)
	}
}

// takeSnapshot has Raft call Snapshot and save the result.
func (m *stateMachine) takeSnapshot(ctx context.Context, consensus *raft.Raft) error {
	err := m.digester.WithSnapshotSlot(ctx, func() error { return consensus.Snapshot().Error() })
	// Raft returns this error only until it has applied an entry since the start, and the
	// barrier of the start is soon applied. If the stored snapshot is damaged, the error
	// is passed on so that the saver tries again.
	if errors.Is(err, raft.ErrNothingNewToSnapshot) && !m.storage.Snapshots.IsDamaged() {
		return nil
	}
	return err
}

func (m *stateMachine) Snapshot() (raft.FSMSnapshot, error) {
	m.storage.saver.NoteCaptured(m.engine.SizeBytes())
	return &machineSnapshot{machine: m, data: m.engine.Snapshot()}, nil
}

// Restore is called only for a snapshot from the leader. A failure is fatal, because Raft
// would otherwise go on with an empty engine.
func (m *stateMachine) Restore(source io.ReadCloser) error {
	m.logger.Info("loading a snapshot from the leader")
	if err := m.engine.Restore(source); err != nil {
		m.fatal(fmt.Errorf("cannot load the leader's snapshot: %w", err))
	}
	m.noteLevel()
	m.noteUsers()
	m.storage.saver.NoteInstalled()
	m.noteAdvance()
	return nil
}

type machineSnapshot struct {
	machine *stateMachine
	data    *engine.Snapshot
}

// Persist leaves closing or cancelling the sink to Raft.
func (s *machineSnapshot) Persist(sink raft.SnapshotSink) error {
	err := s.data.Save(&limitedSnapshotWriter{sink: sink, limits: s.machine.limits})
	if s.machine.stopping.Load() {
		return await.ErrStopping
	}
	return err
}

func (s *machineSnapshot) Release() { s.data.Close() }
