package raftfsm

import (
	"rankd/engine"
)

// forward has the leader commit requests, and returns those that it certainly did not.
func (n *Node) forward(r *route, requests []*Request) (notDone []*Request) {
	var question []byte
	for _, request := range requests {
		question = n.engine.AppendForwarded(question, &request.Request)
	}
	ctx, done := n.whileReachable(r)
	defer done()
	answers, err := n.link.Call(ctx, r.leader, forwardPath, question)
	if isNotDone(err) {
		return requests
	}
	for _, request := range requests {
		done := true
		if err == nil {
			answers, done, err = request.TakeAnswer(answers)
		}
		if err != nil {
			request.fail(errUnknown)
		}
		if done || err != nil {
			request.answered.Done()
		} else {
			notDone = append(notDone, request)
		}
	}
	return notDone
}

// commitForwarded answers what forward sends. It fails only if nothing was done.
func (n *Node) commitForwarded(question []byte) (answers []byte, err error) {
	if !n.isLeader() || !n.ready.Load() {
		return nil, errNotLeader
	}
	forwarded, err := engine.ReadForwarded(question)
	if err != nil {
		return nil, err
	}
	requests := make([]*Request, len(forwarded))
	for i := range forwarded {
		requests[i] = &Request{Request: forwarded[i], forwarded: true}
		requests[i].cutTo(n.engine.NextSpan(&forwarded[i]))
	}
	n.queue.submit(requests...)
	for _, request := range requests {
		answers = request.AppendAnswer(answers, request.Declined == "")
	}
	return answers, nil
}
