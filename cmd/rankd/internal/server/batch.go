package server

import (
	"errors"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
)

const (
	// callBytes is the memory of one call in a list that grows by appending.
	callBytes = 64
	// argBytes is the slice header of one argument.
	argBytes = 24
	// maxSpareCalls bounds the list of calls that a client keeps for reuse.
	maxSpareCalls = 16 << 10
	// replyMemoryTimeout is how long a read waits for the memory that other clients hold.
	replyMemoryTimeout = 5 * time.Second
)

// batch collects a client's calls for the node, so that a pipeline takes one lock or one sync.
type batch struct {
	request   router.Request // holds the calls that have not been answered
	out       *output
	charge    budget.Charge
	sizeBytes int

	flushing bool          // the node must answer every call before dispatch goes on
	allCalls []engine.Call // during a flush, includes the calls that have been answered
	retry    retry
}

// retry is the state of a lone read whose reply may find the budget in use. Such a read cannot
// wait at the point where it is refused, because the engine is locked there. So its reply is
// discarded, and it runs again once the memory has been reserved.
type retry struct {
	allowed    bool
	replyStart int           // where the reply starts in the output buffer
	deadline   time.Time     // is zero until the first refusal
	turn       chan struct{} // is memoryBudget.retryTurn while this read holds its token
}

func (b *batch) add(call engine.Call) {
	b.request.Calls = append(b.request.Calls, call)
	b.sizeBytes += callBytes
}

// mayGrow reports whether the budget can spare the memory for more calls.
func (b *batch) mayGrow() bool {
	return b.sizeBytes <= max(b.charge.Bytes(), idleBytes) || b.charge.GrowIfSpare(2*b.sizeBytes)
}

func (b *batch) prepareRun(hasBudget bool) {
	if b.allCalls == nil {
		b.allCalls = b.request.Calls
	}
	b.out.quota.deferredBytes = 0
	if b.retry.deadline.IsZero() {
		b.retry.allowed, b.retry.replyStart = hasBudget && isLoneRead(b.request.Calls), len(b.out.Buffer)
	}
}

func isLoneRead(calls []engine.Call) bool {
	return len(calls) == 1 && calls[0].Command.Flags&(engine.ReadOnly|engine.NoScript|engine.Write) == engine.ReadOnly
}

func (b *batch) needsRetry() bool { return b.retry.allowed && b.out.quota.deferredBytes > 0 }

// discardReply frees the buffer of a reply that was refused, and keeps the replies before it.
func (b *batch) discardReply() {
	b.out.Buffer = append([]byte(nil), b.out.Buffer[:b.retry.replyStart]...)
	b.out.quota.Set(cap(b.out.Buffer))
}

// awaitReplyMemory reserves memory for the reply that was refused. If it cannot, the next run is the last.
func (b *batch) awaitReplyMemory(s *Server) {
	r, quota := &b.retry, &b.out.quota
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(replyMemoryTimeout)
		// Replies that grow side by side could all fail again, so they take turns.
		select {
		case s.memory.retryTurn <- struct{}{}:
			r.turn = s.memory.retryTurn
		case <-time.After(replyMemoryTimeout):
		}
	}
	err := quota.Await(2*quota.deferredBytes, r.deadline)
	if errors.Is(err, budget.ErrTooLarge) {
		err = quota.Await(quota.deferredBytes, r.deadline)
	}
	r.allowed = err == nil && time.Now().Before(r.deadline) && !s.isClosed()
}

func (b *batch) endRun(answered int) {
	if b.retry.turn != nil {
		<-b.retry.turn
	}
	b.retry = retry{}
	b.request.Calls = b.request.Calls[answered:]
}

func (b *batch) endFlush() {
	calls := b.allCalls
	if calls == nil {
		calls = b.request.Calls
	}
	clear(calls) // The arguments would keep a large input buffer alive.
	b.request.Calls, b.allCalls, b.sizeBytes, b.flushing = calls[:0], nil, 0, false
	if cap(calls) > maxSpareCalls {
		b.request.Calls = nil
	}
}

// spareBytes is the memory of the list, which is kept for reuse while the batch is empty.
func (b *batch) spareBytes() int { return cap(b.request.Calls) * callBytes }

func (b *batch) free() {
	b.request.Calls = nil
	b.charge.Set(0)
}
