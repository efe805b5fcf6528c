package engine

import (
	"runtime"
	"sync"
)

// Stream lets a long reply leave in pieces, so that it is never in memory as a whole.
type Stream interface {
	// Viewed is called with the engine locked, at the moment whose data a long read returns.
	// Caller.Ran follows only when the read is over, and the data may have changed by then.
	Viewed(call *Call)
	// Send takes what is in the request's output, which ends in the middle of a reply. If mayWait
	// is set, it may block until the client has read most of it. It returns false if the client is gone.
	Send(mayWait bool) bool
	// End follows the last Send of a reply. If the reply is not whole, the client must be disconnected.
	End(isWhole bool)
}

const (
	// streamedPieceBytes is the output that a long read gathers before it sends any.
	streamedPieceBytes = 64 << 10
	// A read stops waiting for its client once its view keeps this much memory in use. The rest
	// of the reply then goes to the client's queue, whose memory is counted and bounded.
	maxRetainedBytes = 32 << 20
)

// yieldingLock is the shared lock as long work takes it for each step.
type yieldingLock struct{ mu *sync.RWMutex }

func (l yieldingLock) Lock() { l.mu.RLock() }

// Unlock also yields the processor. Otherwise long work would keep it for a whole time slice of
// the scheduler, and a write passes through several goroutines that could each wait that long.
func (l yieldingLock) Unlock() {
	l.mu.RUnlock()
	runtime.Gosched()
}

// longRead is what the running call has done beyond an ordinary read.
type longRead struct {
	call               *Call // the request's call that is running
	unlocked, streamed bool
}

func (r commandRuntime) MayUnlock() bool {
	return r.x != r.x.engine.writer && r.x.depth == 1 && !r.x.request.stopsAtOverflow
}

func (r commandRuntime) StepLock() sync.Locker { return r.x.engine.stepLock }

func (r commandRuntime) Unlocked(work func()) {
	x := r.x
	if stream := x.request.Stream; stream != nil {
		stream.Viewed(x.long.call)
	}
	x.long.unlocked = true
	x.engine.mu.RUnlock()
	defer x.engine.mu.RLock()
	work()
	if x.long.streamed {
		x.endStream()
	}
}

func (r commandRuntime) SendOutput(retainedBytes int) bool {
	x := r.x
	if len(x.ctx.Out.Buffer) < streamedPieceBytes || !x.request.mayStream() || x.ctx.Out.Overflowed() {
		return true
	}
	x.long.streamed = true
	return x.request.Stream.Send(retainedBytes < maxRetainedBytes)
}

// endStream clears an overflow, because an error cannot replace a reply whose start has been sent.
func (x *executor) endStream() {
	isWhole := !x.ctx.Out.Overflowed()
	if !isWhole {
		x.ctx.Out.Rewind(0)
	}
	x.request.Stream.End(isWhole)
}
