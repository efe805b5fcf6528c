// Package wal stores Raft's log in Pebble, and Raft's term and vote in a state file beside it.
//
// Pebble can mistake damage to its own write-ahead log for a torn tail, which is a last write that
// a crash cut short. It then drops synced writes without reporting an error. To detect this, the
// state file also holds a high-water mark, a position that the log is known to have reached. Open
// refuses a log that ends before the mark.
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

	// MustExist makes Open report a missing store as damage, instead of creating a new one.
	MustExist bool

	// If BeforeWrite is set, Open does not change the files of an intact store. The store calls
	// BeforeWrite before its first change, and does not make the change if it returns an error.
	// BeforeWrite must not use the store.
	BeforeWrite func() error

	// Fatal is called, on any goroutine, when storage fails beyond recovery. It may be called
	// during Open, and more than once. It must exit or block, because a panic or runtime.Goexit
	// would leave Pebble's locks in a broken state. If Fatal is nil, the store logs the error and
	// exits the process.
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

	purgeMu sync.Mutex

	closeMu  sync.RWMutex // Every call that touches the disk holds this for reading.
	closed   bool
	db       *pebble.DB
	readOnly atomic.Bool // While this is true, db is read-only and batch is nil.

	deleteMu sync.Mutex

	appendMu sync.Mutex // held to change bounds
	batch    *pebble.Batch

	stateMu sync.Mutex
	state   state // as it is on disk

	boundsMu sync.Mutex // never held across I/O
	bounds   bounds     // covers only synced entries

	cache    readAheadCache
	logReuse logReuse

	stopMarkUpdates func()
}

var (
	_ raft.LogStore          = (*Store)(nil)
	_ raft.MonotonicLogStore = (*Store)(nil)
	_ raft.StableStore       = (*Store)(nil)
)

// Open opens the store in dir, or creates it. It first reads the whole log. If anything has been
// lost or altered, it changes no file and returns an error that wraps ErrDamaged.
func Open(dir string, opts Options) (*Store, error) {
	opts = opts.withDefaults()
	s := &Store{folder: folder{fs: opts.FS, path: opts.FS.PathJoin(dir)}, opts: opts}
	if err := s.open(); err != nil {
		return nil, oneLineError{fmt.Errorf("open %s: %w", dir, err)}
	}
	s.stopMarkUpdates = s.startMarkUpdates()
	return s, nil
}

func (s *Store) open() (err error) {
	defer s.failOnPanic()
	opts := s.opts
	s.readOnly.Store(true)
	if err := s.folder.prepare(s.pebbleOptions(), opts); err != nil {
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

	// A crash just after a snapshot was installed leaves a log that ends before the snapshot. Raft
	// would append after the snapshot and so create a gap, so the old entries are deleted.
	if err == nil && s.bounds.last.Index < opts.SnapshotIndex {
		err = s.DeleteRange(0, opts.SnapshotIndex)
	}
	if err != nil && !s.failed.Load() {
		_ = s.db.Close() // The earlier error is the one to report.
	}
	return err
}

// Close brings the mark up to the last entry and releases the store.
func (s *Store) Close() error {
	if s.failed.Load() {
		// Pebble may have failed with its locks held, so closing it could hang.
		return errFailed
	}
	s.stopMarkUpdates()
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

// acquire keeps the store open until release is called. It fails if the store is closed or has
// failed.
func (s *Store) acquire() error {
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

func (s *Store) release() { s.closeMu.RUnlock() }
