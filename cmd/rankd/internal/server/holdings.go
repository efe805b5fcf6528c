package server

import (
	"errors"
	"os"
	"time"

	"rankd/cmd/rankd/internal/budget"
)

const (
	// callBytes is a call in a list that grows by appending.
	callBytes = 64
	// argBytes is the slice of one argument.
	argBytes = 24
	// watchBytes and waitBytes are what one watched key, and one key of a blocking pop, take beside the name.
	watchBytes, waitBytes = 128, 384
	// snapshotBytes is an open snapshot's buffer and the piece under way.
	snapshotBytes = 1 << 20

	// A client that sends nothing for idleAfter gives up its buffers, if they pass idleBytes.
	idleAfter, idleBytes = 200 * time.Millisecond, 6 << 10
)

// holdings is a client's memory, except that of its input, its mailbox and its spool,
// which have charges of their own.
type holdings struct {
	account *budget.Account
	reply   replyQuota    // guarded by outMu
	calls   budget.Charge // those that are gathered
	session budget.Charge

	gatheredBytes, watchedBytes int
}

func (c *client) openHoldings(account *budget.Account) {
	c.held = holdings{account: account, reply: replyQuota{Charge: account.NewCharge()}, calls: account.NewCharge(), session: account.NewCharge()}
	c.input.Charge, c.mailbox.charge = account.NewCharge(), account.NewCharge()
	c.conn.ChargeTo(account)
}

func (c *client) hasBudget() bool { return c.settings.MaxMemoryBytes > 0 }

// sessionBytes is what the client holds from one command to the next.
func (c *client) sessionBytes() int {
	sizeBytes := len(c.name) + len(c.shown.library) + len(c.shown.libraryVersion) +
		c.held.watchedBytes + c.subscriptions.memoryBytes() + c.tracker.prefixBytes
	if c.multi != nil {
		sizeBytes += c.multi.sizeBytes
	}
	if c.snapshot != nil {
		sizeBytes += snapshotBytes
	}
	return sizeBytes
}

// sessionMayGrow reserves extraBytes, until settle.
func (c *client) sessionMayGrow(extraBytes int) bool {
	return c.held.session.Require(c.sessionBytes()+extraBytes) == nil
}

// boundGathered runs the gathered calls early if there is no memory to spare for more.
func (c *client) boundGathered() {
	h := &c.held
	if h.gatheredBytes <= max(h.calls.Bytes(), idleBytes) || !c.hasBudget() {
		return
	}
	if !h.calls.Prefer(2 * h.gatheredBytes) {
		c.runCalls()
		c.sendIfEnough()
	}
}

// settle brings the charges up to date once the input has been answered.
func (c *client) settle() {
	c.held.session.Set(c.sessionBytes())
	c.held.calls.Set(cap(c.request.Calls) * callBytes)
	if c.hasBudget() && c.keptBytes() > idleBytes && !c.server.pool.HasSpare() {
		c.dropKept()
		c.server.pool.Trim()
	}
}

// keptBytes is the memory of the empty buffers that are kept for speed, apart from the input's.
func (c *client) keptBytes() int { return cap(c.out.Buffer) + cap(c.request.Calls)*callBytes }

func (c *client) dropKept() {
	c.dropOutput()
	c.request.Calls = nil
	c.held.calls.Set(0)
}

func (c *client) dropOutput() {
	if len(c.out.Buffer) == 0 {
		c.out.Buffer = nil
		c.held.reply.Set(0)
	}
}

// awaitInput lets go of outMu while it waits. Under a budget it also lets go of large
// buffers that stay unused, or a pool of idle connections would look like a hoard.
func (c *client) awaitInput() error {
	mayIdle := c.hasBudget() && c.keptBytes()+c.input.SpareBytes() > idleBytes
	if mayIdle {
		c.setDeadline(time.Now().Add(idleAfter))
	}
	c.outMu.Unlock()
	err := c.fill()
	c.outMu.Lock()
	if !mayIdle {
		return err
	}
	c.setDeadline(time.Time{})
	if !errors.Is(err, os.ErrDeadlineExceeded) || c.server.isClosed() {
		return err
	}
	c.dropKept()
	c.input.Shrink()
	return nil
}
