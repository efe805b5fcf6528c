package raftfsm

import (
	"slices"
	"sync"
)

// maxEntryBytes caps an entry, unless one request alone is larger. Raft limits what
// it holds and sends only by the count of entries, so this cap is the bound in bytes.
const maxEntryBytes = 1 << 20

// writeQueue holds the requests that wait for the next entry. Each client has at most one request in it.
type writeQueue struct {
	mu       sync.Mutex
	nonEmpty sync.Cond
	waiting  []*Request
	closed   bool
	leading  bool // this node leads, and so takes leader-only requests
}

func newWriteQueue() *writeQueue {
	q := new(writeQueue)
	q.nonEmpty.L = &q.mu
	return q
}

// add does not wait. The requests apply in order, and the completion of each is signalled once it has its replies.
func (q *writeQueue) add(requests ...*Request) {
	q.addQuietly(requests...)
	q.flush()
}

// flush wakes the committer if it is idle.
func (q *writeQueue) flush() { q.nonEmpty.Signal() }

// addQuietly is like add, but an idle committer takes the requests only after a flush.
func (q *writeQueue) addQuietly(requests ...*Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, request := range requests {
		request.before.outBytes = len(request.Out.Buffer)
		request.before.db = request.DB
		request.done.arm()
		if q.closed || request.leaderOnly && !q.leading {
			request.fail(errNotDone)
			request.done.signal()
		} else {
			q.waiting = append(q.waiting, request)
		}
	}
}

// addAndWait returns once the requests have been answered.
func (q *writeQueue) addAndWait(requests ...*Request) {
	for _, request := range requests {
		request.done.callback = nil
	}
	q.add(requests...)
	for _, request := range requests {
		request.done.wait()
	}
}

// awaitRequests returns how many requests wait, which is 0 only once the queue is closed.
func (q *writeQueue) awaitRequests() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.awaitRequestsLocked()
	return len(q.waiting)
}

func (q *writeQueue) awaitRequestsLocked() {
	for len(q.waiting) == 0 && !q.closed {
		q.nonEmpty.Wait()
	}
}

// take waits for requests and returns as many as fit one entry, oldest first. It
// returns no requests once the queue is closed and empty.
func (q *writeQueue) take() []*Request {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.awaitRequestsLocked()
	n := 0
	for sizeBytes := 0; n < len(q.waiting); n++ {
		sizeBytes += q.waiting[n].entryBytes + q.waiting[n].copiedBytes
		if n > 0 && sizeBytes > maxEntryBytes {
			break
		}
	}
	taken := slices.Clone(q.waiting[:n])
	q.waiting = slices.Delete(q.waiting, 0, n)
	return taken
}

// setLeading declines the waiting leader-only requests as soon as this node stops leading.
// They cannot be left to the committer. It may be waiting for the new leader, whose own
// committer is waiting for the answers to these requests.
func (q *writeQueue) setLeading(leading bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leading = leading
	if !leading {
		q.waiting = declineLeaderOnly(q.waiting)
	}
}

func (q *writeQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.nonEmpty.Signal()
}
