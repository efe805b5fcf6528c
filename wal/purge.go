package wal

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// Purge removes from the store's files every entry that was deleted before the call. DeleteRange
// only hides entries: their bytes stay in the log files that Pebble keeps for reuse, and in each
// table that still holds a live entry. Appends and reads go on meanwhile.
//
// After an error the log is intact, and a later Purge finishes the work.
func (s *Store) Purge() error {
	if err := s.MakeWritable(); err != nil {
		return err
	}
	s.purgeMu.Lock()
	defer s.purgeMu.Unlock()
	err := s.rewriteTables()
	if err == nil {
		err = s.removeObsoleteFiles()
	}
	if err != nil {
		return oneLineError{fmt.Errorf("purge %s: %w", s.folder.path, err)}
	}
	return nil
}

// removeObsoleteFiles removes the log files and tables that Pebble no longer needs. Pebble itself
// would keep some, remove the others at a time of its choice, and not try again after a failure.
func (s *Store) removeObsoleteFiles() error {
	// A reused file gets a new name and keeps its old bytes, so it would escape the listing.
	s.logReuse.setSuspended(true)
	defer s.logReuse.setSuspended(false)
	obsolete, err := s.listObsoleteFiles()
	if err != nil {
		return err
	}
	s.awaitRunningCalls() // A read that began before a table became obsolete may have yet to open it.
	for _, name := range obsolete {
		if err := s.removeObsoleteFile(name); err != nil {
			return err
		}
	}
	return syncDir(s.folder.fs, s.folder.entriesPath())
}

func (s *Store) listObsoleteFiles() ([]string, error) {
	if err := s.acquire(); err != nil {
		return nil, err
	}
	defer s.release()
	defer s.failOnPanic()
	names, err := s.folder.fs.List(s.folder.entriesPath())
	if err != nil {
		return nil, err
	}
	// After the flush every listed log file is obsolete, and every listed table is either live or obsolete.
	tables, err := s.flushAndListTables()
	if err != nil {
		return nil, err
	}
	live := make(map[string]bool, len(tables))
	for _, table := range tables {
		live[table.BackingSSTNum.String()+tableSuffix] = true
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return live[name] || !strings.HasSuffix(name, tableSuffix) && !strings.HasSuffix(name, logSuffix)
	}), nil
}

// flushAndListTables returns the tables of all levels, once they hold every earlier change.
func (s *Store) flushAndListTables() ([]pebble.SSTableInfo, error) {
	if err := s.db.Flush(); err != nil {
		return nil, err
	}
	levels, err := s.db.SSTables()
	return slices.Concat(levels...), err
}

// awaitRunningCalls returns once every call that was using the database has ended.
func (s *Store) awaitRunningCalls() {
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
}

// removeObsoleteFile fails once the store is closed, because another process may then own the folder.
func (s *Store) removeObsoleteFile(name string) error {
	if err := s.acquire(); err != nil {
		return err
	}
	defer s.release()
	fs := failStopFS{FS: s.folder.fs, fatal: s.fail}
	return ignoreMissing(fs.Remove(fs.PathJoin(s.folder.entriesPath(), name)))
}

func ignoreMissing(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
