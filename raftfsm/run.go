package raftfsm

// This file has the methods with which clients' requests reach a node.

import "rankd/engine"

// Submit starts to answer a request's calls from the first on. It does one run of reads or one
// log entry at a time, and never waits for the disk, the log or another node. One goroutine can
// therefore serve many clients, on the leader and on a follower alike.
//
// If pending is false, the replies to the first answered calls are in request.Out, and ready is
// not called. That can be fewer calls than the request has, or none. The caller drops those
// calls and submits the rest. It must not add calls until the rest has been answered, because
// the reads of one request may share a barrier, which has to be later than all of them.
//
// If pending is true, the request belongs to the node, together with its calls and its output.
// The node calls ready exactly once when the wait is over, even if the wait has failed or the
// node is closing. The caller must then call Resume.
//
// The function ready must not be nil. It may be called on any goroutine, even before Submit has
// returned, and with the engine or the write queue locked. So it must not block, and must not call
// the node or the engine. It should only note that the request is ready and wake the request's
// owner. A client that reuses its request and its function causes no allocation here.
//
// Reads run on the goroutine that calls Submit or Resume. They take the engine's shared lock,
// as does measuring a command that copies a key, so both wait while an entry or a script runs.
func (n *Node) Submit(request *Request, ready func()) (answered int, pending bool) {
	if ready == nil {
		panic("raftfsm: Submit needs a function to call when the request is ready")
	}
	return n.submitter.submit(request, ready)
}

// Resume continues a pending request. It must be called once for each call of the request's ready
// function, and only after the Submit or Resume that left the request pending has returned.
// Its results mean the same as those of Submit: a read may have to wait more than once.
func (n *Node) Resume(request *Request) (answered int, pending bool) {
	return n.submitter.resume(request)
}

// Run is Submit and Resume for a caller that can block. It returns how many calls it has
// answered, which can be none.
func (n *Node) Run(request *Request) (answered int) {
	answered, pending := n.submitter.submit(request, nil)
	for pending {
		request.done.wait()
		answered, pending = n.submitter.resume(request)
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

// CatchUp returns once this node has applied every write that was answered before the call.
func (n *Node) CatchUp() error { return n.barrier.catchUp() }
