// Package datadir claims a node's data folder: it creates it, locks it and
// checks its format.
package datadir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/raftfsm/internal/fsync"
)

const (
	lockName      = "rankd.lock"
	logName       = "wal"
	snapshotsName = "snapshots"
)

// Dir is a data folder that this process has locked.
type Dir struct {
	fs     vfs.FS
	path   string
	unlock func() error
	isNew  bool

	formatMu sync.Mutex
	format   int // the FORMAT file durably holds at least this format
}

// Open creates the folder if need be, locks it and checks its format. Files
// that are not rankd's are left alone.
func Open(fs vfs.FS, path string) (*Dir, error) {
	if path == "" {
		return nil, errors.New("the data folder's path is empty")
	}
	// Joining drops a trailing slash, which would make the folder its own parent.
	d := &Dir{fs: fs, path: fs.PathJoin(path), format: firstFormat}
	if err := d.open(); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", path, err)
	}
	return d, nil
}

func (d *Dir) open() error {
	if err := makeDir(d.fs, d.path); err != nil {
		return err
	}
	lock, err := d.lock()
	if err != nil {
		return err
	}
	if err := d.ensureFormat(); err != nil {
		_ = lock.Close() // The refusal is the error to report.
		return err
	}
	d.unlock = sync.OnceValue(lock.Close)
	return nil
}

// LogPath returns the folder for Raft's log.
func (d *Dir) LogPath() string { return d.join(logName) }

// SnapshotPath returns the folder for snapshots.
func (d *Dir) SnapshotPath() string { return d.join(snapshotsName) }

// Close releases the lock.
func (d *Dir) Close() error { return d.unlock() }

func (d *Dir) join(name string) string { return d.fs.PathJoin(d.path, name) }

func (d *Dir) lock() (io.Closer, error) {
	lock, err := d.fs.Lock(d.join(lockName))
	if err == nil {
		return lock, nil
	}
	// EACCES can come from creating the file or from locking it. Only an error
	// from creating the file names a path.
	if _, creating := errors.AsType[*os.PathError](err); creating {
		return nil, notWritable(err)
	}
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return nil, errors.New("locked by another process; is rankd already running on it?")
	}
	return nil, fmt.Errorf("cannot be locked: %w", err)
}

// notWritable wraps the failure of a write. It returns nil if cause is nil.
func notWritable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("not writable: %w", cause)
}

// makeDir creates path and its missing parents, and syncs each into its parent.
func makeDir(fs vfs.FS, path string) error {
	info, err := fs.Stat(path)
	if err == nil {
		if !info.IsDir() {
			return fmt.Errorf("%s is a file, not a folder", path)
		}
		return nil
	}
	parent := fs.PathDir(path)
	if parent == path {
		return err
	}
	if err := makeDir(fs, parent); err != nil {
		return err
	}
	if err := fs.MkdirAll(path, 0o750); err != nil {
		return notWritable(err)
	}
	return fsync.Dir(fs, parent)
}
