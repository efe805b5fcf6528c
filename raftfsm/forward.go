package raftfsm

import (
	"context"
	"errors"
	"sync/atomic"

	"rankd/engine"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
)

const (
	// forwardPath takes what an engine.Forwarder encodes. A leader of level 1 may know only
	// firstForwardPath, where each call of a script carries the script's source.
	forwardPath      = "/forward2"
	firstForwardPath = "/forward"

	errSourcesNeeded peer.Refusal = "the leader needs the sources of the scripts"
)

// forwarder sends a follower's writes to the leader.
type forwarder struct {
	engine *engine.Engine
	router *cluster.Router
	link   *peer.Link
}

// forward has the leader commit requests, and returns those that it certainly did not commit.
func (f *forwarder) forward(route *cluster.Route, requests []*Request) (notDone []*Request) {
	ctx, done := f.router.WhileReachable(route)
	defer done()
	send := f.send
	if f.engine.Level() == engine.FirstLevel {
		send = f.sendWithSources
	}
	for len(requests) > 0 && len(notDone) == 0 {
		sent, answers, err := send(ctx, route.Leader, requests)
		if isNotDone(err) {
			break
		}
		notDone = takeAnswers(requests[:sent], answers, err)
		requests = requests[sent:]
	}
	return append(notDone, requests...)
}

func (f *forwarder) send(ctx context.Context, leader Member, requests []*Request) (sent int, answers []byte, err error) {
	encoder := f.engine.NewForwarder()
	for _, request := range requests {
		encoder.Add(&request.Request)
	}
	answers, err = f.link.Call(ctx, leader, forwardPath, encoder.Message(false))
	if errors.Is(err, errSourcesNeeded) {
		answers, err = f.link.Call(ctx, leader, forwardPath, encoder.Message(true))
	}
	return len(requests), answers, err
}

// sendWithSources sends only about as many bytes as fit one entry, however often a long script is called.
func (f *forwarder) sendWithSources(ctx context.Context, leader Member, requests []*Request) (sent int, answers []byte, err error) {
	var message []byte
	for ; sent < len(requests) && len(message) <= maxEntryBytes; sent++ {
		request := requests[sent]
		request.Calls = request.Calls[:f.engine.CallsWithin(request.Calls, maxEntryBytes)]
		message = f.engine.AppendForwarded(message, &request.Request)
	}
	answers, err = f.link.Call(ctx, leader, firstForwardPath, message)
	return sent, answers, err
}

// takeAnswers answers requests from the outcome of a call that may have reached the leader.
// It returns the requests that the leader has declined.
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
			request.done.signal()
		} else {
			notDone = append(notDone, request)
		}
	}
	return notDone
}

// forwardReceiver is the leader's end of forwarding. Its handlers fail only if nothing was done.
type forwardReceiver struct {
	engine  *engine.Engine
	queue   *writeQueue
	router  *cluster.Router
	serving *atomic.Bool
}

func (r *forwardReceiver) register(link *peer.Link) {
	link.Handle(forwardPath, r.receive)
	link.Handle(firstForwardPath, r.receiveWithSources)
}

// receive answers the message of forwarder.send.
func (r *forwardReceiver) receive(message []byte) (answers []byte, err error) {
	forwarded, release, err := r.engine.Receive(message)
	if errors.Is(err, engine.ErrSourcesNeeded) {
		return nil, errSourcesNeeded
	} else if err != nil {
		return nil, err
	}
	defer release()
	return r.commit(forwarded)
}

// receiveWithSources answers the message of forwarder.sendWithSources.
func (r *forwardReceiver) receiveWithSources(message []byte) (answers []byte, err error) {
	forwarded, err := engine.ReadForwarded(message)
	if err != nil {
		return nil, err
	}
	return r.commit(forwarded)
}

func (r *forwardReceiver) commit(forwarded []engine.Request) (answers []byte, err error) {
	if !r.router.IsLeader() || !r.serving.Load() {
		return nil, cluster.ErrNotLeader
	}
	requests := make([]*Request, len(forwarded))
	for i := range forwarded {
		requests[i] = &Request{Request: forwarded[i], leaderOnly: true}
		requests[i].cutTo(r.engine.NextSpan(&forwarded[i]))
	}
	r.queue.addAndWait(requests...)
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
