// Package saver decides when a node takes a snapshot, and checks the stored snapshot
// in the background.
package saver

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"rankd/raftfsm/internal/snapstore"
)

var (
	// ErrSaving means that a snapshot is already being saved.
	ErrSaving = errors.New("a snapshot is already being saved")
	// ErrLoading means that the node is not serving yet.
	ErrLoading = errors.New("the node is still loading")
)

// Status describes a node's snapshots.
type Status struct {
	Saving        bool
	LastSaveError error
	LastSave      time.Time
	Saves         int
	SnapshotBytes int
	LogBytes      int
}

// Saver takes snapshots, one at a time. It is safe for concurrent use.
type Saver struct {
	store  *snapstore.Store
	policy Policy
	logger *slog.Logger

	mu          sync.Mutex
	finished    sync.Cond
	take        func() error // nil before Enable and after Close
	state       Status
	log         Backlog
	captured    Backlog // the part of log that the running snapshot covers
	memoryBytes int     // the size of the data in memory when the latest snapshot started
	backingOff  bool    // set from a failure until its retry
}

// New returns a Saver that takes no snapshot until Enable is called.
func New(store *snapstore.Store, policy Policy, logger *slog.Logger) *Saver {
	s := &Saver{store: store, policy: policy, logger: logger, state: Status{LastSave: time.Now()}}
	s.finished.L = &s.mu
	s.readLatest()
	return s
}

func (s *Saver) readLatest() {
	if meta, savedAt, ok := s.store.Latest(); ok {
		s.state.LastSave, s.state.SnapshotBytes = savedAt, int(meta.Size)
	}
}

// Enable gives the Saver the function that takes a snapshot.
func (s *Saver) Enable(take func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take = take
	s.startIfDue()
}

// Close keeps further snapshots from starting. A running snapshot ends when the engine closes.
func (s *Saver) Close() { s.Enable(nil) }

// Status does not wait for a running snapshot.
func (s *Saver) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.LogBytes = s.log.SizeBytes
	return s.state
}

// Backlog returns the part of the log that the stored snapshot does not cover.
func (s *Saver) Backlog() Backlog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

// NoteEntry adds an entry to the backlog, which may start a snapshot.
func (s *Saver) NoteEntry(entry Backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.SizeBytes += entry.SizeBytes
	s.log.ApplyTime += entry.ApplyTime
	s.startIfDue()
}

// NoteCaptured records that the running snapshot covers every entry noted so far, and that the
// data takes memoryBytes.
func (s *Saver) NoteCaptured(memoryBytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.captured, s.memoryBytes = s.log, memoryBytes
}

// NoteInstalled records that a snapshot from the leader has replaced the data and the log.
func (s *Saver) NoteInstalled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log, s.captured = Backlog{}, Backlog{}
	s.readLatest()
}

// NoteDamage starts a snapshot to replace the stored snapshot, which was found damaged.
func (s *Saver) NoteDamage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.startIfDue()
}

// ReclaimLog starts a snapshot before it is due, to free the log's space on a disk that is nearly full.
func (s *Saver) ReclaimLog() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log.SizeBytes > 0 && !s.backingOff && time.Since(s.state.LastSave) > s.policy.RetryDelay {
		_ = s.start() // A snapshot that is already running frees the space too.
	}
}

// Start starts a snapshot, or returns ErrSaving or ErrLoading.
func (s *Saver) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.start()
}

// Save waits for a snapshot that starts after the call, and returns its result.
func (s *Saver) Save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A running snapshot may be too old. Any later snapshot will do, whoever starts it.
	if s.state.Saving {
		s.finished.Wait()
	}
	if err := s.start(); err != nil && !errors.Is(err, ErrSaving) {
		return err
	}
	s.finished.Wait()
	return s.state.LastSaveError
}

func (s *Saver) startIfDue() {
	// The snapshot of a large board is far smaller than the board in memory, and is no quicker to take for that.
	dataBytes := max(s.state.SnapshotBytes, s.memoryBytes)
	due := s.policy.isDue(s.log, dataBytes) || s.store.IsDamaged()
	if due && !s.state.Saving && !s.backingOff {
		_ = s.start() // This fails only if the node is not ready.
	}
}

func (s *Saver) start() error {
	take := s.take
	switch {
	case take == nil:
		return ErrLoading
	case s.state.Saving:
		return ErrSaving
	}
	s.state.Saving = true
	go func() {
		started := time.Now()
		s.finish(started, take())
	}()
	return nil
}

func (s *Saver) finish(started time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Saving = false
	s.state.LastSaveError = err
	s.finished.Broadcast()
	if err != nil {
		if s.take != nil {
			s.logger.Error("the snapshot failed; the log keeps every write meanwhile", "error", err)
			s.backingOff = true
			time.AfterFunc(s.policy.RetryDelay, s.retry)
		}
		return
	}
	s.state.Saves++
	s.log.SizeBytes -= s.captured.SizeBytes
	s.log.ApplyTime -= s.captured.ApplyTime
	s.readLatest()
	s.logger.Info("saved a snapshot", "bytes", s.state.SnapshotBytes, "took", time.Since(started).Round(time.Millisecond))
	s.startIfDue()
}

func (s *Saver) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backingOff = false
	s.startIfDue()
}
