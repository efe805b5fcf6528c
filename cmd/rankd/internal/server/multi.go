package server

import (
	"slices"

	"rankd/engine"
	"rankd/engine/resp"
)

// maxQueuedBytes bounds the commands of one transaction.
const maxQueuedBytes = 256 << 20

var replyOK, replyQueued = engine.Reply("+OK\r\n"), engine.Reply("+QUEUED\r\n")

// transaction is what a client has sent since MULTI.
type transaction struct {
	calls     []engine.Call
	own       []ownCall // one for each gap in calls
	sizeBytes int
	spoiled   bool
}

// ownCall is a command of the server's. It runs after the engine's.
type ownCall struct {
	command *command
	args    [][]byte
}

func (t *transaction) spoil() { *t = transaction{spoiled: true} }

func multi(c *client, _ [][]byte) error {
	if c.multi != nil {
		return replyError("ERR MULTI calls can not be nested")
	}
	c.multi = new(transaction)
	c.gather(replyOK)
	return nil
}

func (c *client) queue(command *command, args [][]byte) {
	t := c.multi
	if t.sizeBytes += callBytes + resp.ArgsBytes(args); t.sizeBytes > maxQueuedBytes {
		c.reject(command, errorf("ERR a transaction may hold at most %d bytes", maxQueuedBytes))
		return
	}
	if !t.spoiled && !c.sessionMayGrow(0) {
		c.reject(command, errNoMemoryForQueue)
		return
	}
	switch {
	case t.spoiled:
		t.sizeBytes = 0
	case command.data != nil:
		t.calls = append(t.calls, engine.Call{Command: command.data, Args: resp.CloneArgs(args)})
	default:
		t.calls, t.own = append(t.calls, engine.Gap()), append(t.own, ownCall{command, resp.CloneArgs(args)})
		if command.Name == "script|load" { // An EVALSHA later in the transaction needs it.
			_, _ = c.server.node.Engine().LoadScript(args[2])
		}
	}
	c.gather(replyQueued)
}

func exec(c *client, _ [][]byte) error {
	t := c.multi
	if t == nil {
		return replyError("ERR EXEC without MULTI")
	}
	c.multi = nil
	c.held.gatheredBytes += t.sizeBytes + c.held.watchedBytes
	call := engine.Exec(t.calls, c.takeWatches())
	if t.spoiled {
		return replyError("EXECABORT Transaction discarded because of previous errors.")
	}
	if t.own == nil {
		c.gather(call)
		return nil
	}
	c.runCalls()
	c.gather(call)
	c.runCalls()
	c.fillGaps(call.Transaction.Gaps, t.own)
	if slices.ContainsFunc(t.own, func(o ownCall) bool { return o.command.Name == "client|caching" || o.command.Name == "client|tracking" }) {
		c.disown(t.calls)
	}
	return nil
}

// fillGaps splices replies into that of a transaction, which ends the output. They are
// written after it and then moved into place, so that a large one is not copied whole.
func (c *client) fillGaps(gaps []int, own []ownCall) {
	if len(gaps) == 0 {
		return
	}
	end, offsets := len(c.out.Buffer), make([]int, 1, len(own)+1)
	c.splicing = true
	for _, call := range own {
		c.runOwn(call.command, call.args)
		offsets = append(offsets, len(c.out.Buffer)-end)
	}
	c.splicing = false
	buffer, replies := c.out.Buffer, slices.Clone(c.out.Buffer[end:])
	for i, gap := range slices.Backward(gaps) {
		copy(buffer[gap+offsets[i+1]:], buffer[gap:end])
		copy(buffer[gap+offsets[i]:], replies[offsets[i]:offsets[i+1]])
		end = gap
	}
}

func discard(c *client, _ [][]byte) error {
	if c.multi == nil {
		return replyError("ERR DISCARD without MULTI")
	}
	c.multi = nil
	c.takeWatches()
	c.gather(replyOK)
	return nil
}

func (c *client) watch(call engine.Call) {
	keys := call.Args[1:]
	extraBytes := resp.ArgsBytes(keys) + len(keys)*watchBytes
	if !c.sessionMayGrow(extraBytes) {
		c.reject(c.server.commands.byIndex[call.Command.Index], errNoMemoryForCommand)
		return
	}
	before := c.request.Watches.Len()
	c.gather(call)
	c.runCalls()
	if c.request.Watches.Len() > before {
		c.held.watchedBytes += extraBytes
	}
}

func unwatch(c *client, _ [][]byte) error {
	c.takeWatches()
	c.out.OK()
	return nil
}

func (c *client) takeWatches() (watches engine.Watches) {
	watches, c.request.Watches, c.held.watchedBytes = c.request.Watches, engine.Watches{}, 0
	return watches
}
