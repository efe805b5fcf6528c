package wal

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// MakeWritable reopens a store for writing after Options.BeforeWrite made it start read-only. The
// first write does this too. Until then, the last entries that a killed process wrote can be read
// but may not be durable, so Raft must not start before this call.
func (s *Store) MakeWritable() error {
	if !s.readOnly.Load() {
		return nil
	}
	if s.failed.Load() {
		return errFailed
	}
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
	switch {
	case s.closed:
		return errClosed
	case !s.readOnly.Load():
		return nil
	}
	if s.opts.BeforeWrite != nil {
		if err := s.opts.BeforeWrite(); err != nil {
			return err
		}
	}
	if err := s.reopenForWriting(); err != nil {
		s.failed.Store(true) // No database is open now.
		return oneLineError{fmt.Errorf("log in %s: %w", s.folder.path, err)}
	}
	s.readOnly.Store(false)
	return nil
}

func (s *Store) reopenForWriting() (err error) {
	defer s.failOnPanic()
	if err := s.db.Close(); err != nil {
		return err
	}
	if s.db, err = pebble.Open(s.folder.entriesPath(), s.pebbleOptions()); err != nil {
		return err
	}
	s.batch = s.db.NewBatch(pebble.WithMaxRetainedSizeBytes(retainedBatchBytes))
	return nil
}
