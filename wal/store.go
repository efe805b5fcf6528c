// Package wal keeps Raft's log in Pebble, and its term and vote in a file
// beside it.
//
// Pebble can take damage to its own log for a torn tail and drop synced writes
// without a word. So the file also holds a mark, a position that the log is
// known to have reached, and Open refuses a log that falls short of it.
package wal

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// Options configures Open. The zero value uses the real disk.
type Options struct {
	FS     vfs.FS
	Logger *slog.Logger

	// SnapshotIndex is the index of the newest snapshot, or 0 if there is none.
	SnapshotIndex uint64

	// MustExist makes a missing store damage, where Open would create one.
	MustExist bool

	// BeforeWrite, if set, keeps Open from changing a sound store's files. It is
	// called before the first change, which its error prevents. It must not use the store.
	BeforeWrite func() error

	// Fatal is called, on any goroutine, when storage fails beyond recovery.
	// It may be called during Open, and more than once. It must exit or block:
	// Pebble's locks do not survive a panic or runtime.Goexit. If nil, the
	// error is logged and the process exits.
	Fatal func(error)
}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	if o.Fatal == nil {
		o.Fatal = func(err error) {
			o.Logger.Error("storage failed", "error", err)
			os.Exit(1)
		}
	}
	return o
}

// Store is Raft's log store and stable store. It is safe for concurrent use.
// Its locks are taken in the order in which they are declared.
type Store struct {
	folder folder
	opts   Options
	failed atomic.Bool

	closeMu  sync.RWMutex // read-held by every call that touches the disk
	closed   bool
	db       *pebble.DB
	readOnly atomic.Bool // db is read-only, and there is no batch yet

	deleteMu sync.Mutex

	appendMu sync.Mutex // held to change bounds
	batch    *pebble.Batch

	stateMu sync.Mutex
	state   state // as it is on disk

	boundsMu sync.Mutex // never held across I/O
	bounds   bounds     // covers only synced entries

	stopMarking func()
}

var (
	_ raft.LogStore          = (*Store)(nil)
	_ raft.MonotonicLogStore = (*Store)(nil)
	_ raft.StableStore       = (*Store)(nil)
)

// Open opens the store in dir, or creates it. It reads the whole log first,
// and if anything is lost or altered it changes nothing and returns an error
// that wraps ErrDamaged.
func Open(dir string, opts Options) (*Store, error) {
	opts = opts.withDefaults()
	s := &Store{folder: folder{fs: opts.FS, path: opts.FS.PathJoin(dir)}, opts: opts}
	if err := s.open(); err != nil {
		return nil, oneLineError{fmt.Errorf("open %s: %w", dir, err)}
	}
	s.stopMarking = s.startMarking()
	return s, nil
}

func (s *Store) open() (err error) {
	defer s.failOnPanic()
	opts := s.opts
	s.readOnly.Store(true)
	if err := s.folder.prepare(pebbleOptions(opts, s.fail), opts); err != nil {
		return err
	}
	if s.state, err = s.folder.readState(); err != nil {
		return err
	}
	if s.db, s.bounds, err = openVerified(s.folder.entriesPath(), s.state.Mark, opts); err != nil {
		return err
	}
	if opts.BeforeWrite == nil {
		err = s.MakeWritable()
	}

	// A crash just after a snapshot was installed leaves a log that ends before
	// it. Raft would append after the snapshot, which makes a gap.
	if err == nil && s.bounds.last.Index < opts.SnapshotIndex {
		err = s.DeleteRange(0, opts.SnapshotIndex)
	}
	if err != nil && !s.failed.Load() {
		_ = s.db.Close() // the refusal is the error to report
	}
	return err
}

// Close brings the mark up to the last entry and releases the store.
func (s *Store) Close() error {
	if s.failed.Load() {
		// Pebble may have failed with its locks held, so closing it could hang.
		return errFailed
	}
	s.stopMarking()
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	if !s.readOnly.Load() {
		err = errors.Join(s.advanceMark(), s.batch.Close())
	}
	if err := errors.Join(err, s.db.Close()); err != nil {
		return oneLineError{fmt.Errorf("close %s: %w", s.folder.path, err)}
	}
	return nil
}

// enter keeps the store open until leave is called.
func (s *Store) enter() error {
	if s.failed.Load() {
		return errFailed
	}
	s.closeMu.RLock()
	if s.closed {
		s.closeMu.RUnlock()
		return errClosed
	}
	return nil
}

func (s *Store) leave() { s.closeMu.RUnlock() }
