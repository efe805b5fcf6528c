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

// oneLineError puts an error's message on one line, because some of Pebble's messages span several.
type oneLineError struct{ cause error }

func (e oneLineError) Error() string { return strings.Join(strings.Fields(e.cause.Error()), " ") }
func (e oneLineError) Unwrap() error { return e.cause }

// fail passes err to Options.Fatal and never returns. Returning the error is not an option: Raft
// panics if a read or a change of term fails, and Pebble reports a failed sync as a success if its
// logger's Fatalf returns.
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
