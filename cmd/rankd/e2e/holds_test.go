package e2e

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rankd/engine/handover"
)

// holdPoint is a place at which the proxies can stop a move. Each step that the source sends is a call of its
// own method, so a proxy sees it go by, and the servers need no hook for tests.
type holdPoint struct {
	step   handover.Kind
	answer bool // the target gets the step and logs it, and the answer is held
}

// hold stops one call, or its answer, until it is released. The held bytes are then delivered late.
type hold struct {
	holdPoint
	t        testing.TB
	reached  chan struct{}
	from, to string // the leaders of the source and the target, once reached is closed
	released chan struct{}
	release  func()
}

// holds has the holds that no call has reached yet.
type holds struct {
	mu      sync.Mutex
	waiting []*hold
}

// holdAt stops the next move that comes to a point. The servers' timeouts go on: a freeze ends in an abort after 2 s.
func (s *shards) holdAt(point holdPoint) *hold {
	h := &hold{holdPoint: point, t: s.t, reached: make(chan struct{}), released: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.released) })
	s.t.Cleanup(h.release)
	s.holds.mu.Lock()
	defer s.holds.mu.Unlock()
	s.holds.waiting = append(s.holds.waiting, h)
	return h
}

// await returns the names of the source's and the target's leader once the move has stopped.
func (h *hold) await() (source, target string) {
	h.t.Helper()
	select {
	case <-h.reached:
	case <-time.After(time.Minute):
		h.t.Fatalf("no move has come to %+v", h.holdPoint)
	}
	return h.from, h.to
}

func (h *hold) stop(from, to string) {
	h.from, h.to = from, to
	close(h.reached)
	<-h.released
}

// take returns the hold for a call whose head is in data, or nil.
func (l *holds) take(data []byte) *hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, h := range l.waiting {
		if bytes.Contains(data, []byte("&method=move."+h.step+"&")) {
			l.waiting = append(l.waiting[:i], l.waiting[i+1:]...)
			return h
		}
	}
	return nil
}

type writerFunc func(data []byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// watch wraps both ends of a proxied connection.
func (l *holds) watch(from, to string, node, caller io.Writer) (toNode, toCaller io.Writer) {
	var forAnswer atomic.Pointer[hold]
	toNode = writerFunc(func(data []byte) (int, error) {
		if h := l.take(data); h != nil && h.answer {
			forAnswer.Store(h)
		} else if h != nil {
			h.stop(from, to)
		}
		return node.Write(data)
	})
	toCaller = writerFunc(func(data []byte) (int, error) {
		if h := forAnswer.Swap(nil); h != nil {
			h.stop(from, to)
		}
		return caller.Write(data)
	})
	return toNode, toCaller
}
