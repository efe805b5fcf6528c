package server

import (
	"time"

	"rankd/engine"
	"rankd/engine/resp"
)

// changesSource is what a call of LB.CHANGES with BLOCK waits for.
type changesSource interface {
	// Poll reports whether the call has something to answer with. If not, wake is called when it may have. Poll may block.
	Poll(wake func()) (isReady bool)
	// Cancel makes sure that the wake function of the last Poll is not called any more.
	Cancel()
}

// changesWait is a call of LB.CHANGES that waits for an event. Its methods are its steps, in order.
type changesWait struct {
	client   *Client
	source   changesSource
	answer   func()
	isReady  bool
	deadline time.Time // is zero if the call waits for ever
}

func startChanges(c *Client, command *Command, args [][]byte) {
	// The client's input buffer is reused during the wait. A valid call is short, so the copy needs no budget.
	const maxValidBytes = 1 << 10
	if c.server.sharesWithGroups() {
		startGroupChanges(c, command, args, time.Time{})
		return
	}
	call := &engine.Call{Command: command.data, Args: args}
	var source *engine.ChangesWait
	var timeout time.Duration
	if resp.ArgsBytes(args) <= maxValidBytes {
		call.Args = resp.CloneArgs(args)
		source, timeout = c.server.node.Engine().WaitForChanges(call)
	}
	if source == nil {
		c.batch.add(*call)
		return
	}
	w := &changesWait{client: c, source: source}
	if timeout > 0 {
		w.deadline = time.Now().Add(timeout)
	}
	w.answer = func() {
		if w.isReady && c.server.sharesWithGroups() {
			startGroupChanges(c, command, call.Args, w.deadline)
		} else {
			c.batch.add(*call)
		}
	}
	c.afterBatch(func() {
		if c.out.closing {
			return
		}
		c.publishProfile()
		c.out.send()
		// Catching up puts the cursor $ after every write that has been answered, on a follower too.
		c.afterCatchUp(*call, w.poll, w.begin)
	})
}

func (w *changesWait) poll() { w.isReady = w.source.Poll(w.client.handle.wake) }

// begin comes after the first poll. The cursor $ is fixed by then, so a client that sees this one blocked can rely on it.
func (w *changesWait) begin() {
	w.client.handle.beginBlocking()
	w.sleepOrFinish()
}

func (w *changesWait) sleepOrFinish() {
	switch {
	case w.isReady:
		w.finish()
	case w.deadline.IsZero():
		w.client.afterUnblocked(0, w.pollOrFinish)
	default:
		w.client.afterUnblocked(max(time.Until(w.deadline), time.Nanosecond), w.pollOrFinish)
	}
}

func (w *changesWait) pollOrFinish() {
	c := w.client
	w.source.Cancel()
	c.handle.woken.Store(false) // This comes first, so that a CLIENT UNBLOCK from now on is not lost.
	isOver := !w.deadline.IsZero() && !time.Now().Before(w.deadline)
	if isOver || !c.handle.isBlocked() || c.out.closing || c.server.isClosed() || c.in.errWhileBlocked() != nil {
		w.finish()
	} else {
		c.afterTask(w.poll, w.sleepOrFinish)
	}
}

func (w *changesWait) finish() {
	c := w.client
	withError := c.handle.endBlocking()
	c.meter.restartRequestTimer()
	if interrupted := c.answerInterruption(withError); !interrupted {
		w.answer()
	}
}
