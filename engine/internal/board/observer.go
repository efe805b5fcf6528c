package board

import (
	"slices"
	"sync"
)

// observer is told of each entry that a large board gains or loses. A change of score is both.
type observer interface {
	added(entry Entry)
	removed(entry Entry)
}

// observers lists the views and journals of a board. They come and go under a shared lock, so
// they need a mutex among themselves. A writer has exclusive access, and reads the list without it.
type observers struct {
	mu   sync.Mutex
	list []observer
}

func (o *observers) attach(one observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list = append(o.list, one)
}

func (o *observers) detach(one observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.Index(o.list, one); i >= 0 {
		o.list = slices.Delete(o.list, i, i+1)
	}
}

func (s *sharded) announceAdded(entry *Entry) {
	for _, o := range s.observers.list {
		o.added(*entry)
	}
}

func (s *sharded) announceRemoved(entry *Entry) {
	for _, o := range s.observers.list {
		o.removed(*entry)
	}
}

func (s *sharded) announceRangeRemoved(from, to int) {
	if len(s.observers.list) > 0 {
		s.walk(from, to, false, func(_ uint32, entry Entry) bool {
			s.announceRemoved(&entry)
			return true
		})
	}
}
