// Package snapstore keeps Raft's newest snapshot in one file.
//
// Unlike raft.FileSnapshotStore it refuses a damaged snapshot instead of
// skipping it, syncs while it writes, and reads a file only once. The payload
// is opaque and must carry its own checksums, which are verified whenever it is
// written or read.
package snapstore

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/fsync"
)

// ErrDamaged means that a snapshot's header, length or payload is wrong.
var ErrDamaged = errors.New("the snapshot is damaged")

var errNoSnapshot = errors.New("there is no snapshot")

const (
	finishedSuffix   = ".snapshot"
	unfinishedSuffix = ".unfinished"
	bufferBytes      = 256 << 10
)

// Options configures Open. Every field must be set.
type Options struct {
	// NewChecker returns a writer that verifies one payload. Any error from it
	// means damage, except for errors.ErrUnsupported.
	NewChecker func() io.WriteCloser
	// OnDamage is called once for a stored snapshot that a read finds damaged or missing.
	OnDamage func(path string, cause error)
	// OnRefusal is called when a sink's payload fails its check.
	OnRefusal func(cause error)
}

// Store is a raft.SnapshotStore. It is safe for concurrent use.
type Store struct {
	fs   vfs.FS
	dir  string
	opts Options

	sinksCreated atomic.Uint64 // keeps the names of unfinished files apart

	publishMu sync.Mutex             // held to replace latest
	latest    atomic.Pointer[header] // durable; nil if there is no snapshot
	obsolete  []string               // guarded by publishMu
	writing   map[string]bool        // the paths of the open sinks; guarded by publishMu

	checksMu sync.Mutex
	checks   CheckStatus
	damaged  atomic.Pointer[header] // the last snapshot that was found damaged
}

var _ raft.SnapshotStore = (*Store)(nil)

// snapshotID is also the file's name. It is padded so that names sort by index.
func snapshotID(index uint64) string {
	return fmt.Sprintf("%020d%s", index, finishedSuffix)
}

func isSnapshotID(name string) bool {
	index, err := strconv.ParseUint(strings.TrimSuffix(name, finishedSuffix), 10, 64)
	return err == nil && name == snapshotID(index)
}

// Open checks the header of the newest snapshot in dir, if dir exists. Open
// changes no file.
func Open(fs vfs.FS, dir string, opts Options) (*Store, error) {
	dir = fs.PathJoin(dir) // A trailing slash would make the folder its own parent.
	s := &Store{fs: fs, dir: dir, opts: opts, writing: map[string]bool{}}
	names, err := fs.List(dir)
	if errors.Is(err, os.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	// A killed process may have left changes that are visible but not durable.
	if err := fsync.Dir(fs, dir); err != nil {
		return nil, err
	}
	slices.Sort(names)

	for _, name := range slices.Backward(names) {
		switch {
		case isSnapshotID(name) && s.latest.Load() == nil:
			newest, file, err := s.openFile(name)
			if err != nil {
				return nil, err
			}
			_ = file.Close() // The file was only read.
			s.latest.Store(&newest)
		case isSnapshotID(name), strings.HasSuffix(name, unfinishedSuffix):
			s.obsolete = append(s.obsolete, name)
		}
	}
	return s, nil
}

// Prepare creates the folder if it is missing, and removes the older and the
// unfinished snapshots that Open found.
func (s *Store) Prepare() error {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()
	if err := s.fs.MkdirAll(s.dir, 0o750); err != nil {
		return err
	}
	if err := fsync.Dir(s.fs, s.fs.PathDir(s.dir)); err != nil {
		return err
	}
	for _, name := range s.obsolete {
		if err := s.remove(s.path(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	s.obsolete = nil
	return nil
}

// Latest describes the newest snapshot, if there is one. It does no I/O.
func (s *Store) Latest() (meta raft.SnapshotMeta, savedAt time.Time, ok bool) {
	latest := s.latest.Load()
	if latest == nil {
		return raft.SnapshotMeta{}, time.Time{}, false
	}
	meta = latest.meta
	meta.Configuration = meta.Configuration.Clone()
	return meta, latest.savedAt, true
}

// LastEntry returns the index and the term of the newest snapshot's last entry, or zeros. Unlike Latest, it allocates nothing.
func (s *Store) LastEntry() (index, term uint64) {
	if latest := s.latest.Load(); latest != nil {
		return latest.meta.Index, latest.meta.Term
	}
	return 0, 0
}

// List returns the newest snapshot, or nothing.
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	meta, _, ok := s.Latest()
	if !ok {
		return nil, nil
	}
	return []*raft.SnapshotMeta{&meta}, nil
}

func (s *Store) openFile(id string) (header, vfs.File, error) {
	file, err := s.fs.Open(s.path(id), vfs.SequentialReadsOption)
	if err != nil {
		return header{}, nil, err
	}
	found, err := readHeader(file, id)
	if err != nil {
		_ = file.Close() // The file was only read.
		return header{}, nil, fmt.Errorf("open %s: %w", s.path(id), err)
	}
	return found, file, nil
}

// publish makes a synced file the newest snapshot and removes the previous snapshot.
func (s *Store) publish(unfinishedPath string, next header) error {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()

	// A slow local snapshot can finish after a snapshot from the leader was installed.
	previous := s.latest.Load()
	if previous != nil && previous.meta.Index > next.meta.Index {
		return fmt.Errorf("a newer snapshot exists, at index %d", previous.meta.Index)
	}
	if err := s.fs.Rename(unfinishedPath, s.path(next.meta.ID)); err != nil {
		return err
	}
	if err := fsync.Dir(s.fs, s.dir); err != nil {
		return err
	}
	s.latest.Store(&next)
	if previous != nil && previous.meta.ID != next.meta.ID {
		// A failure does not affect the new snapshot, and the next start removes the old file.
		_ = s.remove(s.path(previous.meta.ID))
	}
	return nil
}

func (s *Store) path(name string) string { return s.fs.PathJoin(s.dir, name) }
