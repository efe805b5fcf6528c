package server

import (
	"slices"
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

// blockedKeyBytes is the memory of one key of a blocking call, beside the key's name.
const blockedKeyBytes = 384

// blockingCall is a call of a command such as BZPOPMIN or XREAD. Its methods are its steps, in order.
type blockingCall struct {
	client  *Client
	command *Command
	call    engine.Call
	mayWait bool // is false for a read of streams in several slots, without BLOCK
	// deadline is zero if the call waits for ever.
	deadline   time.Time
	waiter     blocking.Waiter
	quota      replyQuota
	hasBlocked bool
}

func startBlockingCall(c *Client, command *Command, args [][]byte) {
	call := engine.Call{Command: command.data, Args: args}
	mayWait := call.MayWait()
	if !mayWait && !c.spreadsOverSlots(call) {
		c.batch.add(call)
		return
	}
	b := &blockingCall{client: c, command: command, call: call, mayWait: mayWait}
	c.afterBatch(b.prepare)
}

func (b *blockingCall) prepare() {
	c := b.client
	if c.out.closing {
		return
	}
	if !c.session.reserve(2*resp.ArgsBytes(b.call.Args) + len(b.call.Args)*blockedKeyBytes) {
		c.reject(b.command, errNoMemoryForCommand)
		return
	}
	b.call.Args = resp.CloneArgs(b.call.Args)
	keys, timeout, err := b.call.Wait()
	if err != nil && c.spreadsOverSlots(b.call) { // The node would see the whole call, and answer CROSSSLOT.
		c.reject(b.command, err)
		return
	}
	if err != nil {
		c.batch.add(b.call) // The call gets its error from the node, as any other would.
		return
	}
	b.waiter.Keys = keys
	if timeout > 0 {
		b.deadline = time.Now().Add(timeout)
	}
	data := c.server.node.Engine()
	slots := data.Slots()
	if slots != nil {
		if n := b.call.Slot(); n == engine.ManySlots || !slots.Serves(n) {
			b.route()
			return
		}
	}
	// A follower must have applied the earlier writes before it concludes that the keys are empty, or fixes the ID $.
	started := engine.Call{Command: b.call.Command, Args: slices.Clone(b.call.Args)}
	c.afterCatchUp(b.call, func() {
		b.waiter.StreamWaits, b.waiter.Count = data.StartStreamWait(c.batch.request.DB, &started)
	}, func() {
		if data.Slots() != slots { // The streams may have been hidden, and $ would then have become 0.
			b.route()
			return
		}
		b.call = started
		b.begin()
	})
}

// afterCatchUp runs a task and then next, once the node has applied every write that has been answered.
// If the node cannot do that, the call joins the batch instead, and gets its error from there.
func (c *Client) afterCatchUp(call engine.Call, task, next func()) {
	node := c.server.node
	if c.batch.request.Declined != "" || node.Status().Loading {
		c.batch.add(call)
		return
	}
	var err error
	c.afterTask(func() {
		err = node.CatchUp()
		if err == nil {
			task()
		}
	}, func() {
		if err != nil {
			c.batch.request.Declined = "TRYAGAIN the command was not done: " + err.Error()
			c.batch.add(call)
			return
		}
		next()
	})
}

// prepareRequest also sends the earlier replies, since the call may wait for long.
func (b *blockingCall) prepareRequest() {
	c, w := b.client, &b.waiter
	w.Wake = c.handle.wake
	w.Request.Request = engine.Request{
		DB: c.batch.request.DB, Calls: []engine.Call{b.call}, Caller: &c.meter,
		Out: &resp.Writer{RESP3: c.out.RESP3, LimitBytes: c.out.LimitBytes},
	}
	w.Request.MaxLag, w.Request.User = c.batch.request.MaxLag, c.batch.request.User
	b.quota.Charge = c.account.NewCharge()
	c.publishProfile()
	c.out.send()
	if c.session.hasBudget() {
		w.Request.Out.Quota = &b.quota
		c.freeSpareBuffers()
		c.in.Shrink()
	}
}

func (b *blockingCall) begin() {
	b.prepareRequest()
	if b.waiter.StreamWaits == nil {
		b.block()
	} else {
		// Only running the call shows its errors, and XREADGROUP must register its consumer even if it then waits.
		b.attempt(b.block)
	}
}

// attempt runs the call, and then replies, or calls keepWaiting if the call found nothing.
func (b *blockingCall) attempt(keepWaiting func()) {
	c, request := b.client, &b.waiter.Request
	c.out.takePushes()
	c.out.holdsPushes = true // The invalidation of what the call reads must not overtake the reply.
	c.afterTask(func() {
		for answered := 0; answered == 0; {
			request.Calls = []engine.Call{b.call}
			answered = c.server.node.Run(request)
		}
	}, func() {
		if len(request.Unserved) > 0 {
			c.out.holdsPushes = false
			b.route()
			return
		}
		if request.NothingReady {
			b.waiter.FoundEmpty = true
			request.Out.Rewind(0)
			keepWaiting()
		} else {
			b.reply(true)
		}
		c.out.holdsPushes = false
	})
}

func (b *blockingCall) block() {
	b.client.handle.beginBlocking()
	b.hasBlocked = true
	b.joinQueue()
}

func (b *blockingCall) joinQueue() {
	b.client.server.blocking.Add(&b.waiter)
	b.client.afterUnblocked(b.timeLeft(), b.leaveQueue)
}

// timeLeft is 0 if the call waits for ever.
func (b *blockingCall) timeLeft() time.Duration {
	if b.deadline.IsZero() {
		return 0
	}
	return max(time.Until(b.deadline), time.Nanosecond)
}

// leaveQueue needs a task, because the call may be on its way through the log.
func (b *blockingCall) leaveQueue() {
	var served bool
	b.client.afterTask(func() { served = b.client.server.blocking.Remove(&b.waiter) }, func() {
		switch {
		case b.waiter.Displaced:
			b.route()
		case served && b.command.Flags&engine.Write == 0:
			b.attempt(b.rejoinQueue)
		default:
			b.client.out.takePushes() // A reply must not arrive before an invalidation that came earlier.
			b.reply(served)
		}
	})
}

// rejoinQueue is for a read whose entries were removed before it ran.
func (b *blockingCall) rejoinQueue() {
	handle := &b.client.handle
	handle.woken.Store(false) // This comes first, so that a CLIENT UNBLOCK from now on is not lost.
	if handle.isBlocked() {
		b.joinQueue()
	} else {
		b.reply(false)
	}
}

func (b *blockingCall) reply(served bool) {
	c := b.client
	defer b.quota.Set(0)
	withError := c.handle.endBlocking()
	c.meter.restartRequestTimer()
	if served {
		c.out.appendOwned(b.waiter.Request.Out.Buffer, &b.quota.Charge)
		c.batch.request.Declined = b.waiter.Request.Declined
		c.in.forgetOverflow()
	} else if interrupted := c.answerInterruption(withError); !interrupted {
		c.out.NullArray()
	}
}

// answerInterruption deals with a wait that bad input, a shutdown, the loss of the user or CLIENT UNBLOCK ERROR
// has ended. It returns false for any other.
func (c *Client) answerInterruption(unblockedWithError bool) (interrupted bool) {
	switch inputErr := c.in.errWhileBlocked(); {
	case inputErr != nil:
		c.out.closeWithError(inputErr.Error())
	case c.server.isClosed(), c.out.closing:
		c.out.closing = true
	case unblockedWithError:
		c.out.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		return false
	}
	return true
}

func clientUnblock(c *Client, args [][]byte) error {
	withError := len(args) == 4 && resp.Is(args[3], "error")
	switch {
	case len(args) > 4:
		return reply.SubcommandArgsError(args)
	case len(args) == 4 && !withError && !resp.Is(args[3], "timeout"):
		return reply.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, ok := resp.ParseInt(args[2])
	if !ok {
		return reply.ErrNotInteger
	}
	other := c.server.clients.find(id)
	c.out.Flag(other != nil && other.unblock(withError))
	return nil
}
