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
	c, node := w.client, w.client.server.node
	switch {
	case c.out.closing:
		return
	case c.batch.request.Declined != "" || node.Status().Loading:
		c.batch.add(w.call) // The call gets its error from the node, as any other would.
		return
	}
	c.publishProfile()
	c.out.send()
	var err error
	c.afterTask(func() {
		err = node.CatchUp()
		if err == nil {
			w.poll()
		}
	}, func() {
		if err != nil {
			c.batch.request.Declined = "TRYAGAIN the command was not done: " + err.Error()
			c.batch.add(w.call)
			return
		}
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
	switch inputErr := c.in.errWhileBlocked(); {
	case inputErr != nil:
		c.out.closeWithError(inputErr.Error())
	case c.server.isClosed():
		c.out.closing = true
	case withError:
		c.out.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		c.batch.add(w.call)
	}
}
