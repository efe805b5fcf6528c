package wal

import (
	"errors"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	stateName      = "state"
	newStateName   = "state.new"
	entriesName    = "entries" // Pebble's folder
	newEntriesName = "entries.new"
	rewriteName    = "table.new" // a table that Purge is writing
)

// folder is the directory that holds the store's files.
type folder struct {
	fs   vfs.FS
	path string
}

func (f folder) join(name string) string { return f.fs.PathJoin(f.path, name) }
func (f folder) entriesPath() string     { return f.join(entriesName) }

// prepare makes sure that both the state file and Pebble's folder exist.
//
// A new store is created in three steps: Pebble's folder is made under a temporary name, the state
// file is written, and the folder is renamed. With this order, a crash during creation never looks
// as if the file or the folder had been lost.
func (f folder) prepare(pebbleOpts *pebble.Options, opts Options) error {
	names, err := f.fs.List(f.path)
	if err == nil {
		// A killed process may have left changes that are visible but not durable.
		err = f.syncWithParent()
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	hasState, hasEntries := slices.Contains(names, stateName), slices.Contains(names, entriesName)
	switch {
	case hasState && hasEntries:
		return nil
	case hasEntries:
		return damaged("the " + stateName + " file is missing")
	case hasState && slices.Contains(names, newEntriesName):
		return f.rename(newEntriesName, entriesName)
	case hasState:
		return damaged("the " + entriesName + " folder is missing")
	case opts.SnapshotIndex > 0:
		return damaged("there is a snapshot, but the log that follows it is missing")
	case opts.MustExist:
		return damaged("it is missing, though the data folder has been used; restore a backup, or delete the whole data folder to start empty")
	default:
		return f.create(pebbleOpts)
	}
}

// create makes a new store, and closes Pebble again before any entry is written. It must do so
// because the first log file of a new database has an old format, in which damage is harder to tell
// from a torn tail.
func (f folder) create(pebbleOpts *pebble.Options) error {
	if err := f.fs.MkdirAll(f.path, 0o750); err != nil {
		return err
	}
	if err := f.syncWithParent(); err != nil {
		return err
	}
	if err := f.fs.RemoveAll(f.join(newEntriesName)); err != nil {
		return err
	}
	db, err := pebble.Open(f.join(newEntriesName), pebbleOpts)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Close(), syncDir(f.fs, f.path)); err != nil {
		return err
	}
	if err := f.writeState(state{}); err != nil {
		return err
	}
	return f.rename(newEntriesName, entriesName)
}

func (f folder) rename(oldName, newName string) error {
	if err := f.fs.Rename(f.join(oldName), f.join(newName)); err != nil {
		return err
	}
	return syncDir(f.fs, f.path)
}

func (f folder) syncWithParent() error {
	return errors.Join(syncDir(f.fs, f.fs.PathDir(f.path)), syncDir(f.fs, f.path))
}

func syncDir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
