package raftfsm

import (
	"slices"
	"sync"
	"time"

	"rankd/engine"
)

// maxEntryBytes caps an entry, unless one request alone is larger. Raft limits
// what it holds and sends by count, so this is what bounds it in bytes.
const maxEntryBytes = 1 << 20

// Request is an engine request that can wait for the log. A client keeps one
// and reuses it.
type Request struct {
	engine.Request
	// MaxLag, unless 0, lets reads use this node's data while it is at most that old.
	MaxLag time.Duration

	// readTime, unless 0, is that of a barrier which came after all of the calls and no write.
	readTime    int
	forwarded   bool   // it came from a follower
	chore       *chore // nil unless it is the leader's own
	entryBytes  int
	copiedBytes int // counts towards the cap too, so that a large copy goes alone
	scripted    bool
	before      struct{ outBytes, db int } // to go back to if its entry fails
	answered    sync.WaitGroup
}

// cutTo leaves the calls of one span, ready for the queue.
func (r *Request) cutTo(span engine.Span) {
	r.Calls = r.Calls[:span.To]
	r.entryBytes, r.copiedBytes, r.scripted = r.EntryBytes(), span.CopiedBytes, span.Scripted
}

// rewind takes back any replies that a rehearsal wrote.
func (r *Request) rewind() {
	r.Out.Rewind(r.before.outBytes)
	r.DB = r.before.db
}

func (r *Request) fail(message string) {
	r.rewind()
	if message == errNotDone {
		r.Decline(message)
	} else {
		r.Fail(message)
	}
}

// writeQueue holds the requests that wait for the next entry: at most one for
// each client.
type writeQueue struct {
	mu       sync.Mutex
	nonEmpty sync.Cond
	waiting  []*Request
	closed   bool
	leading  bool // forwarded requests are taken
}

func newWriteQueue() *writeQueue {
	q := new(writeQueue)
	q.nonEmpty.L = &q.mu
	return q
}

// submit returns once the requests have been answered. They apply in order.
func (q *writeQueue) submit(requests ...*Request) {
	q.mu.Lock()
	for _, request := range requests {
		if request.before.outBytes, request.before.db = len(request.Out.Buffer), request.DB; q.closed || request.forwarded && !q.leading {
			request.fail(errNotDone)
		} else {
			request.answered.Add(1)
			q.waiting = append(q.waiting, request)
		}
	}
	q.mu.Unlock()
	q.nonEmpty.Signal()
	for _, request := range requests {
		request.answered.Wait()
	}
}

// take waits for requests and returns one entry's worth, oldest first. It
// returns none once the queue is closed and empty.
func (q *writeQueue) take() []*Request {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && !q.closed {
		q.nonEmpty.Wait()
	}
	n := 0
	for sizeBytes := 0; n < len(q.waiting); n++ {
		if sizeBytes += q.waiting[n].entryBytes + q.waiting[n].copiedBytes; n > 0 && sizeBytes > maxEntryBytes {
			break
		}
	}
	taken := slices.Clone(q.waiting[:n])
	q.waiting = slices.Delete(q.waiting, 0, n)
	return taken
}

// setLeading turns forwarded requests back at once. The committer may be waiting
// for the new leader, whose own committer waits for these.
func (q *writeQueue) setLeading(leading bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.leading = leading; !leading {
		q.waiting = turnBackForwarded(q.waiting)
	}
}

func (q *writeQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.nonEmpty.Signal()
}
