package raftfsm

import (
	"time"

	"rankd/engine"
	"rankd/engine/resp"
)

func nowMilliseconds() int { return int(time.Now().UnixMilli()) }

// Run answers a request's calls from the first on, and returns how many, which
// can be none. It does one run of reads or one log entry at a time.
func (n *Node) Run(request *Request) (answered int) {
	calls := request.Calls
	defer func() { request.Calls = calls }()
	if !n.ready.Load() {
		request.Fail(errLoading)
		return len(calls)
	}
	span := n.engine.NextSpan(&request.Request)
	if span.From > 0 {
		request.Calls = calls[:span.From]
		return n.read(request)
	}
	request.Calls = calls[:span.To]
	request.entryBytes, request.scripted = request.EntryBytes(), span.Scripted
	request.copiedBytes = span.CopiedBytes
	n.queue.submit(request)
	return len(request.Calls)
}

// WriteInOrder answers requests that hold only plain writes, and applies them in this order.
func (n *Node) WriteInOrder(requests []*Request) {
	for _, request := range requests {
		request.entryBytes, request.copiedBytes, request.scripted = request.EntryBytes(), 0, false
	}
	n.queue.submit(requests...)
}

func (n *Node) read(request *Request) (answered int) {
	if answered = n.engine.Read(&request.Request, nowMilliseconds()); answered > 0 {
		return answered
	}
	if !n.logTime() {
		request.Calls = request.Calls[:1]
		request.Fail(errNotDone)
		return 1
	}
	// The clock has moved again, but the log's time now lies within this request.
	return n.engine.Read(&request.Request, 0)
}

// logTime puts the present time in the log, and reports whether that worked.
func (n *Node) logTime() bool {
	request := &Request{Request: engine.Request{Out: new(resp.Writer), Calls: []engine.Call{engine.Nothing()}}}
	n.queue.submit(request)
	return len(request.Out.Buffer) == 0
}

// keepHouse frees expired keys that nobody reads, and watches the disk.
func (n *Node) keepHouse() {
	for ticks := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-n.closing:
			return
		case <-ticks:
		}
		for expiring := true; expiring; {
			if n.room.measure(); n.room.isLow() {
				n.saver.reclaimLog()
			}
			expiring = n.engine.HasExpired(nowMilliseconds()) && n.logTime()
		}
	}
}
