package server

import (
	"time"

	"rankd/engine"
	"rankd/engine/resp"
)

// changesCall is a call of LB.CHANGES that waits for an event. Its methods are its steps, in order.
type changesCall struct {
	client   *Client
	call     engine.Call
	wait     *engine.ChangesWait
	isReady  bool
	deadline time.Time // is zero if the call waits for ever
}

func startChanges(c *Client, command *Command, args [][]byte) {
	// The client's input buffer is reused during the wait. A valid call is short, so the copy needs no budget.
	const maxValidBytes = 1 << 10
	w := &changesCall{client: c, call: engine.Call{Command: command.data, Args: args}}
	var timeout time.Duration
	if resp.ArgsBytes(args) <= maxValidBytes {
		w.call.Args = resp.CloneArgs(args)
		w.wait, timeout = c.server.node.Engine().WaitForChanges(&w.call)
	}
	if w.wait == nil {
		c.batch.add(w.call)
		return
	}
	if timeout > 0 {
		w.deadline = time.Now().Add(timeout)
	}
	c.afterBatch(w.catchUp)
}

// catchUp puts the cursor $ after every write that has been answered, on a follower too.
func (w *changesCall) catchUp() {
	c := w.client
	if c.out.closing {
		return
	}
	c.publishProfile()
	c.out.send()
	c.afterCatchUp(w.call, w.poll, func() {
		c.handle.beginBlocking() // The cursor $ is fixed by now, so a client that sees this one blocked can rely on it.
		w.sleepOrFinish()
	})
}

// poll may wait for the engine's lock.
func (w *changesCall) poll() { w.isReady = w.wait.Poll(w.client.handle.wake) }

func (w *changesCall) sleepOrFinish() {
	switch {
	case w.isReady:
		w.finish()
	case w.deadline.IsZero():
		w.client.afterUnblocked(0, w.pollOrFinish)
	default:
		w.client.afterUnblocked(max(time.Until(w.deadline), time.Nanosecond), w.pollOrFinish)
	}
}

func (w *changesCall) pollOrFinish() {
	c := w.client
	w.wait.Cancel()
	c.handle.woken.Store(false) // This comes first, so that a CLIENT UNBLOCK from now on is not lost.
	isOver := !w.deadline.IsZero() && !time.Now().Before(w.deadline)
	if isOver || !c.handle.isBlocked() || c.out.closing || c.server.isClosed() || c.in.errWhileBlocked() != nil {
		w.finish()
	} else {
		c.afterTask(w.poll, w.sleepOrFinish)
	}
}

func (w *changesCall) finish() {
	c := w.client
	withError := c.handle.endBlocking()
	c.meter.restartRequestTimer()
	if interrupted := c.answerInterruption(withError); !interrupted {
		c.batch.add(w.call)
	}
}
