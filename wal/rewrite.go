package wal

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// rewriteTables makes obsolete every table that holds a deleted entry. It copies the live entries of
// those tables to a new table, which takes their place in one atomic step. A manual compaction
// would not do, because Pebble moves a lone table to the next level without rewriting it.
func (s *Store) rewriteTables() error {
	if err := s.acquire(); err != nil {
		return err
	}
	defer s.release()
	defer s.failOnPanic()
	// Only a deletion can change an entry that has been copied.
	s.deleteMu.Lock()
	defer s.deleteMu.Unlock()

	// A crash may have left the copy behind, even as a second name of a live table.
	path := s.folder.join(rewriteName)
	if err := ignoreMissing(s.folder.fs.Remove(path)); err != nil {
		return err
	}
	tables, err := s.flushAndListTables()
	if err != nil {
		return err
	}
	end, err := s.exciseAfterLast(endOfDeletedEntries(tables))
	if err != nil {
		return err
	}
	if end > s.loadBounds().first {
		err = s.replaceTables(pebble.KeyRange{Start: entryKey(0), End: entryKey(end)}, path)
	}
	// Pebble removes a table that it has ingested, but it does not report a failure to do so.
	return errors.Join(err, ignoreMissing(s.folder.fs.Remove(path)), syncDir(s.folder.fs, s.folder.path))
}

// endOfDeletedEntries returns an index before which all tables with deleted entries end, or 0 if there
// are none. An excise leaves a virtual table, which is a view of part of a file. A tombstone
// leaves tables that overlap, unless the flush has dropped the entries that it covers.
func endOfDeletedEntries(tables []pebble.SSTableInfo) (end uint64) {
	start := func(table pebble.SSTableInfo) uint64 { return binary.BigEndian.Uint64(table.Smallest.UserKey) }
	slices.SortFunc(tables, func(a, b pebble.SSTableInfo) int { return cmp.Compare(start(a), start(b)) })
	var reached uint64
	for _, table := range tables {
		overlaps := start(table) < reached
		tableEnd := binary.BigEndian.Uint64(table.Largest.UserKey)
		if !table.Largest.IsExclusiveSentinel() {
			tableEnd++
		}
		reached = max(reached, tableEnd)
		if table.Virtual || overlaps {
			end = reached
		}
	}
	return end
}

// exciseAfterLast drops the keys between the last entry and end, and returns where the remaining keys
// end. Appends wait for this short step, so that they need not wait for the copying.
func (s *Store) exciseAfterLast(end uint64) (remainingEnd uint64, err error) {
	s.appendMu.Lock()
	defer s.appendMu.Unlock()
	var next uint64
	if b := s.loadBounds(); !b.empty() {
		next = b.last.Index + 1
	}
	if end <= next {
		return end, nil
	}
	return next, s.db.Excise(context.Background(), pebble.KeyRange{Start: entryKey(next), End: entryKey(end)})
}

func (s *Store) replaceTables(span pebble.KeyRange, path string) error {
	// The file is not Pebble's yet, so a failure to write it need not stop the process.
	file, err := s.folder.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	pebbleOpts := s.pebbleOptions()
	pebbleOpts.EnsureDefaults()
	table := sstable.NewWriter(objstorageprovider.NewFileWritable(file), pebbleOpts.MakeWriterOptions(0, s.db.TableFormat()))
	// Closing the table syncs and closes its file.
	if err := errors.Join(s.copyEntries(span, table), table.Close()); err != nil {
		return err
	}
	_, err = s.db.IngestAndExcise(context.Background(), []string{path}, nil, nil, span)
	return err
}

func (s *Store) copyEntries(span pebble.KeyRange, table *sstable.Writer) (err error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: span.Start, UpperBound: span.End})
	if err != nil {
		return err
	}
	// Close also returns the error that ended the scan early.
	defer func() { err = errors.Join(err, iter.Close()) }()
	for iter.First(); iter.Valid(); iter.Next() {
		value, err := iter.ValueAndErr()
		if err != nil {
			return err
		}
		if err := table.Set(iter.Key(), value); err != nil {
			return err
		}
	}
	return nil
}
