package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/fsync"
)

const (
	// A new folder has the first format, so that every version can open the folder until its format is raised.
	firstFormat = 1
	// A folder's format is the feature level of its data.
	newestFormat = engine.NewestLevel

	formatName     = "FORMAT"
	newFormatName  = "FORMAT.new"
	formatLine     = "rankd data format %d\n"
	maxFormatBytes = 64
)

// RaiseFormat durably marks the folder, so that versions which cannot read this format
// refuse the folder. It never lowers the format, and is safe for concurrent use.
func (d *Dir) RaiseFormat(format int) error {
	d.formatMu.Lock()
	defer d.formatMu.Unlock()
	if format <= d.format {
		return nil
	}
	if format > newestFormat {
		return fmt.Errorf("data folder %s: this version cannot write format %d", d.path, format)
	}
	if err := d.writeFormat(format); err != nil {
		return fmt.Errorf("data folder %s: raise its format to %d: %w", d.path, format, err)
	}
	d.format = format
	return nil
}

// ensureFormat checks the FORMAT file, or writes it if the folder is unused.
func (d *Dir) ensureFormat() error {
	err := d.checkFormat()
	if errors.Is(err, os.ErrNotExist) {
		if err := d.checkUnused(); err != nil {
			return err
		}
		return notWritable(d.startCreation())
	}
	if err != nil {
		return err
	}
	if err := d.detectUnfinishedCreation(); err != nil {
		return err
	}
	return notWritable(d.probe())
}

// probe proves that the folder is still writable, and changes no file in it. The sync
// also makes durable any change that a killed process left visible but unsynced.
func (d *Dir) probe() error {
	if err := d.writeNewFormat(d.format); err != nil {
		return err
	}
	if err := d.fs.Remove(d.join(newFormatName)); err != nil {
		return err
	}
	return fsync.Dir(d.fs, d.path)
}

func (d *Dir) checkFormat() error {
	file, err := d.fs.Open(d.join(formatName))
	if err != nil {
		return err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFormatBytes))
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}

	var format int
	_, err = fmt.Sscanf(string(content), formatLine, &format)
	if err != nil || format < firstFormat || string(content) != fmt.Sprintf(formatLine, format) {
		return fmt.Errorf("the %s file is damaged: it reads %q", formatName, content)
	}
	if format > newestFormat {
		return fmt.Errorf("written by a newer rankd in format %d; this version reads formats up to %d", format, newestFormat)
	}
	d.format = format
	return nil
}

func (d *Dir) checkUnused() error {
	names, err := d.fs.List(d.path)
	if err != nil {
		return err
	}
	for _, name := range []string{logName, snapshotsName} {
		if slices.Contains(names, name) {
			return fmt.Errorf("the %s file is missing, though %s exists", formatName, d.join(name))
		}
	}
	return nil
}

func (d *Dir) writeNewFormat(format int) error {
	file, err := d.fs.Create(d.join(newFormatName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, format)
	return cmp.Or(err, file.Sync(), file.Close())
}

func (d *Dir) writeFormat(format int) error {
	if err := d.writeNewFormat(format); err != nil {
		return err
	}
	if err := d.fs.Rename(d.join(newFormatName), d.join(formatName)); err != nil {
		return err
	}
	return fsync.Dir(d.fs, d.path)
}
