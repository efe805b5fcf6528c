package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rankd/engine/handover"
	"rankd/engine/part"
)

// holdPoint is a place at which the proxies can stop a move. Each step that the source sends is a call of its
// own method, so a proxy sees it go by, and the servers need no hook for tests.
type holdPoint struct {
	step   handover.Kind
	answer bool // the target gets the step and logs it, and the answer is held
}

// partCall stands for any message between groups that names a part of a spread board.
const partCall handover.Kind = "a call on a part"

// partMarker is what follows the hash tag in the name of every part.
var partMarker = func() []byte {
	key := (&part.Layout{Slots: []uint16{0}}).Key(nil, 0)
	return key[bytes.IndexByte(key, '}') : bytes.LastIndexByte(key, '}')+1]
}()

func (p holdPoint) String() string {
	if p.answer {
		return "the answer to " + string(p.step)
	}
	return string(p.step)
}

// hold stops one call, or its answer, until it is released. The held bytes are then delivered late.
type hold struct {
	holdPoint
	t        testing.TB
	skips    int // how many more calls may pass the point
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
func (s *shards) holdAt(point holdPoint) *hold { return s.holdAfter(point, 0) }

// holdAfter is like holdAt, but first lets some calls pass the point.
func (s *shards) holdAfter(point holdPoint, skips int) *hold {
	h := &hold{holdPoint: point, t: s.t, skips: skips, reached: make(chan struct{}), released: make(chan struct{})}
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
	eventually(h.t, fmt.Sprint("a move comes to ", h.holdPoint), h.isReached)
	return h.from, h.to
}

func (h *hold) stop(from, to string) {
	h.from, h.to = from, to
	close(h.reached)
	<-h.released
}

func (h *hold) isReached() bool {
	select {
	case <-h.reached:
		return true
	default:
		return false
	}
}

// moveUntil starts a move, and returns its ID once it has come to the hold. It starts the move again if a busy
// machine makes it fail before that.
func (n *node) moveUntil(h *hold, slots any, target string) (id string) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("a move comes to %v", h.holdPoint), func() bool {
		id = cmp.Or(n.startMove(slots, target), id) // A move has no ID once the target owns the slots.
		select {
		case <-h.reached:
		case <-time.After(500 * time.Millisecond):
		}
		return h.isReached()
	})
	return id
}

// take removes the hold for a point and returns it, or returns nil.
func (l *holds) take(point holdPoint) *hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, h := range l.waiting {
		if h.holdPoint == point && h.skips > 0 {
			h.skips--
		} else if h.holdPoint == point {
			l.waiting = slices.Delete(l.waiting, i, i+1)
			return h
		}
	}
	return nil
}

// withdraw removes a hold that no call has reached.
func (l *holds) withdraw(h *hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(other *hold) bool { return other == h })
}

// stepIn returns the step of a call whose head is in data.
func stepIn(data []byte) (step handover.Kind, found bool) {
	_, rest, found := bytes.Cut(data, []byte("&method=move."))
	name, _, _ := bytes.Cut(rest, []byte("&"))
	return handover.Kind(name), found
}

type writerFunc func(data []byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// watch wraps both ends of a proxied connection. A hold for an answer is taken only when the answer comes, since
// the caller may give up before.
func (l *holds) watch(from, to string, node, caller io.Writer) (toNode, toCaller io.Writer) {
	var unanswered atomic.Pointer[handover.Kind]
	pass := func(point holdPoint) {
		if h := l.take(point); h != nil {
			h.stop(from, to)
		}
	}
	toNode = writerFunc(func(data []byte) (int, error) {
		if step, found := stepIn(data); found {
			pass(holdPoint{step: step})
			unanswered.Store(&step)
		} else if bytes.Contains(data, partMarker) {
			pass(holdPoint{step: partCall})
			unanswered.CompareAndSwap(nil, new(partCall))
		}
		return node.Write(data)
	})
	toCaller = writerFunc(func(data []byte) (int, error) {
		if step := unanswered.Swap(nil); step != nil {
			pass(holdPoint{step: *step, answer: true})
		}
		return caller.Write(data)
	})
	return toNode, toCaller
}
