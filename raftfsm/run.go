package raftfsm

// This file has the methods with which clients' requests reach a node.

import "rankd/engine"

// State says how a call of Submit or Resume has left a request.
type State uint8

const (
	// Done says that the replies to the answered calls are in request.Out. That can be fewer calls
	// than the request has, or none. The caller drops those calls and submits the rest. It must not
	// add calls until the rest has been answered, because the reads of one request may share a
	// barrier, which has to be later than all of them.
	Done State = iota
	// Pending says that the request belongs to the node, together with its calls and its output.
	// The node calls the request's ready function exactly once when the wait is over, even if the
	// wait has failed or the node is closing. The caller must then call Resume.
	Pending
	// WouldBlock says that no call was answered, because the first one could take long or would
	// wait for the engine's lock. The caller must pass the request to Run, on a goroutine that can block.
	WouldBlock
)

// Submit starts to answer a request's calls from the first on. It does one run of reads or one
// log entry at a time, and never waits for the disk, the log, the engine's lock or another node.
// One goroutine can therefore serve many clients, on the leader and on a follower alike. The
// time that Submit takes is in proportion to the size of the request.
//
// The function ready must not be nil. It may be called on any goroutine, even before Submit has
// returned, and with the engine or the write queue locked. So it must not block, and must not call
// the node or the engine. It should only note that the request is ready and wake the request's
// owner. A client that reuses its request and its function causes no allocation here.
func (n *Node) Submit(request *Request, ready func()) (answered int, state State) {
	if ready == nil {
		panic("raftfsm: Submit needs a function to call when the request is ready")
	}
	return n.submitter.submit(request, ready)
}

// Flush sends the writes that Submit has left pending to the log. A caller must call it before it
// waits for them. Writes that are submitted before one Flush share an entry, and so a sync.
func (n *Node) Flush() { n.queue.flush() }

// Resume continues a pending request. It must be called once for each call of the request's ready
// function, and only after the Submit or Resume that left the request pending has returned.
// Its results mean the same as those of Submit: a read may have to wait more than once.
func (n *Node) Resume(request *Request) (answered int, state State) {
	return n.submitter.resume(request)
}

// Run is Submit and Resume for a caller that can block. It returns how many calls it has
// answered, which can be none.
func (n *Node) Run(request *Request) (answered int) {
	answered, state := n.submitter.submit(request, nil)
	for state == Pending {
		request.done.wait()
		answered, state = n.submitter.resume(request)
	}
	return answered
}

// WriteInOrder answers requests that hold only plain writes, and applies them in this order.
func (n *Node) WriteInOrder(requests []*Request) {
	for _, request := range requests {
		request.cutTo(engine.Span{To: len(request.Calls)})
	}
	n.queue.addAndWait(requests...)
}

// Precompute has the nodes of this group build the result of a long write that a later entry will make, and returns
// once it is ready. It does nothing for a call that is not long. A result that no entry takes is dropped after some seconds.
func (n *Node) Precompute(db int, call engine.Call) {
	n.submitter.precomputer.precomputeEverywhere(db, call)
}

// CatchUp returns once this node has applied every write that was answered before the call.
func (n *Node) CatchUp() error { return n.barrier.catchUp() }
