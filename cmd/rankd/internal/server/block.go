package server

import (
	"errors"
	"os"
	"time"

	"rankd/cmd/rankd/internal/blocking"
	"rankd/cmd/rankd/internal/frame"
	"rankd/engine"
	"rankd/engine/resp"
)

// block runs a blocking pop. It goes on reading the socket, which is the only
// way to learn that the client has left; whoever ends the wait interrupts that.
func (c *client) block(call engine.Call) {
	if !c.sessionMayGrow(2*resp.ArgsBytes(call.Args) + len(call.Args)*waitBytes) {
		c.reject(c.server.commands.byIndex[call.Command.Index], errNoMemoryForCommand)
		return
	}
	call.Args = resp.CloneArgs(call.Args)
	keys, timeout, err := call.Wait()
	if err != nil || c.request.Declined != "" || c.server.node.Status().Loading {
		c.gather(call) // It gets its error in the usual way.
		return
	}
	// A follower has to see what is there before it says that nothing is.
	if err := c.server.node.CatchUp(); err != nil {
		c.request.Declined = "TRYAGAIN the command was not done: " + err.Error()
		c.gather(call)
		return
	}
	w := &blocking.Waiter{Keys: keys, Wake: c.interrupt}
	w.Request.Request = engine.Request{
		DB: c.request.DB, Calls: []engine.Call{call}, Caller: c,
		Out: &resp.Writer{RESP3: c.out.RESP3, LimitBytes: c.out.LimitBytes},
	}
	quota := replyQuota{Charge: c.held.account.NewCharge()}
	defer quota.Set(0)
	if c.hasBudget() {
		w.Request.Out.Quota = &quota
	}
	if timeout > 0 {
		_ = c.conn.SetReadDeadline(time.Now().Add(timeout))
	}
	c.show()
	c.send()
	if c.hasBudget() {
		c.dropKept()
		c.input.Shrink()
	}
	c.shown.setBlocked(true)
	c.outMu.Unlock()
	c.server.blocking.Add(w)
	err = c.awaitInterrupt()
	served := c.server.blocking.Remove(w)
	c.outMu.Lock()
	failed := c.shown.setBlocked(false)
	c.endWait()

	switch {
	case served:
		c.takeOver(w.Request.Out.Buffer, &quota.Charge)
		c.request.Declined = w.Request.Declined
	case err != nil:
		c.refuse(err.Error())
	case c.server.isClosed():
		c.closing = true
	case failed:
		c.out.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		c.out.NullArray()
	}
}

// endWait lifts the deadline, unless it is also the one that stops the server.
func (c *client) endWait() {
	c.meter.arrival = c.server.stats.clock()
	c.setDeadline(time.Time{})
}

func (c *client) awaitInterrupt() error {
	for !c.server.isClosed() {
		if err := c.fill(); errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if errors.Is(err, frame.ErrNoMemory) {
			return replyError("OOM the commands behind a blocking pop need more memory than 'maxmemory' leaves for clients")
		} else if err != nil {
			return replyError("ERR the connection ended during a blocking pop")
		}
		if c.input.Buffered() > commandLimits.CommandBytes {
			return errorf("ERR more than %d bytes of commands wait behind a blocking pop", commandLimits.CommandBytes)
		}
	}
	return nil
}

func clientUnblock(c *client, args [][]byte) error {
	fails := len(args) == 4 && is(args[3], "error")
	switch {
	case len(args) > 4:
		return errSubcommandArgs(args)
	case len(args) == 4 && !fails && !is(args[3], "timeout"):
		return replyError("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, ok := resp.ParseInt(args[2])
	if !ok {
		return errNotInteger
	}
	other := c.server.clientByID(id)
	c.out.Flag(other != nil && other.unblock(fails))
	return nil
}

func (c *client) unblock(fails bool) (wasBlocked bool) {
	c.shown.mu.Lock()
	defer c.shown.mu.Unlock()
	if wasBlocked = c.shown.blocked; wasBlocked {
		c.shown.blocked, c.shown.unblockFails = false, fails
		c.interrupt()
	}
	return wasBlocked
}

// setBlocked reports whether CLIENT UNBLOCK asked for an error.
func (s *shownState) setBlocked(blocked bool) (fails bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fails, s.blocked, s.unblockFails = s.unblockFails, blocked, false
	return fails
}

// poll repeats a check until it holds, the time is up or the client has left. 0 is no
// limit. It reads the socket meanwhile, which only a command that waits may do.
func (c *client) poll(milliseconds int, holds func() bool) {
	defer c.endWait()
	for started, pause := time.Now(), time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if milliseconds > 0 && time.Since(started).Milliseconds() >= int64(milliseconds) {
			return
		}
		_ = c.conn.SetReadDeadline(time.Now().Add(pause))
		if c.awaitInterrupt() != nil || c.server.isClosed() {
			c.closing = true
			return
		}
	}
}
