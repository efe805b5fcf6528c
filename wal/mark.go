package wal

import (
	"sync"
	"time"
)

// markInterval is how far the mark trails the log, which spares each append a
// second sync. After a crash, damage to entries this recent can pass for a
// torn tail.
const markInterval = 200 * time.Millisecond

// startMarking advances the mark in the background until stop is called.
func (s *Store) startMarking() (stop func()) {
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
	// Read under stateMu: bounds from before a cut must not undo lowerMark.
	b := s.loadBounds()
	if s.readOnly.Load() || b.empty() || b.last == s.state.Mark {
		return nil
	}
	return s.saveState(state{Mark: b.last, Values: s.state.Values})
}

// lowerMark moves the mark back to index. It stops at 1, so that Open notices
// the loss of a snapshot that replaced the whole log. Raft removes entry 1 for
// no other reason: it has term 1 on every server, so it never conflicts.
func (s *Store) lowerMark(index uint64) error {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	return s.saveState(state{Mark: position{Index: max(index, 1)}, Values: s.state.Values})
}
