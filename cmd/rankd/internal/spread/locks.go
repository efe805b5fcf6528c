package spread

import (
	"context"
	"sync"
)

// boardLocks keeps one node from running two changes of a board at once, which would only make each other start again.
type boardLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // each is closed when its lock is released
}

// lock takes the locks of all of the boards at once. It gives up when ctx ends.
func (l *boardLocks) lock(ctx context.Context, boards [][]byte) (unlock func(), isLocked bool) {
	for {
		unlock, busy := l.tryLock(boards)
		if busy == nil {
			return unlock, true
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, false
		}
	}
}

// tryLock returns either a function that unlocks, or a channel that is closed when another try is worthwhile.
func (l *boardLocks) tryLock(boards [][]byte) (unlock func(), busy <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, board := range boards {
		if released := l.held[string(board)]; released != nil {
			return nil, released
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	for _, board := range boards {
		l.held[string(board)] = released
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, board := range boards {
			delete(l.held, string(board))
		}
		close(released)
	}, nil
}
