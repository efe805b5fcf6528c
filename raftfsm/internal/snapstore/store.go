// Package snapstore keeps Raft's newest snapshot in one file.
//
// Unlike raft.FileSnapshotStore it refuses a damaged snapshot instead of
// skipping it, syncs while it writes, and reads a file only once. The payload
// is opaque and must carry its own checksums.
package snapstore

import (
	"bufio"
	"errors"
	"fmt"
	"io"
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

// ErrDamaged means that a snapshot's header or length is wrong.
var ErrDamaged = errors.New("the snapshot is damaged")

const (
	finishedSuffix   = ".snapshot"
	unfinishedSuffix = ".unfinished"
	bufferBytes      = 256 << 10
)

// Store is a raft.SnapshotStore. It is safe for concurrent use.
type Store struct {
	fs  vfs.FS
	dir string

	sinksCreated atomic.Uint64 // keeps the names of unfinished files apart

	publishMu sync.Mutex             // held to replace latest
	latest    atomic.Pointer[header] // durable; nil if there is no snapshot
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

// Open opens the store in dir, or creates it. It checks the newest snapshot,
// and only then removes older and unfinished ones.
func Open(fs vfs.FS, dir string) (*Store, error) {
	dir = fs.PathJoin(dir) // A trailing slash would make the folder its own parent.
	s := &Store{fs: fs, dir: dir}
	if err := fs.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	// A killed process may have left changes that are visible but not durable.
	for _, path := range []string{fs.PathDir(dir), dir} {
		if err := fsync.Dir(fs, path); err != nil {
			return nil, err
		}
	}
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)

	var obsolete []string
	for _, name := range slices.Backward(names) {
		switch {
		case isSnapshotID(name) && s.latest.Load() == nil:
			newest, file, err := s.openFile(name)
			if err != nil {
				return nil, err
			}
			_ = file.Close() // only read
			s.latest.Store(&newest)
		case isSnapshotID(name), strings.HasSuffix(name, unfinishedSuffix):
			obsolete = append(obsolete, name)
		}
	}
	for _, name := range obsolete {
		if err := fs.Remove(s.path(name)); err != nil {
			return nil, err
		}
	}
	return s, nil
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

// List returns the newest snapshot, or nothing.
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	meta, _, ok := s.Latest()
	if !ok {
		return nil, nil
	}
	return []*raft.SnapshotMeta{&meta}, nil
}

// Open returns a snapshot's payload. The reader stays valid after a newer
// snapshot replaces this one, because the file is unlinked, never truncated.
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if !isSnapshotID(id) {
		return nil, nil, fmt.Errorf("%q is not a snapshot ID", id)
	}
	found, file, err := s.openFile(id)
	if err != nil {
		return nil, nil, err
	}
	return &found.meta, payloadReader{bufio.NewReaderSize(file, bufferBytes), sync.OnceValue(file.Close)}, nil
}

// payloadReader may be closed twice: a state machine and Raft may both do it.
type payloadReader struct {
	io.Reader
	close func() error
}

func (r payloadReader) Close() error { return r.close() }

func (s *Store) openFile(id string) (header, vfs.File, error) {
	file, err := s.fs.Open(s.path(id), vfs.SequentialReadsOption)
	if err != nil {
		return header{}, nil, err
	}
	found, err := readHeader(file, id)
	if err != nil {
		_ = file.Close() // only read
		return header{}, nil, fmt.Errorf("open %s: %w", s.path(id), err)
	}
	return found, file, nil
}

// publish makes a synced file the newest snapshot and removes the one before.
func (s *Store) publish(unfinishedPath string, next header) error {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()

	// A slow local snapshot can finish after one from the leader was installed.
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
		// The new snapshot stands either way, and the next start tries again.
		_ = s.fs.Remove(s.path(previous.meta.ID))
	}
	return nil
}

func (s *Store) path(name string) string { return s.fs.PathJoin(s.dir, name) }
