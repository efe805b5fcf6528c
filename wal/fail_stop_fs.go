package wal

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// Pebble identifies its current manifest with an empty file whose name has this prefix.
	markerPrefix = "marker."

	logSuffix = ".log"

	// A log file larger than this is not reused. An ordinary one is about the size of a memtable.
	maxReusedLogBytes = 2 * memTableBytes
)

// failStopFS is the file system that Pebble uses. When a write fails, it calls fatal before Pebble
// sees the error. Pebble would otherwise panic, often on one of its own goroutines, or with a lock
// in a state that makes recovery from the panic impossible.
type failStopFS struct {
	vfs.FS
	fatal func(error)
	reuse *logReuse
}

// logReuse says whether Pebble may write a new log over an old log file.
type logReuse struct {
	mu        sync.Mutex // held while a file is being reused
	suspended bool
}

func (r *logReuse) setSuspended(suspended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.suspended = suspended
}

func (f failStopFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble creates a manifest, creates its marker and removes the old marker, and syncs the
	// folder only once for all three. If the disk kept only some of these changes, an intact log
	// could no longer be opened. The extra syncs here make the changes durable in order.
	isMarker := strings.HasPrefix(f.PathBase(path), markerPrefix)
	if isMarker {
		f.check("create", path, syncDir(f.FS, f.PathDir(path)))
	}
	file, err := f.FS.Create(path, category)
	f.check("create", path, err)
	if isMarker {
		f.check("create", path, syncDir(f.FS, f.PathDir(path)))
	}
	return failStopFile{File: file, fs: f, path: path}, nil
}

func (f failStopFS) ReuseForWrite(oldPath, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f.reuse.mu.Lock()
	defer f.reuse.mu.Unlock()
	info, err := f.Stat(oldPath)
	// Pebble does not know which of its old log files Purge has removed.
	isPurged := errors.Is(err, os.ErrNotExist)
	// Reuse never shrinks a file, so the space of one huge entry would never be freed.
	isHuge := err == nil && info.Size() > maxReusedLogBytes
	if f.reuse.suspended || isPurged || isHuge {
		f.check("remove", oldPath, ignoreMissing(f.Remove(oldPath)))
		return f.Create(path, category)
	}
	file, err := f.FS.ReuseForWrite(oldPath, path, category)
	f.check("reuse", oldPath, err)
	return failStopFile{File: file, fs: f, path: path}, nil
}

// Remove syncs the removal of each table. A file system that discards freed blocks would otherwise
// gather a long log's tables into one commit, and hold up the appends until it had discarded them all.
func (f failStopFS) Remove(path string) error {
	err := f.FS.Remove(path)
	if err == nil && strings.HasSuffix(path, tableSuffix) {
		f.check("remove", path, syncDir(f.FS, f.PathDir(path)))
	}
	return err
}

func (f failStopFS) OpenDir(path string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(path)
	if err != nil {
		return nil, err
	}
	return failStopFile{File: dir, fs: f, path: path}, nil
}

func (f failStopFS) Unwrap() vfs.FS { return f.FS }

func (f failStopFS) check(action, path string, err error) {
	if err != nil {
		f.fatal(fmt.Errorf("%s %s: %w", action, f.PathBase(path), err))
	}
}

type failStopFile struct {
	vfs.File
	fs   failStopFS
	path string
}

func (f failStopFile) Write(data []byte) (int, error) {
	written, err := f.File.Write(data)
	return written, f.check("write", err)
}

func (f failStopFile) SyncTo(length int64) (fullSync bool, err error) {
	fullSync, err = f.File.SyncTo(length)
	return fullSync, f.check("sync", err)
}

func (f failStopFile) Sync() error     { return f.check("sync", f.File.Sync()) }
func (f failStopFile) SyncData() error { return f.check("sync", f.File.SyncData()) }
func (f failStopFile) Close() error    { return f.check("close", f.File.Close()) }

func (f failStopFile) check(action string, err error) error {
	f.fs.check(action, f.path, err)
	return err
}
