package server

import (
	"strings"

	"rankd/engine"
)

// keptCalls bounds the list of calls that a client keeps for reuse.
const keptCalls = 16 << 10

// dispatch gathers the calls for the engine, so that a pipeline takes one lock
// or one sync. Before the server's own commands it runs what it has gathered.
func (c *client) dispatch(args [][]byte) {
	command, err := c.resolve(args)
	if err == nil {
		err = c.permit(command)
	}
	switch c.meter.latest = command; {
	case err != nil:
		c.reject(command, err)
	case c.multi != nil && command.traits&neverQueued == 0:
		c.queue(command, args)
	case command.traits&gathers != 0:
		c.meter.count(c.server.stats, command, 0)
		if err := command.run(c, args); err != nil {
			c.gather(engine.Refusal(err.Error()))
		}
	case command.traits&runsAlone != 0:
		c.runAlone(engine.Call{Command: command.data, Args: args})
	case command.data != nil && !c.isOnlyListening():
		c.gather(engine.Call{Command: command.data, Args: args})
	default:
		if c.runCalls(); !c.closing {
			c.runOwn(command, args)
			c.sendIfEnough()
		}
	}
	if c.tracker.cachingChosen && c.multi == nil && (command == nil || !strings.HasPrefix(command.Name, "client|")) {
		c.runCalls()
		c.tracker.cachingChosen = false
	}
}

func (c *client) resolve(args [][]byte) (*command, error) {
	if c.last != nil && is(args[0], c.last.Name) && c.last.Accepts(len(args)) {
		return c.last, nil
	}
	found, err := c.server.commands.resolve(args)
	if err == nil && !found.isSubcommand() && found.subcommands == nil {
		c.last = found
	} else if found == nil && (is(args[0], "post") || is(args[0], "host:")) {
		// A web page can make a browser send this, with commands in the body.
		c.runCalls()
		c.refuse("ERR this port speaks the Redis protocol, not HTTP")
	}
	return found, err
}

func (c *client) permit(command *command) error {
	switch {
	case c.isStranger() && command.traits&beforeAuth == 0:
		return replyError("NOAUTH Authentication required.")
	case c.multi != nil && command.traits&notInMulti != 0:
		return replyError("ERR Command not allowed inside a transaction")
	case c.multi != nil && command.Flags&engine.Grows != 0:
		if refusal := c.server.node.GrowthRefusal(); refusal != "" {
			return replyError(refusal)
		}
	case c.isOnlyListening() && command.traits&whileListening == 0:
		return errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", command.Name)
	}
	return nil
}

// reject answers a command that cannot start. command is nil for an unknown one.
func (c *client) reject(command *command, err error) {
	message := err.Error()
	if command != nil {
		command.stats.rejected.Add(1)
	}
	if command != nil && command.Name == "exec" {
		c.multi = nil
		c.takeWatches()
		message = "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(message, "ERR ")
	} else if c.multi != nil {
		c.multi.spoil()
	}
	c.held.gatheredBytes += argBytes + len(message)
	c.gather(engine.Refusal(message))
}

func (c *client) gather(call engine.Call) {
	c.request.Calls = append(c.request.Calls, call)
	c.held.gatheredBytes += callBytes
}

func (c *client) runCalls() {
	calls := c.request.Calls
	for len(c.request.Calls) > 0 && !c.closing {
		answered := c.runSome()
		if c.request.Calls = c.request.Calls[answered:]; len(c.request.Calls) > 0 {
			c.sendIfEnough()
		}
		c.closing = c.closing || c.gone.Load()
	}
	c.meter.flush(c.server.stats)
	c.held.gatheredBytes = 0
	clear(calls) // They would keep a large input buffer alive.
	if c.request.Calls = calls[:0]; cap(calls) > keptCalls {
		c.request.Calls = nil
	}
}

// runAlone is for WATCH, whose result EXEC needs at hand, and for the blocking pops.
func (c *client) runAlone(call engine.Call) {
	switch {
	case call.Command.Flags&engine.Blocks != 0:
		if c.runCalls(); !c.closing {
			c.block(call)
		}
	case c.multi != nil:
		c.gather(engine.Refusal("ERR WATCH inside MULTI is not allowed"))
	default:
		c.watch(call)
	}
}

// runOwn runs a command of the server's.
func (c *client) runOwn(command *command, args [][]byte) {
	if command.traits&waits != 0 && !c.splicing {
		c.send()
	}
	c.Starting()
	start := len(c.out.Buffer)
	err := command.run(c, args)
	if command.traits&waits != 0 {
		c.Starting() // Waiting is not slowness.
		args = [][]byte{[]byte(command.title())}
	}
	if c.out.OverQuota() {
		err = errNoMemoryForReply
	} else if c.out.Overflowed() {
		err = errReplyTooLarge
	}
	if err != nil {
		c.out.Rewind(start)
		c.out.Error(err.Error())
	}
	c.noteRun(command, args, err, false)
}
