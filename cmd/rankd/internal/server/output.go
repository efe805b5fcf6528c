package server

import (
	"errors"
	"fmt"

	"rankd/cmd/rankd/internal/budget"
	"rankd/engine/resp"
)

const (
	// Once this many bytes of replies are ready, they are sent without waiting for the rest of a pipeline.
	sendBytes = 64 << 10
	// An output buffer that has grown past this size is not kept for reuse.
	maxSpareOutputBytes = 4 * sendBytes
)

// output buffers a client's replies and pushes, and passes them to the transport.
type output struct {
	resp.Writer
	server    *Server
	transport Transport
	session   *session
	mailbox   *mailbox
	quota     replyQuota
	mode      replyMode
	keptBytes int // unless replies are on, the start of the buffer that is to be sent all the same

	closing     bool // no more commands are run
	paused      bool // no command runs until the congestion has ended
	holdsPushes bool // a reply is unfinished, so pushes stay in the mailbox
}

func (o *output) beginRound() {
	o.LimitBytes, o.LimitMembers = o.session.settings.OutputLimitBytes, o.session.settings.RangeMembers
	o.takePushes() // A reply must not arrive before an invalidation that came earlier.
	o.Quota = nil
	if o.session.hasBudget() {
		o.Quota = &o.quota
	}
}

// isCongested reports whether the client is busy reading replies that hold a large share of the
// budget. A client that has stalled does not count, as it may be sending a long pipeline.
func (o *output) isCongested() bool {
	const share = 8
	return o.session.hasBudget() && o.transport.QueuedBytes() > 0 && o.transport.HeldBytes() > o.server.memory.pool.LimitBytes()/share &&
		o.transport.SinceProgress() < stallAfter && !o.server.isClosed()
}

// mustPause reports whether a pause is still needed, and ends the pause if not.
func (o *output) mustPause() bool {
	o.paused = o.paused && o.isCongested()
	return o.paused
}

// sendIfFull sends a full buffer, and pauses the client if its output is then congested.
func (o *output) sendIfFull() {
	if len(o.Buffer) >= sendBytes {
		o.send()
		o.paused = true
	}
}

// sendRepliesIfFull is sendIfFull while later reads have run already. Their invalidations must not overtake their replies.
func (o *output) sendRepliesIfFull() {
	held := o.holdsPushes
	o.holdsPushes = true
	o.sendIfFull()
	o.holdsPushes = held
}

func (o *output) send() {
	o.dropUnwantedReplies()
	o.takePushes()
	if len(o.Buffer) == 0 {
		return
	}
	n, err := o.write()
	o.server.counters.outputBytes.Add(int64(n))
	o.Rewind(0)
	o.keptBytes = 0
	o.quota.Set(cap(o.Buffer))
	queuedBytes := o.transport.QueuedBytes()
	if queuedBytes > 0 {
		o.server.memory.pool.EnforceLimit()
		queuedBytes = o.transport.QueuedBytes()
	}
	limit := o.server.Settings().OutputLimitBytes
	if o.session.needsAuth() {
		limit = sendBytes
	}
	if err != nil {
		o.closing = true
	} else if !o.closing && queuedBytes > limit {
		o.mailbox.owner.countOverLimit()
		o.closeWithError(fmt.Sprintf("ERR more than %d bytes of replies are unread, which is past client-output-limit; later commands were not run", limit))
		o.send()
	}
}

// write passes the buffer to the transport, which keeps it if it is too large for reuse.
func (o *output) write() (n int, err error) {
	buffer := o.Buffer
	if cap(buffer) <= maxSpareOutputBytes {
		return o.transport.Write(buffer)
	}
	o.Buffer = nil
	return o.transport.WriteOwned(buffer, &o.quota.Charge)
}

// appendOwned appends replies from a buffer that is not used again, and avoids the copy if it can.
func (o *output) appendOwned(buffer []byte, charge *budget.Charge) {
	if len(o.Buffer) == 0 && cap(buffer) > cap(o.Buffer) {
		o.Buffer = buffer
	} else {
		o.Raw(buffer)
	}
	o.quota.TransferFrom(charge)
	o.quota.Set(cap(o.Buffer))
}

// closeWithError writes a last reply and ends the client.
func (o *output) closeWithError(message string) {
	if !o.closing {
		o.Error(message)
		o.closing = true
	}
}

func (o *output) freeIfEmpty() {
	if len(o.Buffer) == 0 {
		o.Buffer = nil
		o.quota.Set(0)
	}
}

func (o *output) sendPushes() {
	o.mailbox.clearScheduled()
	if o.closing {
		return
	}
	o.send()
	if o.closing {
		o.transport.Wake()
	}
	if o.session.hasBudget() && cap(o.Buffer) > idleBytes { // Only input starts the idle timer, and none may come.
		o.freeIfEmpty()
	}
}

func (o *output) takePushes() {
	if !o.mailbox.hasMessages.Load() || o.closing || o.holdsPushes || o.session.isRevoked(o.server) {
		return
	}
	maxSpareBytes := maxSpareOutputBytes
	if o.session.hasBudget() {
		maxSpareBytes = idleBytes
	}
	o.beginPush()
	o.mailbox.moveTo(o, maxSpareBytes)
	o.endPush()
}

// updatePushFormat must follow a change of the protocol or of the subscriptions.
func (o *output) updatePushFormat() {
	o.mailbox.setFormat(o.RESP3, o.session.subscriptions.len() > 0)
	o.takePushes()
}

// isSubscribeOnly reports whether messages could be mistaken for replies, so that most commands are refused.
func (o *output) isSubscribeOnly() bool { return o.session.subscriptions.sizeBytes > 0 && !o.RESP3 }

// replyQuota charges a reply as it is built.
type replyQuota struct {
	budget.Charge
	// deferredBytes, unless 0, is a size that was refused only because other clients hold the budget.
	deferredBytes int
}

// Allows implements resp.Quota.
func (q *replyQuota) Allows(totalBytes int) bool {
	err := q.Require(totalBytes)
	q.deferredBytes = 0
	if errors.Is(err, budget.ErrBusy) {
		q.deferredBytes = totalBytes
	}
	return err == nil
}
