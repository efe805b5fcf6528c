package wal

import (
	"errors"
	"fmt"
	"strings"
)

// ErrDamaged means that stored data is missing or has been altered.
var ErrDamaged = errors.New("the log is damaged")

var (
	errClosed = errors.New("the log is closed")
	errFailed = errors.New("the log is unusable after a storage failure")
)

func damaged(reason string) error {
	return fmt.Errorf("%w: %s", ErrDamaged, reason)
}

// oneLineError flattens a message: some of Pebble's span several lines.
type oneLineError struct{ cause error }

func (e oneLineError) Error() string { return strings.Join(strings.Fields(e.cause.Error()), " ") }
func (e oneLineError) Unwrap() error { return e.cause }

// fail hands err to Options.Fatal and never returns. Returning the error would
// not do: Raft panics on a failed read or a failed change of term, and Pebble
// reports a failed sync as a success if its logger comes back.
func (s *Store) fail(err error) {
	s.failed.Store(true)
	s.opts.Fatal(oneLineError{fmt.Errorf("log in %s: %w", s.folder.path, err)})
	panic("wal: Options.Fatal returned")
}

// failOnPanic is deferred around calls into Pebble, which panics on some
// malformed files and on a batch of 4 GiB.
func (s *Store) failOnPanic() {
	if s.failed.Load() {
		return // Options.Fatal itself may be unwinding the stack.
	}
	if cause := recover(); cause != nil {
		s.fail(fmt.Errorf("%v", cause))
	}
}
