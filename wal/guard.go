package wal

import (
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// Pebble names its current manifest with an empty file that starts like this.
	markerPrefix = "marker."

	// An ordinary log file is about the size of a memtable.
	maxReusedLogBytes = 2 * memTableBytes
)

// guardedFS is the disk as Pebble sees it. A failed write ends in fatal before
// Pebble learns of it, because Pebble would panic, often on a goroutine of its
// own or with a lock in a state that no recover survives.
type guardedFS struct {
	vfs.FS
	fatal func(error)
}

func (g guardedFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble creates a manifest, creates its marker and removes the old marker
	// under one sync of the folder. A disk that kept only some of the three
	// would leave a sound log that cannot be opened.
	isMarker := strings.HasPrefix(g.PathBase(path), markerPrefix)
	if isMarker {
		g.check("create", path, syncDir(g.FS, g.PathDir(path)))
	}
	file, err := g.FS.Create(path, category)
	g.check("create", path, err)
	if isMarker {
		g.check("create", path, syncDir(g.FS, g.PathDir(path)))
	}
	return guardedFile{File: file, fs: g, path: path}, nil
}

func (g guardedFS) ReuseForWrite(oldPath, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Reuse never shrinks a file, so one huge entry would hold its space for good.
	if info, err := g.Stat(oldPath); err == nil && info.Size() > maxReusedLogBytes {
		g.check("remove", oldPath, g.Remove(oldPath))
		return g.Create(path, category)
	}
	file, err := g.FS.ReuseForWrite(oldPath, path, category)
	g.check("reuse", oldPath, err)
	return guardedFile{File: file, fs: g, path: path}, nil
}

func (g guardedFS) OpenDir(path string) (vfs.File, error) {
	dir, err := g.FS.OpenDir(path)
	if err != nil {
		return nil, err
	}
	return guardedFile{File: dir, fs: g, path: path}, nil
}

func (g guardedFS) Unwrap() vfs.FS { return g.FS }

func (g guardedFS) check(action, path string, err error) {
	if err != nil {
		g.fatal(fmt.Errorf("%s %s: %w", action, g.PathBase(path), err))
	}
}

type guardedFile struct {
	vfs.File
	fs   guardedFS
	path string
}

func (f guardedFile) Write(data []byte) (int, error) {
	written, err := f.File.Write(data)
	return written, f.check("write", err)
}

func (f guardedFile) SyncTo(length int64) (fullSync bool, err error) {
	fullSync, err = f.File.SyncTo(length)
	return fullSync, f.check("sync", err)
}

func (f guardedFile) Sync() error     { return f.check("sync", f.File.Sync()) }
func (f guardedFile) SyncData() error { return f.check("sync", f.File.SyncData()) }
func (f guardedFile) Close() error    { return f.check("close", f.File.Close()) }

func (f guardedFile) check(action string, err error) error {
	f.fs.check(action, f.path, err)
	return err
}
