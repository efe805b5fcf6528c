package raftfsm

import (
	"cmp"
	"sync/atomic"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
)

// waitReason says what a pending request waits for, and so how it continues.
type waitReason uint8

const (
	notWaiting waitReason = iota
	// A write waits until its entry has been applied or has failed.
	awaitingCommit
	// A linearizable read waits until this node has reached a read point.
	awaitingReadPoint
	// A read with a MaxLag waits for a catch-up if this node may lag by more.
	awaitingFreshData
	// Keys expire and catch up only through the log. A read that has met a key that is behind
	// therefore waits for an entry, and then until this node has applied the entry.
	awaitingTimeEntry
	awaitingTimeApplied
)

// submitter sends each request down the read path or the write path. It keeps the progress of a
// request in the request itself, so a wait needs no goroutine. It is safe for concurrent use.
//
// A method that returns Pending has passed the request to another goroutine, and
// nothing may touch the request between that moment and resume.
type submitter struct {
	engine       *engine.Engine
	clock        *clock.Clock
	queue        *writeQueue
	barrier      *readBarrier
	precomputer  *precomputer
	membership   *cluster.Membership
	serving      *atomic.Bool
	logsMessages bool // PUBLISH goes through the log, so that it reaches the other nodes
}

func (s *submitter) checkServing() error {
	if !s.serving.Load() {
		return ErrLoading
	}
	return nil
}

// submit implements Node.Submit. If ready is nil, the caller waits on the request's completion instead.
func (s *submitter) submit(request *Request, ready func()) (answered int, state State) {
	request.done.callback = ready
	request.allCalls = request.Calls
	if !s.serving.Load() {
		return decline(request, engine.Loading)
	}
	// A client sends a whole pipeline again if it starts with such an error, so the rest must not run.
	if request.Declined != "" {
		return decline(request, request.Declined)
	}
	if ready != nil && request.Copies() {
		return giveUp(request)
	}
	request.LogsMessages = s.logsMessages
	span := s.engine.NextSpan(&request.Request)
	if span.From > 0 {
		request.Calls = request.Calls[:span.From]
		return s.startRead(request)
	}
	if span.MayBeLong {
		ok := s.isolateLongWrite(request, &span)
		if !ok {
			return giveUp(request)
		}
	}
	request.cutTo(span)
	request.readTime = 0
	request.awaiting = awaitingCommit
	s.queue.addQuietly(request)
	if ready == nil {
		s.queue.flush()
	}
	return 0, Pending
}

func (s *submitter) resume(request *Request) (answered int, state State) {
	reason, result := request.awaiting, request.waited
	request.awaiting, request.waited = notWaiting, waitResult{}
	switch {
	case reason == notWaiting:
		panic("raftfsm: Resume was called for a request that is not pending")
	case reason == awaitingCommit:
		s.endLongWrite(request)
		return finish(request, len(request.Calls))
	case !s.serving.Load(): // Close may have emptied the engine since the wait ended.
		result.err = cmp.Or(result.err, await.ErrStopping)
	}
	switch {
	case result.err != nil && reason == awaitingFreshData:
		return decline(request, errStale+result.err.Error())
	case result.err != nil:
		request.readTime = 0
		return decline(request, errNotRead+result.err.Error())
	case reason == awaitingReadPoint:
		request.readTime = result.point.Time
		return s.readAt(request, request.readTime)
	case reason == awaitingTimeEntry && !s.membership.IsSoleVoter():
		return s.awaitCatchUp(request, awaitingTimeApplied)
	}
	// Either the request accepts stale data, or the log time is now later than the request's
	// arrival. In the second case it does not matter that the clock has moved on again.
	return s.readAt(request, 0)
}

func (s *submitter) startRead(request *Request) (answered int, state State) {
	switch {
	case !request.Reads(): // Calls such as PING look at no data, and need no barrier.
	case s.barrier.isCurrent():
		request.readTime = s.clock.Now()
	case request.MaxLag > 0:
		isFresh := s.barrier.checkLag(request.MaxLag)
		if !isFresh {
			return s.awaitCatchUp(request, awaitingFreshData)
		}
		return s.readAt(request, 0)
	case request.readTime == 0:
		return s.awaitCatchUp(request, awaitingReadPoint)
	}
	return s.readAt(request, request.readTime)
}

// readAt takes a time of 0 for the log time.
func (s *submitter) readAt(request *Request, now int) (answered int, state State) {
	answered, ok := s.read(request, now)
	if !ok {
		return giveUp(request)
	}
	if answered == 0 { // The first call has met a key that is behind.
		return s.awaitTimeEntry(request)
	}
	return finish(request, answered)
}

// read returns false if the read would block a caller of Submit.
func (s *submitter) read(request *Request, now int) (answered int, ok bool) {
	if request.done.callback != nil {
		return s.engine.TryRead(&request.Request, now)
	}
	return s.engine.Read(&request.Request, now), true
}

func (s *submitter) awaitCatchUp(request *Request, reason waitReason) (answered int, state State) {
	request.awaiting = reason
	s.barrier.startCatchUp(&request.waited, &request.done)
	return 0, Pending
}

func (s *submitter) awaitTimeEntry(request *Request) (answered int, state State) {
	request.awaiting = awaitingTimeEntry
	request.done.arm()
	timeEntry := &Request{Request: s.engine.CatchUpFor(&request.Request)}
	timeEntry.done.callback = func() {
		request.waited.err = emptyRequestError(timeEntry)
		request.done.signal()
	}
	s.queue.add(timeEntry)
	return 0, Pending
}

func decline(request *Request, message string) (answered int, state State) {
	request.Decline(message)
	return finish(request, len(request.Calls))
}

// giveUp leaves the request to Run. The request keeps its read time, so Run needs no second barrier.
func giveUp(request *Request) (answered int, state State) {
	finish(request, 0)
	return 0, WouldBlock
}

// finish gives a request all of its calls back, after the first n have been answered.
func finish(request *Request, n int) (answered int, state State) {
	request.Calls = request.allCalls
	request.allCalls = nil
	if n == len(request.Calls) { // The next calls will arrive after the barrier, and cannot share it.
		request.readTime = 0
	}
	return n, Done
}
