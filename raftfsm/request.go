package raftfsm

import (
	"slices"
	"sync"
	"time"

	"rankd/engine"
)

// Request is an engine request that can wait for the log. A client keeps one
// and reuses it.
type Request struct {
	engine.Request
	// MaxLag, unless it is 0, lets reads use this node's data while that data is at most so old.
	MaxLag time.Duration

	// These fields hold the progress of a request between Submit and its answer.
	done     completion
	awaiting waitReason
	allCalls []engine.Call // Calls as it was submitted; Calls itself is cut to the calls that run now
	waited   waitResult
	// readTime, unless it is 0, is the time of a read barrier that began after all of the calls
	// had arrived. No write of this request has come since, so more reads can share that barrier.
	readTime int
	// followsLongWrite says that the client's last write that might have been long was so.
	followsLongWrite bool
	dropPrecomputed  func() // nil unless the pending write has been precomputed

	// These fields describe a request in the write queue.
	leaderOnly  bool          // it is declined, and not forwarded, if this node does not lead
	control     *controlEntry // nil unless the leader itself has made the request
	scripted    bool          // it gets a dry run
	entryBytes  int
	copiedBytes int                        // counts towards the cap of an entry too, so that a large copy goes alone
	before      struct{ outBytes, db int } // the state to go back to if the entry fails
}

// completion tells the owner of a request that a wait is over.
type completion struct {
	// callback is nil if the owner blocks in wait instead.
	callback func()
	blocked  sync.WaitGroup
}

// arm must be called before the completion is passed to the goroutine that will call signal.
func (c *completion) arm() {
	if c.callback == nil {
		c.blocked.Add(1)
	}
}

// signal gives the request back to its owner, so the caller must not touch the request afterwards.
func (c *completion) signal() {
	if c.callback == nil {
		c.blocked.Done()
	} else {
		c.callback()
	}
}

func (c *completion) wait() { c.blocked.Wait() }

// cutTo leaves only the calls of one span, ready for the queue.
func (r *Request) cutTo(span engine.Span) {
	r.Calls = r.Calls[:span.To]
	r.entryBytes = r.EntryBytes()
	r.copiedBytes = span.CopiedBytes
	r.scripted = span.Scripted
}

// rewind takes back any replies that a dry run of scripts has written.
func (r *Request) rewind() {
	r.Out.Rewind(r.before.outBytes)
	r.DB = r.before.db
}

// fail answers a queued request with an error.
func (r *Request) fail(message string) {
	r.rewind()
	if message == errNotDone {
		r.Decline(message)
	} else {
		r.Fail(message)
	}
}

func rewindAll(requests []*Request) {
	for _, request := range requests {
		request.rewind()
	}
}

func failAll(requests []*Request, message string) {
	for _, request := range requests {
		request.fail(message)
	}
}

func completeAll(requests []*Request) {
	for _, request := range requests {
		request.done.signal()
	}
}

// partition keeps the order of the requests, and reuses their slice for rest.
func partition(requests []*Request, picks func(*Request) bool) (picked, rest []*Request) {
	rest = slices.DeleteFunc(requests, func(request *Request) bool {
		if picks(request) {
			picked = append(picked, request)
			return true
		}
		return false
	})
	return picked, rest
}

// declineLeaderOnly answers the requests that only a leader takes, and returns the others.
// A node that does not lead calls it, so that no request circles between followers.
func declineLeaderOnly(requests []*Request) (rest []*Request) {
	declined, rest := partition(requests, func(r *Request) bool { return r.leaderOnly })
	failAll(declined, errNotDone)
	completeAll(declined)
	return rest
}
