package raftfsm

import (
	"context"
	"errors"

	"rankd/engine"
	"rankd/raftfsm/internal/peer"
)

const (
	// forwardPath takes what an engine.Forwarder encodes. A leader of level 1 may know only
	// firstForwardPath, where each call of a script carries its source.
	forwardPath      = "/forward2"
	firstForwardPath = "/forward"

	errSourcesNeeded peer.Refusal = "the leader needs the sources of the scripts"
)

// forward has the leader commit requests, and returns those that it certainly did not.
func (n *Node) forward(r *route, requests []*Request) (notDone []*Request) {
	ctx, done := n.whileReachable(r)
	defer done()
	send := n.sendForwarded
	if n.engine.Level() == engine.FirstLevel {
		send = n.sendWithSources
	}
	for len(requests) > 0 && len(notDone) == 0 {
		sent, answers, err := send(ctx, r.leader, requests)
		if isNotDone(err) {
			break
		}
		notDone, requests = takeAnswers(requests[:sent], answers, err), requests[sent:]
	}
	return append(notDone, requests...)
}

func (n *Node) sendForwarded(ctx context.Context, leader Member, requests []*Request) (sent int, answers []byte, err error) {
	forwarder := n.engine.NewForwarder()
	for _, request := range requests {
		forwarder.Add(&request.Request)
	}
	answers, err = n.link.Call(ctx, leader, forwardPath, forwarder.Message(false))
	if errors.Is(err, errSourcesNeeded) {
		answers, err = n.link.Call(ctx, leader, forwardPath, forwarder.Message(true))
	}
	return len(requests), answers, err
}

// sendWithSources sends only about an entry's worth, however often a long script is called.
func (n *Node) sendWithSources(ctx context.Context, leader Member, requests []*Request) (sent int, answers []byte, err error) {
	var question []byte
	for ; sent < len(requests) && len(question) <= maxEntryBytes; sent++ {
		request := requests[sent]
		request.Calls = request.Calls[:n.engine.CallsWithin(request.Calls, maxEntryBytes)]
		question = n.engine.AppendForwarded(question, &request.Request)
	}
	answers, err = n.link.Call(ctx, leader, firstForwardPath, question)
	return sent, answers, err
}

// takeAnswers gets the outcome of a call that may have reached the leader.
func takeAnswers(requests []*Request, answers []byte, err error) (notDone []*Request) {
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

// receiveForwarded answers what sendForwarded sends. It fails only if nothing was done.
func (n *Node) receiveForwarded(message []byte) (answers []byte, err error) {
	forwarded, release, err := n.engine.Receive(message)
	if errors.Is(err, engine.ErrSourcesNeeded) {
		return nil, errSourcesNeeded
	} else if err != nil {
		return nil, err
	}
	defer release()
	return n.commitForwarded(forwarded)
}

// receiveWithSources is receiveForwarded for what sendWithSources sends.
func (n *Node) receiveWithSources(question []byte) (answers []byte, err error) {
	forwarded, err := engine.ReadForwarded(question)
	if err != nil {
		return nil, err
	}
	return n.commitForwarded(forwarded)
}

func (n *Node) commitForwarded(forwarded []engine.Request) (answers []byte, err error) {
	if !n.isLeader() || !n.ready.Load() {
		return nil, errNotLeader
	}
	requests := make([]*Request, len(forwarded))
	for i := range forwarded {
		requests[i] = &Request{Request: forwarded[i], forwarded: true}
		requests[i].cutTo(n.engine.NextSpan(&forwarded[i]))
	}
	n.queue.submit(requests...)
	const framingBytes = 32
	sizeBytes := 0
	for _, request := range requests {
		sizeBytes += len(request.Out.Buffer) + framingBytes
	}
	answers = make([]byte, 0, sizeBytes)
	for _, request := range requests {
		answers = request.AppendAnswer(answers, request.Declined == "")
	}
	return answers, nil
}
