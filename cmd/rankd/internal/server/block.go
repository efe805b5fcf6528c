package server

import (
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

// blockedKeyBytes is the memory of one key of a blocking call, beside the key's name.
const blockedKeyBytes = 384

// blockingCall is a call of a command such as BZPOPMIN. Its methods are its steps, in order.
type blockingCall struct {
	client  *Client
	command *Command
	call    engine.Call
	timeout time.Duration
	waiter  blocking.Waiter
	quota   replyQuota
}

func startBlockingCall(c *Client, command *Command, args [][]byte) {
	b := &blockingCall{client: c, command: command, call: engine.Call{Command: command.data, Args: args}}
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
	var err error
	b.waiter.Keys, b.timeout, err = b.call.Wait()
	if err != nil {
		c.batch.add(b.call) // The call gets its error from the node, as any other would.
		return
	}
	// A follower must have applied the earlier writes before it concludes that the keys are empty.
	c.afterCatchUp(b.call, func() {}, b.block)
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

func (b *blockingCall) block() {
	c, w := b.client, &b.waiter
	w.Wake = c.handle.wake
	w.Request.Request = engine.Request{
		DB: c.batch.request.DB, Calls: []engine.Call{b.call}, Caller: &c.meter,
		Out: &resp.Writer{RESP3: c.out.RESP3, LimitBytes: c.out.LimitBytes},
	}
	b.quota.Charge = c.account.NewCharge()
	c.publishProfile()
	c.out.send()
	if c.session.hasBudget() {
		w.Request.Out.Quota = &b.quota
		c.freeSpareBuffers()
		c.in.Shrink()
	}
	c.handle.beginBlocking()
	c.server.blocking.Add(w)
	c.afterUnblocked(b.timeout, b.leaveQueue)
}

// leaveQueue needs a task, because the call may be on its way through the log.
func (b *blockingCall) leaveQueue() {
	var served bool
	b.client.afterTask(func() { served = b.client.server.blocking.Remove(&b.waiter) }, func() { b.reply(served) })
}

func (b *blockingCall) reply(served bool) {
	c := b.client
	defer b.quota.Set(0)
	withError := c.handle.endBlocking()
	c.meter.restartRequestTimer()
	c.out.takePushes() // A reply must not arrive before an invalidation that came earlier.
	if served {
		c.out.appendOwned(b.waiter.Request.Out.Buffer, &b.quota.Charge)
		c.batch.request.Declined = b.waiter.Request.Declined
		c.in.forgetOverflow()
	} else if interrupted := c.answerInterruption(withError); !interrupted {
		c.out.NullArray()
	}
}

// answerInterruption deals with a wait that bad input, a shutdown or CLIENT UNBLOCK ERROR has ended. It returns false for any other.
func (c *Client) answerInterruption(unblockedWithError bool) (interrupted bool) {
	switch inputErr := c.in.errWhileBlocked(); {
	case inputErr != nil:
		c.out.closeWithError(inputErr.Error())
	case c.server.isClosed():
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
