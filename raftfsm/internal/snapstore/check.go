package snapstore

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"
)

// CheckStatus describes what reading stored snapshots has shown since the start.
type CheckStatus struct {
	Checks   int // reads that reached the end or met damage
	Damaged  int // snapshots that were found damaged or missing
	LastGood time.Time
}

// CheckStatus returns the counts so far. It does no I/O.
func (s *Store) CheckStatus() CheckStatus {
	s.checksMu.Lock()
	defer s.checksMu.Unlock()
	return s.checks
}

// IsDamaged reports whether the newest snapshot is known to be damaged or missing. It does no I/O.
func (s *Store) IsDamaged() bool {
	damaged := s.damaged.Load()
	return damaged != nil && damaged == s.latest.Load()
}

// Check reads the newest snapshot, if there is one, from the disk. It calls proceed
// after each piece, and ends early if that returns false or the snapshot is replaced.
func (s *Store) Check(proceed func(readBytes int) bool) error {
	reader, err := s.newReader()
	if errors.Is(err, errNoSnapshot) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // The file was only read.
	dropCachedPages(reader.file)
	piece := make([]byte, bufferBytes)
	// Going on with a replaced file would keep its space from being freed.
	for s.latest.Load() == reader.stored {
		n, err := reader.Read(piece)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || !proceed(n) {
			return err
		}
	}
	return nil
}

// noteCheck records the outcome of reading a stored snapshot, and reports the
// first failure of the newest snapshot.
func (s *Store) noteCheck(stored *header, err error) {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		return // A lack of resources says nothing about the file.
	}
	s.checksMu.Lock()
	s.checks.Checks++
	if err == nil {
		s.checks.LastGood = time.Now()
	}
	isNewDamage := err != nil && stored == s.latest.Load() && s.damaged.Swap(stored) != stored
	if isNewDamage {
		s.checks.Damaged++
	}
	s.checksMu.Unlock()
	if isNewDamage {
		s.opts.OnDamage(s.path(stored.meta.ID), err)
	}
}

// asDamage marks a checker's error as damage. It leaves nil and errors.ErrUnsupported as they are.
func asDamage(err error) error {
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}
