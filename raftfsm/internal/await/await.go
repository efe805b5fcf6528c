// Package await has the waits of a node's goroutines. Each wait ends early when its
// context ends, so that none of them can hold up the node's shutdown.
package await

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// ErrStopping means that an operation was given up because the node is shutting down.
var ErrStopping = errors.New("the node is stopping")

// Future waits for the result of a future. Raft may never answer a future once it
// has stopped, so the wait also ends with ctx, and then returns ErrStopping.
func Future(ctx context.Context, future raft.Future) error {
	select {
	case err := <-Result(future):
		return err
	case <-ctx.Done():
		return ErrStopping
	}
}

// Result starts a goroutine that sends the result of a future on the returned channel.
func Result(future raft.Future) <-chan error {
	result := make(chan error, 1)
	go func() { result <- future.Error() }()
	return result
}

// Sleep waits for a duration. It returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// ProgressInterval is the time between two log lines about a slow step of the start.
const ProgressInterval = 2 * time.Second

// WithProgress runs work on another goroutine, and calls report at each ProgressInterval
// until the work is done or ctx ends.
func WithProgress(ctx context.Context, work func() error, report func()) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticks := time.Tick(ProgressInterval)
	for {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
			report()
		}
	}
}
