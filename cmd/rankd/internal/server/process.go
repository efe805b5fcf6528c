package server

import (
	"errors"
	"io"
	"time"

	"rankd/cmd/rankd/internal/frame"
	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
)

// A client that sends nothing for idleAfter gives up its spare buffers, if they exceed idleBytes.
const idleAfter, idleBytes = 200 * time.Millisecond, 6 << 10

// phase is a client's place in a round. A round answers all the commands that have arrived.
type phase uint8

const (
	betweenRounds phase = iota
	dispatching         // the input may hold more commands
	answering           // the last commands are in the batch
	ended
)

// progress records where Process stopped, so that the next call can resume there.
//
// Code that has to wait calls afterBatch, afterTask or afterUnblocked with the rest of its
// work, and then returns. A command that only joins the batch needs none of these.
type progress struct {
	phase      phase
	hasCommand bool // the round has dispatched a command
	unfinished bool // finishCommand has yet to run for the latest command

	task     func()
	blocked  bool
	deadline time.Time
	// continuation runs when nothing is left to wait for, and before any further command.
	continuation func()
}

// Process runs the client's commands until it has to wait, and says what for. Every wait
// of a client is returned from here.
func (c *Client) Process() Wait {
	c.endInputWait()
	c.followUsers()
	for {
		switch {
		case c.task != nil:
			return WaitTask
		case c.out.mustPause():
			return WaitOutput
		case c.batch.flushing:
			if len(c.batch.request.Calls) > 0 && !c.out.closing {
				if c.session.tracker.on && c.registerReads() {
					continue
				}
				c.batch.prepareRun(c.session.hasBudget())
				return WaitNode
			}
			c.batch.endFlush()
			c.session.tracker.endBatch()
			c.meter.flush()
		case c.blocked:
			if !c.isUnblocked() {
				c.beginInputWait()
				return WaitBlocked
			}
			c.blocked, c.deadline = false, time.Time{}
		case c.continuation != nil:
			next := c.continuation
			c.continuation = nil
			next()
		case c.phase == dispatching:
			c.dispatchInput()
		case c.phase == answering:
			c.endRound()
			if !c.out.closing {
				c.beginInputWait()
				return WaitInput
			}
		case c.phase == ended:
			return Closed
		case c.out.closing || c.handle.activity.evicted.Load():
			c.out.closing, c.phase = true, ended
			c.close()
		default:
			c.beginRound()
		}
	}
}

// Receive reads once from source, during WaitInput or WaitBlocked. The source returns 0 and no
// error if it has no bytes for now. Any error ends the client, once earlier input is answered.
// A driver may let the source block, and may call SendPushes meanwhile.
func (c *Client) Receive(source io.Reader) {
	n, err := c.in.Fill(source)
	if errors.Is(err, frame.ErrBusy) {
		c.task = c.in.AwaitMemory
		return
	}
	c.in.err = err
	c.in.receivedBytes += n
	c.server.counters.inputBytes.Add(int64(n))
}

// HasMuchWork reports whether the next calls of Receive, Process or SendPushes could take long, because
// much input, a long transaction or many pushes have piled up. A driver that serves many clients
// from one goroutine should then make those calls on another.
func (c *Client) HasMuchWork() bool {
	const muchBytes = 32 << 10
	return c.in.Buffered() > muchBytes || c.session.multi != nil && c.session.multi.sizeBytes > 8*muchBytes ||
		c.handle.mailbox.hasMessages.Load() && c.handle.mailbox.heldBytes() > maxSpareOutputBytes
}

// Deadline is when WaitInput or WaitBlocked ends at the latest. It is zero if there is no limit.
func (c *Client) Deadline() time.Time { return c.deadline }

// Request is what the router must run after WaitNode.
func (c *Client) Request() *router.Request { return &c.batch.request }

// Answered ends WaitNode. It takes the number of calls that the node has answered.
func (c *Client) Answered(calls int) {
	if c.batch.needsRetry() {
		c.batch.discardReply()
		c.task = func() { c.batch.awaitReplyMemory(c.server) }
		return
	}
	c.batch.endRun(calls)
	if c.batch.request.HoldsReplies() {
		c.out.sendRepliesIfFull()
	} else if len(c.batch.request.Calls) > 0 {
		c.out.sendIfFull()
	}
	if c.handle.disconnected.Load() {
		c.out.closing = true
	}
}

// RunTask ends WaitTask. It may block for long.
func (c *Client) RunTask() {
	task := c.task
	c.task = nil
	task()
}

// SendPushes answers Transport.SchedulePushes. The driver must not call it in the middle of
// a round, where a push could overtake a reply. It does nothing once the client is closing.
func (c *Client) SendPushes() { c.out.sendPushes() }

