package datadir

import (
	"errors"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/raftfsm/internal/fsync"
)

// creatingName is an empty file that exists from before the FORMAT file is first
// written until the log has been created. The mark is on an unfinished folder rather
// than on a finished folder, because the first release marked neither.
const creatingName = "CREATING"

// IsNew reports whether the log has yet to be created. In a folder that is not new, a missing log means lost data.
func (d *Dir) IsNew() bool { return d.isNew }

// IsUnused reports whether a folder is missing or has never held a log. It changes nothing, and
// leaves it to Open to report a folder that is damaged or cannot be read.
func IsUnused(fs vfs.FS, path string) bool {
	names, err := fs.List(path)
	if err != nil {
		return errors.Is(err, os.ErrNotExist)
	}
	has := func(name string) bool { return slices.Contains(names, name) }
	return has(creatingName) || !has(formatName) && !has(logName) && !has(snapshotsName)
}

// FinishCreation durably records that the log exists. It must be called before
// anything is stored in the log.
func (d *Dir) FinishCreation() error {
	if !d.isNew {
		return nil
	}
	if err := d.fs.Remove(d.join(creatingName)); err != nil {
		return err
	}
	d.isNew = false
	return fsync.Dir(d.fs, d.path)
}

func (d *Dir) startCreation() error {
	file, err := d.fs.Create(d.join(creatingName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if err := fsync.Dir(d.fs, d.path); err != nil {
		return err
	}
	d.isNew = true
	return d.writeFormat(firstFormat)
}

func (d *Dir) detectUnfinishedCreation() error {
	_, err := d.fs.Stat(d.join(creatingName))
	d.isNew = err == nil
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
