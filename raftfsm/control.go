package raftfsm

import (
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm/internal/cluster"
)

// controlEntry is what the leader itself asks of a log entry. It holds no command.
type controlEntry struct {
	level           int // the feature level to raise the data to, or 0
	correctsSeasons bool
	digestMarker    string // marks the entry after which all nodes take a digest
}

// newEmptyRequest makes a request that only causes an entry. Every entry carries the leader's time.
func newEmptyRequest() *Request {
	return &Request{Request: engine.Request{Out: new(resp.Writer), Calls: []engine.Call{engine.Nothing()}}}
}

// emptyRequestError returns the outcome of an empty request, which gets a reply only if it fails.
func emptyRequestError(answered *Request) error {
	if len(answered.Out.Buffer) > 0 {
		return cluster.ErrNoLeader
	}
	return nil
}

// logTime puts the leader's present time in the log.
func (q *writeQueue) logTime() error {
	request := newEmptyRequest()
	q.addAndWait(request)
	return emptyRequestError(request)
}

// logControl returns once its entry has been applied. It fails on a node that does not lead.
func (q *writeQueue) logControl(control controlEntry) error {
	request := newEmptyRequest()
	request.control = &control
	request.leaderOnly = true
	q.addAndWait(request)
	return emptyRequestError(request)
}

func (q *writeQueue) logDigestMarker(marker string) error {
	return q.logControl(controlEntry{digestMarker: marker})
}
