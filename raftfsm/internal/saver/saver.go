// Package saver decides when a node takes a snapshot, and checks the stored snapshot
// in the background.
package saver

import (
	"cmp"
	"errors"
	"fmt"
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
	// ErrNotPurged means that a snapshot was saved, and that the purge after it failed.
	ErrNotPurged = errors.New("the snapshot was saved, but deleted data may remain on disk")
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

// Steps are the parts of a save. A save without a purge has only the second.
type Steps struct {
	// CatchUp brings the node's data up to date. If it fails, the other steps still run, but the purge counts as failed.
	CatchUp  func() error
	Snapshot func() error
	// Purge removes from the disk all that the new snapshot has replaced.
	Purge func() error
}

// save is one snapshot, and the purge that may follow it.
type save struct {
	purges bool

	done                  chan struct{} // closed once the following fields are set
	snapshotErr, purgeErr error
}

// Saver takes snapshots, one at a time. It is safe for concurrent use.
type Saver struct {
	store  *snapstore.Store
	policy Policy
	logger *slog.Logger

	mu          sync.Mutex
	steps       *Steps // nil before Enable and after Close
	next        *save  // starts when the running save ends; nil if nobody waits for that
	state       Status
	log         Backlog
	captured    Backlog // the part of log that the running snapshot covers
	memoryBytes int     // the size of the data in memory when the latest snapshot started
	backingOff  bool    // set from a failure until its retry
}

// New returns a Saver that takes no snapshot until Enable is called.
func New(store *snapstore.Store, policy Policy, logger *slog.Logger) *Saver {
	s := &Saver{store: store, policy: policy, logger: logger, state: Status{LastSave: time.Now()}}
	s.readLatest()
	return s
}

func (s *Saver) readLatest() {
	if meta, savedAt, ok := s.store.Latest(); ok {
		s.state.LastSave, s.state.SnapshotBytes = savedAt, int(meta.Size)
	}
}

// Enable gives the Saver the functions that do its work.
func (s *Saver) Enable(steps Steps) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = &steps
	s.startIfDue()
}

// Close keeps further snapshots from starting. A running snapshot ends when the engine closes.
func (s *Saver) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = nil
}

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
		_ = s.start(newSave()) // A snapshot that is already running frees the space too.
	}
}

// Start starts a snapshot, or returns ErrSaving or ErrLoading.
func (s *Saver) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.start(newSave())
}

// StartWithPurge is like Start, and a purge follows the snapshot.
func (s *Saver) StartWithPurge() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	purging := newSave()
	purging.purges = true
	return s.start(purging)
}

// Save waits for a snapshot that starts after the call, and returns its result.
func (s *Saver) Save() error {
	joined := s.joinNext(false)
	<-joined.done
	return joined.snapshotErr
}

// SaveWithPurge is like Save, and also waits for a purge that follows the snapshot.
func (s *Saver) SaveWithPurge() error {
	joined := s.joinNext(true)
	<-joined.done
	return cmp.Or(joined.snapshotErr, joined.purgeErr)
}

func newSave() *save { return &save{done: make(chan struct{})} }

// joinNext returns a save that starts after the call, because a running one may be too old. All
// callers that arrive during one save share the next.
func (s *Saver) joinNext(purges bool) *save {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = newSave()
	}
	joined := s.next
	joined.purges = joined.purges || purges
	s.startNext()
	return joined
}

func (s *Saver) startNext() {
	next := s.next
	if next == nil || s.state.Saving {
		return
	}
	s.next = nil
	if err := s.start(next); err != nil {
		next.snapshotErr = err
		close(next.done)
	}
}

func (s *Saver) startIfDue() {
	// The snapshot of a large board is far smaller than the board in memory, and is no quicker to take for that.
	dataBytes := max(s.state.SnapshotBytes, s.memoryBytes)
	due := s.policy.isDue(s.log, dataBytes) || s.store.IsDamaged()
	if due && !s.state.Saving && !s.backingOff {
		_ = s.start(newSave()) // This fails only if the node is not ready.
	}
}

func (s *Saver) start(job *save) error {
	steps := s.steps
	switch {
	case steps == nil:
		return ErrLoading
	case s.state.Saving:
		return ErrSaving
	}
	s.state.Saving = true
	go func() {
		started := time.Now()
		job.run(steps)
		s.finish(job, started)
	}()
	return nil
}

func (job *save) run(steps *Steps) {
	var catchUpErr error
	if job.purges {
		catchUpErr = steps.CatchUp()
	}
	job.snapshotErr = steps.Snapshot()
	if !job.purges || job.snapshotErr != nil {
		return
	}
	if err := cmp.Or(steps.Purge(), catchUpErr); err != nil {
		job.purgeErr = fmt.Errorf("%w: %w", ErrNotPurged, err)
	}
}

func (s *Saver) finish(job *save, started time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Saving = false
	s.state.LastSaveError = cmp.Or(job.snapshotErr, job.purgeErr)
	if job.snapshotErr == nil {
		s.state.Saves++
		s.log.SizeBytes -= s.captured.SizeBytes
		s.log.ApplyTime -= s.captured.ApplyTime
		s.readLatest()
		s.logger.Info("saved a snapshot", "bytes", s.state.SnapshotBytes, "took", time.Since(started).Round(time.Millisecond))
	}
	switch {
	case s.steps == nil: // The node is stopping, which makes a save fail.
	case job.snapshotErr != nil:
		s.logger.Error("the snapshot failed; the log keeps every write meanwhile", "error", job.snapshotErr)
		s.backingOff = true
		time.AfterFunc(s.policy.RetryDelay, s.retry)
	case job.purgeErr != nil:
		s.logger.Error("the purge failed; send SAVE again", "error", job.purgeErr)
	}
	close(job.done)
	s.startNext()
	s.startIfDue()
}

func (s *Saver) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backingOff = false
	s.startIfDue()
}