// afterBatch calls next once the calls in the batch are answered, or the client is closing.
func (c *Client) afterBatch(next func()) { c.batch.flushing, c.continuation = true, next }

// afterTask has the driver run a task that may block, and then calls next.
func (c *Client) afterTask(task, next func()) { c.task, c.continuation = task, next }

// afterUnblocked calls next once isUnblocked holds. A timeout of 0 is none. The driver
// reads input meanwhile, which invalidates the arguments of the current command.
func (c *Client) afterUnblocked(timeout time.Duration, next func()) {
	c.blocked, c.continuation = true, next
	if timeout > 0 {
		c.deadline = time.Now().Add(timeout)
	}
}

func (c *Client) isUnblocked() bool {
	return c.handle.woken.Load() || c.out.closing || c.server.isClosed() || c.in.errWhileBlocked() != nil || c.isPastDeadline()
}

func (c *Client) isPastDeadline() bool { return !c.deadline.IsZero() && !time.Now().Before(c.deadline) }

// beginInputWait sets a deadline if the client keeps large buffers under a budget. They are freed
// if they stay unused, or else a pool of idle connections would hold much of the budget.
func (c *Client) beginInputWait() {
	hasBudget := c.session.hasBudget()
	if !c.blocked && hasBudget && c.spareBytes()+c.in.SpareBytes() > idleBytes {
		c.deadline = time.Now().Add(idleAfter)
	}
	c.in.receivedBytes = 0
	c.handle.activity.beginWait(c.server.counters, hasBudget)
}

func (c *Client) endInputWait() {
	if !c.handle.activity.awaitsInput.Load() {
		return
	}
	c.handle.activity.endWait(c.server.counters, c.session.hasBudget(), c.in.receivedBytes)
	if c.blocked {
		return
	}
	if c.in.receivedBytes == 0 && c.task == nil && c.isPastDeadline() {
		c.freeSpareBuffers()
		c.in.Shrink()
	}
	c.deadline = time.Time{}
}

func (c *Client) beginRound() {
	c.phase, c.hasCommand = dispatching, false
	c.meter.arrival = c.server.counters.clock()
	c.session.settings = c.server.Settings()
	c.batch.request.Ordered = c.session.settings.OrderedPipelines == "yes"
	c.out.beginRound()
	if c.handle.mailbox.hasStrayChannels.Load() {
		c.leaveStrayChannels()
	}
}

// dispatchInput dispatches whole commands until one has to wait or none is left.
func (c *Client) dispatchInput() {
	c.followUsers() // The client's own latest command may have changed them.
	// While the batch holds calls, it keeps the user that its oldest call was checked against.
	if len(c.batch.request.Calls) == 0 {
		c.batch.request.User = c.session.engineUser()
	}
	for c.continuation == nil {
		if c.unfinished {
			c.finishCommand()
			continue
		}
		if c.out.closing {
			c.endDispatch(nil)
			return
		}
		args, err := c.in.Next()
		switch {
		case args != nil && c.hasCommand:
			c.dispatch(args)
		case args != nil:
			c.dispatchFirst(args)
		case errors.Is(err, frame.ErrBusy):
			c.task = c.in.AwaitMemory
			return
		case errors.Is(err, frame.ErrNoMemory):
			c.reject(nil, errNoMemoryForCommand)
		default:
			c.endDispatch(err)
			return
		}
		c.hasCommand = true
	}
}

// dispatchFirst holds back a round while the client is still reading the large replies of the last one.
func (c *Client) dispatchFirst(args [][]byte) {
	c.handle.activity.noteProgress(c.meter.arrival)
	if c.out.isCongested() {
		c.out.paused, c.continuation = true, func() { c.dispatch(args) }
	} else {
		c.dispatch(args)
	}
}

func (c *Client) endDispatch(protocolErr error) {
	c.phase, c.batch.flushing = answering, true
	switch {
	case protocolErr == nil:
	case c.session.table.isLocked: // The command may only have passed the limits before a login, which the client could not make yet.
		c.afterBatch(func() { c.out.closeWithError(engine.Loading) })
	default:
		c.afterBatch(func() { c.out.closeWithError(protocolErr.Error()) })
	}
}

func (c *Client) endRound() {
	if c.in.Buffered() == 0 { // As far as the server can tell, a pipeline ends here.
		c.batch.request.EndPipeline()
	}
	c.publishProfile()
	if len(c.out.Buffer) > 0 {
		c.server.ObserveRequest(c.server.counters.clock() - c.meter.arrival)
	}
	c.out.send()
	c.updateCharges()
	if c.in.err != nil || c.server.isClosed() {
		c.out.closing = true
	}
	c.phase = betweenRounds
}
