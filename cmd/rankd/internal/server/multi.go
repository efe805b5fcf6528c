package server

import (
	"slices"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

const (
	// maxQueuedBytes bounds the commands of one transaction.
	maxQueuedBytes = 256 << 20
	// watchBytes is the memory of one watched key, beside the key's name.
	watchBytes = 128
)

var replyOK, replyQueued = engine.Reply("+OK\r\n"), engine.Reply("+QUEUED\r\n")

// transaction is what a client has sent since MULTI.
type transaction struct {
	calls       []engine.Call
	serverCalls []serverCall // has one for each gap in calls
	traits      Traits       // of all the server calls together
	sizeBytes   int
	users       *userTable // as they were at MULTI
	aborted     bool       // a command was rejected, so EXEC will fail
}

// serverCall is a call of one of the server's own commands. It runs after the engine's calls.
type serverCall struct {
	command *Command
	args    [][]byte
}

func (t *transaction) abort() { *t = transaction{aborted: true} }

func multi(c *Client, _ [][]byte) error {
	if c.session.multi != nil {
		return reply.Error("ERR MULTI calls can not be nested")
	}
	c.session.multi = &transaction{users: c.session.table}
	c.batch.add(replyOK)
	return nil
}

func (c *Client) queue(command *Command, args [][]byte) {
	t := c.session.multi
	t.sizeBytes += callBytes + resp.ArgsBytes(args)
	if t.sizeBytes > maxQueuedBytes {
		c.reject(command, reply.Errorf("ERR a transaction may hold at most %d bytes", maxQueuedBytes))
		return
	}
	if !t.aborted && !c.session.reserve(0) {
		c.reject(command, errNoMemoryForQueue)
		return
	}
	switch {
	case t.aborted:
		t.sizeBytes = 0
	case command.data != nil:
		t.calls = append(t.calls, engine.Call{Command: command.data, Args: resp.CloneArgs(args)})
	default:
		t.calls = append(t.calls, engine.Gap())
		t.serverCalls = append(t.serverCalls, serverCall{command, resp.CloneArgs(args)})
		t.traits |= command.traits
		if command.onQueue != nil {
			command.onQueue(c, args)
		}
	}
	c.batch.add(replyQueued)
}

func exec(c *Client, _ [][]byte) error {
	t := c.session.multi
	if t == nil {
		return reply.Error("ERR EXEC without MULTI")
	}
	c.session.multi = nil
	c.batch.sizeBytes += t.sizeBytes + c.session.watchedBytes
	if c.session.isRestricted && t.users != c.session.table {
		t.refuseRevoked(c)
	}
	call := engine.Exec(t.calls, c.takeWatches())
	switch {
	case t.aborted:
		return reply.Error("EXECABORT Transaction discarded because of previous errors.")
	case t.serverCalls == nil:
		c.batch.add(call)
	default:
		// The transaction is a batch of its own, so that its reply ends the output buffer.
		c.afterBatch(func() {
			c.batch.add(call)
			c.afterBatch(func() { t.finish(c, call.Transaction.Gaps) })
		})
	}
	return nil
}

// finish runs the server calls, once the engine has run the others.
func (t *transaction) finish(c *Client, gaps []int) {
	invalidate := func() {
		if t.traits&changesTracking != 0 {
			c.session.tracker.invalidateUntrackedReads(t.calls)
		}
	}
	if t.traits&MayBlock != 0 {
		c.afterTask(func() { t.fillGaps(c, gaps) }, invalidate)
	} else {
		t.fillGaps(c, gaps)
		invalidate()
	}
}

// fillGaps inserts the replies of the server calls into the transaction's reply, which ends the
// output. They are written after it and then moved into place, so that a large reply of the
// transaction is not copied to a new buffer.
func (t *transaction) fillGaps(c *Client, gaps []int) {
	if len(gaps) == 0 {
		return
	}
	end, offsets := len(c.out.Buffer), make([]int, 1, len(t.serverCalls)+1)
	c.out.holdsPushes, c.session.isInExec = true, true
	for _, call := range t.serverCalls {
		c.run(call.command, call.args)
		offsets = append(offsets, len(c.out.Buffer)-end)
	}
	c.out.holdsPushes, c.session.isInExec = false, false
	buffer, replies := c.out.Buffer, slices.Clone(c.out.Buffer[end:])
	for i, gap := range slices.Backward(gaps) {
		copy(buffer[gap+offsets[i+1]:], buffer[gap:end])
		copy(buffer[gap+offsets[i]:], replies[offsets[i]:offsets[i+1]])
		end = gap
	}
}

func discard(c *Client, _ [][]byte) error {
	if c.session.multi == nil {
		return reply.Error("ERR DISCARD without MULTI")
	}
	c.session.multi = nil
	c.takeWatches()
	c.batch.add(replyOK)
	return nil
}

// startWatch flushes the batch, because a later EXEC needs the watches when it is dispatched.
func startWatch(c *Client, command *Command, args [][]byte) {
	if c.session.multi != nil {
		c.batch.add(engine.Refusal("ERR WATCH inside MULTI is not allowed"))
		return
	}
	keys := args[1:]
	extraBytes := resp.ArgsBytes(keys) + len(keys)*watchBytes
	if !c.session.reserve(extraBytes) {
		c.reject(command, errNoMemoryForCommand)
		return
	}
	before := c.batch.request.Watches.Len()
	c.batch.add(engine.Call{Command: command.data, Args: args})
	c.afterBatch(func() {
		if c.batch.request.Watches.Len() > before {
			c.session.watchedBytes += extraBytes
		}
	})
}

func unwatch(c *Client, _ [][]byte) error {
	c.takeWatches()
	c.out.OK()
	return nil
}
