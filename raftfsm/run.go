package raftfsm

import (
	"cmp"
	"time"

	"rankd/engine"
)

// Run answers a request's calls from the first on, and returns how many, which
// can be none. It does one run of reads or one log entry at a time.
func (n *Node) Run(request *Request) (answered int) {
	calls := request.Calls
	defer func() {
		if request.Calls = calls; answered == len(calls) {
			request.readTime = 0
		}
	}()
	if !n.ready.Load() {
		return refuseAll(request, engine.Loading)
	}
	// Clients send a whole pipeline again if it starts with such an error.
	if request.Declined != "" {
		return refuseAll(request, request.Declined)
	}
	request.LogsMessages = n.link != nil
	span := n.engine.NextSpan(&request.Request)
	if span.From > 0 {
		request.Calls = calls[:span.From]
		return n.read(request)
	}
	request.cutTo(span)
	request.readTime = 0
	n.queue.submit(request)
	return len(request.Calls)
}

// WriteInOrder answers requests that hold only plain writes, and applies them in this order.
func (n *Node) WriteInOrder(requests []*Request) {
	for _, request := range requests {
		request.cutTo(engine.Span{To: len(request.Calls)})
	}
	n.queue.submit(requests...)
}

func (n *Node) read(request *Request) (answered int) {
	if request.MaxLag > 0 && !n.soleVoter.Load() && request.Reads() {
		if err := n.checkLag(request.MaxLag); err != nil {
			return refuseAll(request, errStale+err.Error())
		}
		return n.engine.Read(&request.Request, 0)
	}
	var err error
	if request.Reads() && (request.readTime == 0 || n.soleVoter.Load()) {
		request.readTime, err = n.leaderTime()
	}
	if err == nil {
		if answered = n.engine.Read(&request.Request, request.readTime); answered > 0 {
			return answered
		}
		err = cmp.Or(n.logTime(), n.CatchUp())
	}
	if err != nil {
		request.readTime = 0
		return refuseAll(request, errNotRead+err.Error())
	}
	// The clock has moved again, but the log's time now lies within this request.
	return n.engine.Read(&request.Request, 0)
}

func refuseAll(request *Request, message string) (answered int) {
	request.Decline(message)
	return len(request.Calls)
}

// keepHouse frees expired keys that nobody reads, and watches the disk.
func (n *Node) keepHouse() {
	for n.pause(50 * time.Millisecond) {
		for expiring := true; expiring; {
			if n.room.measure(); n.room.isLow() {
				n.saver.reclaimLog()
			}
			expiring = n.isLeader() && n.engine.HasExpired(n.now()) && n.logTime() == nil
		}
	}
}
