package wal

import (
	"sync"
	"time"
)

// markInterval is how long the high-water mark may lag behind the log. Updating the mark
// periodically saves each append a second sync. The cost is that, after a crash, damage to entries
// this recent can be mistaken for a torn tail.
const markInterval = 200 * time.Millisecond

// startMarking advances the mark in the background until stop is called.
func (s *Store) startMarkUpdates() (stop func()) {
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(markInterval)
		defer ticker.Stop()
		for !s.failed.Load() {
			select {
			case <-stopping:
				return
			case <-ticker.C:
				if err := s.advanceMark(); err != nil {
					s.fail(err)
				}
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopping)
		running.Wait()
	})
}

// advanceMark moves the mark to the last entry, unless it is there already.
func (s *Store) advanceMark() error {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	// The bounds must be read under stateMu. Otherwise bounds from before a truncation could undo
	// the work of lowerMark.
	b := s.loadBounds()
	if s.readOnly.Load() || b.empty() || b.last == s.state.Mark {
		return nil
	}
	return s.saveState(state{Mark: b.last, Values: s.state.Values})
}

// lowerMark moves the mark back to index, but never below 1. A mark of 1 lets Open notice the loss
// of a snapshot that replaced the whole log. Raft removes entry 1 for no other reason: that entry
// has term 1 on every server, so it never conflicts.
func (s *Store) lowerMark(index uint64) error {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	return s.saveState(state{Mark: position{Index: max(index, 1)}, Values: s.state.Values})
}
