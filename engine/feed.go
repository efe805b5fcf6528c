package engine

import (
	"sync"
	"time"

	"rankd/engine/internal/command"
)

// ChangesWait is a call of LB.CHANGES with BLOCK. The engine never waits, so the server calls Poll
// until the call is ready or its time is up, and then runs it like any other read.
type ChangesWait struct {
	engine *Engine
	call   *Call
	query  command.ChangesQuery
}

// WaitForChanges takes a call of LB.CHANGES, whose arguments must stay valid. It returns nil if the call is to run at
// once. A timeout of 0 is none.
func (e *Engine) WaitForChanges(call *Call) (w *ChangesWait, timeout time.Duration) {
	query, err := command.ParseChanges(call.Args)
	if err != nil || !query.Blocks {
		return nil, 0
	}
	return &ChangesWait{e, call, query}, query.Timeout
}

// Poll reports whether the call has an event or an error to answer with. If not, the feed's next change calls wake,
// which must not block. Poll fixes the cursor $, and moves the call's cursor past the events that it does not match.
func (w *ChangesWait) Poll(wake func()) (isReady bool) {
	for isAtEnd := false; !isReady && !isAtEnd; {
		isReady, isAtEnd = w.step(wake)
	}
	w.call.Args[1] = w.query.Cursor
	return isReady
}

func (w *ChangesWait) step(wake func()) (isReady, isAtEnd bool) {
	e := w.engine
	e.stepLock.Lock()
	defer e.stepLock.Unlock()
	if e.Slots() != nil { // Sharding has come on, and the server must ask every group from now on.
		return true, false
	}
	if !e.restoring {
		isReady, isAtEnd = w.query.Skip(e.space)
	}
	if !isReady && (isAtEnd || e.restoring) {
		e.feedWaits.add(w, wake)
		return false, true
	}
	return isReady, false
}

// Cancel makes sure that the wake function of the last Poll is not called any more.
func (w *ChangesWait) Cancel() {
	waits := &w.engine.feedWaits
	waits.mu.Lock()
	defer waits.mu.Unlock()
	delete(waits.wakes, w)
}

// feedWaits holds the calls that have reached the end of the feed.
type feedWaits struct {
	latest int // the feed's latest version; the engine's lock guards it

	mu    sync.Mutex
	wakes map[*ChangesWait]func()
}

func (f *feedWaits) add(w *ChangesWait, wake func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.wakes == nil {
		f.wakes = map[*ChangesWait]func(){}
	}
	f.wakes[w] = wake
}

func (f *feedWaits) wakeAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, wake := range f.wakes {
		wake()
	}
	clear(f.wakes)
}
