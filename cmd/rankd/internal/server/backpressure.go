package server

import (
	"errors"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/engine"
)

// replyPatience is how long a read waits for the memory that others hold.
const replyPatience = 5 * time.Second

// awaitReader holds back a client's next commands while it is busy reading a large share of
// the budget. It does not wait for one that has stalled, which may be sending a long pipeline.
func (c *client) awaitReader() {
	const share = 8
	for c.hasBudget() && c.conn.Waiting() > 0 && c.conn.HeldBytes() > c.server.pool.LimitBytes()/share &&
		c.conn.Quiet() < stallAfter && !c.server.isClosed() {
		time.Sleep(time.Millisecond)
	}
}

// runSome is node.Run, except that a lone read whose reply found the budget in use waits
// its turn and runs again. It cannot wait where it is refused, as the engine is locked there.
func (c *client) runSome() (answered int) {
	start, quota := len(c.out.Buffer), &c.held.reply
	quota.deferredBytes, c.mayRunAgain = 0, c.hasBudget() && isPlainRead(c.request.Calls)
	answered = c.server.node.Run(&c.request)
	if !c.willRunAgain() {
		c.mayRunAgain = false
		return answered
	}
	deadline := time.Now().Add(replyPatience)
	c.takeBackReply(start)
	// Replies that grow side by side could all fail again, so they take turns.
	select {
	case c.server.replyTurn <- struct{}{}:
		defer func() { <-c.server.replyTurn }()
	case <-time.After(replyPatience):
	}
	for {
		err := quota.Await(2*quota.deferredBytes, deadline)
		if errors.Is(err, budget.ErrTooLarge) {
			err = quota.Await(quota.deferredBytes, deadline)
		}
		quota.deferredBytes, c.mayRunAgain = 0, err == nil && time.Now().Before(deadline) && !c.server.isClosed()
		answered = c.server.node.Run(&c.request)
		if !c.willRunAgain() {
			c.mayRunAgain = false
			return answered
		}
		c.takeBackReply(start)
	}
}

func (c *client) willRunAgain() bool { return c.mayRunAgain && c.held.reply.deferredBytes > 0 }

func isPlainRead(calls []engine.Call) bool {
	return len(calls) == 1 && calls[0].Command.Flags&(engine.ReadOnly|engine.NoScript|engine.Write) == engine.ReadOnly
}

// takeBackReply frees the buffer of a reply that was refused, and keeps the replies before it.
func (c *client) takeBackReply(start int) {
	c.out.Buffer = append([]byte(nil), c.out.Buffer[:start]...)
	c.held.reply.Set(cap(c.out.Buffer))
}
