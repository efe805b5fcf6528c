package raftfsm

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"rankd/raftfsm/internal/snapstore"
)

// ErrSaving means that a snapshot is already being saved.
var ErrSaving = errors.New("a snapshot is already being saved")

// ErrLoading means that the node is not serving yet.
var ErrLoading = errors.New("the node is still loading")

// entryOverheadBytes is about what the log adds to each entry on disk.
const entryOverheadBytes = 64

// backlog is the part of the log that no snapshot covers.
type backlog struct {
	sizeBytes int
	applyTime time.Duration // about what replaying it would take
}

// savePolicy says when a snapshot starts by itself.
type savePolicy struct {
	minLogBytes  int
	maxApplyTime time.Duration
	retryDelay   time.Duration
	// checkInterval is the least rest between checks of the stored snapshot, or 0 for no checks.
	checkInterval time.Duration
}

var defaultSavePolicy = savePolicy{minLogBytes: 32 << 20, maxApplyTime: 10 * time.Second, retryDelay: 5 * time.Second, checkInterval: 10 * time.Minute}

// isDue keeps the cost of snapshots in proportion to the writes. With the log at
// two thirds of a snapshot, it and two snapshots take under three times one.
func (p savePolicy) isDue(log backlog, snapshotBytes int) bool {
	return log.sizeBytes > max(p.minLogBytes, snapshotBytes*2/3) || log.applyTime > p.maxApplyTime
}

// SaveStatus describes a node's snapshots.
type SaveStatus struct {
	Saving        bool
	LastSaveError error     // nil if the last attempt worked
	LastSave      time.Time // the start of the node if it has no snapshot
	Saves         int       // since the start
	SnapshotBytes int
	LogBytes      int // written since the last snapshot
}

// saver takes snapshots, one at a time.
type saver struct {
	store  *snapstore.Store
	policy savePolicy
	logger *slog.Logger

	mu       sync.Mutex
	finished sync.Cond
	take     func() error // nil before the node is ready and after it is closed
	state    SaveStatus
	log      backlog
	captured backlog // the part of log that the running snapshot covers
	resting  bool    // after a failure
}

func newSaver(store *snapstore.Store, policy savePolicy, logger *slog.Logger) *saver {
	s := &saver{store: store, policy: policy, logger: logger, state: SaveStatus{LastSave: time.Now()}}
	s.finished.L = &s.mu
	s.readLatest()
	return s
}

func (s *saver) readLatest() {
	if meta, savedAt, ok := s.store.Latest(); ok {
		s.state.LastSave, s.state.SnapshotBytes = savedAt, int(meta.Size)
	}
}

func (s *saver) enable(take func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take = take
	s.startIfDue()
}

// close starts no more snapshots. One that is running ends with the engine.
func (s *saver) close() { s.enable(nil) }

func (s *saver) status() SaveStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.LogBytes = s.log.sizeBytes
	return s.state
}

func (s *saver) noteApplied(entry backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.sizeBytes += entry.sizeBytes
	s.log.applyTime += entry.applyTime
	s.startIfDue()
}

func (s *saver) noteCaptured() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.captured = s.log
}

func (s *saver) noteInstalled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log, s.captured = backlog{}, backlog{}
	s.readLatest()
}

func (s *saver) noteDamage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.startIfDue()
}

func (s *saver) startIfDue() {
	due := s.policy.isDue(s.log, s.state.SnapshotBytes) || s.store.IsDamaged()
	if due && !s.state.Saving && !s.resting {
		_ = s.start() // It fails only if the node is not ready.
	}
}

// reclaimLog frees the log's space early, when the disk is nearly full.
func (s *saver) reclaimLog() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log.sizeBytes > 0 && !s.resting && time.Since(s.state.LastSave) > s.policy.retryDelay {
		_ = s.start() // One that is running will do.
	}
}

func (s *saver) start() error {
	take := s.take
	switch {
	case take == nil:
		return ErrLoading
	case s.state.Saving:
		return ErrSaving
	}
	s.state.Saving = true
	go func() { s.finish(time.Now(), take()) }()
	return nil
}

func (s *saver) finish(started time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Saving, s.state.LastSaveError = false, err
	s.finished.Broadcast()
	if err != nil {
		if s.take != nil {
			s.logger.Error("the snapshot failed; the log keeps every write meanwhile", "error", err)
			s.resting = true
			time.AfterFunc(s.policy.retryDelay, s.retry)
		}
		return
	}
	s.state.Saves++
	s.log.sizeBytes -= s.captured.sizeBytes
	s.log.applyTime -= s.captured.applyTime
	s.readLatest()
	s.logger.Info("saved a snapshot", "bytes", s.state.SnapshotBytes, "took", time.Since(started).Round(time.Millisecond))
	s.startIfDue()
}

func (s *saver) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resting = false
	s.startIfDue()
}

// StartSave starts a snapshot, or returns ErrSaving.
func (n *Node) StartSave() error {
	n.saver.mu.Lock()
	defer n.saver.mu.Unlock()
	return n.saver.start()
}

// Save returns once a snapshot holds every write that was answered before it.
func (n *Node) Save() error {
	if n.ready.Load() {
		_ = n.CatchUp() // Without a leader, this node's own data is still worth saving.
	}
	s := n.saver
	s.mu.Lock()
	defer s.mu.Unlock()
	// The one that is running may be too old, but any later one will do.
	if s.state.Saving {
		s.finished.Wait()
	}
	if err := s.start(); err != nil && !errors.Is(err, ErrSaving) {
		return err
	}
	s.finished.Wait()
	return s.state.LastSaveError
}
