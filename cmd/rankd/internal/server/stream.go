package server

import (
	"time"

	"rankd/engine"
)

// maxStreamQueueBytes is the unsent output at which a long reply waits for its client.
const maxStreamQueueBytes = 1 << 20

// replyStream is the engine.Stream of one client. The engine calls it only from Node.Run, so it may block.
type replyStream struct{ client *Client }

// Viewed implements engine.Stream.
func (s replyStream) Viewed(call *engine.Call) {
	if tracker := &s.client.session.tracker; tracker.on {
		tracker.trackRead(call)
	}
}

// Send implements engine.Stream. It does not wait for a client that has stalled, because that
// client may be sending a long pipeline, and would then wait for the server in turn.
func (s replyStream) Send(mayWait bool) bool {
	c := s.client
	c.batch.retry.allowed = false // A reply cannot be discarded once its start has been sent.
	c.out.holdsPushes = true
	c.out.send()
	for mayWait && s.isOpen() && c.out.transport.QueuedBytes() > maxStreamQueueBytes && c.out.transport.SinceProgress() < stallAfter && !c.server.isClosed() {
		time.Sleep(OutputPollInterval)
	}
	c.out.closing = !s.isOpen()
	return !c.out.closing
}

func (s replyStream) isOpen() bool {
	return !s.client.out.closing && !s.client.handle.disconnected.Load()
}

// End implements engine.Stream.
func (s replyStream) End(isWhole bool) {
	out := &s.client.out
	out.holdsPushes = false
	out.closing = out.closing || !isWhole
}
