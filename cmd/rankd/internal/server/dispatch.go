package server

import (
	"strings"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

// dispatch starts one command. The engine's commands join the batch. The server's own
// commands run once the batch has been answered, so that the replies stay in order.
func (c *Client) dispatch(args [][]byte) {
	c.batch.sizeBytes += len(args) * argBytes
	command, err := c.resolve(args)
	if err == nil {
		err = c.permit(command, args)
	}
	if err == nil && c.onClusterPort() {
		err = c.checkClusterCall(command, args)
	}
	c.meter.latest, c.unfinished = command, true
	switch {
	case command == nil && isHTTP(args[0]):
		c.afterBatch(func() { c.out.closeWithError("ERR this port speaks the Redis protocol, not HTTP") })
	case err != nil:
		c.reject(command, err)
	case c.session.multi != nil && !command.Has(neverQueued):
		c.queue(command, args)
	case c.server.monitors.exist():
		c.startMonitored(command, args)
	default:
		c.start(command, args)
	}
}

func (c *Client) start(command *Command, args [][]byte) {
	switch {
	case command.start != nil:
		command.start(c, command, args)
	case command.data != nil && !c.out.isSubscribeOnly():
		c.batch.add(engine.Call{Command: command.data, Args: args})
	case command.Has(repliesInBatch):
		c.meter.count(command, 0)
		if err := command.run(c, args); err != nil {
			c.batch.add(engine.Refusal(err.Error()))
		}
	default:
		c.runAfterBatch(command, args)
	}
}

// isHTTP recognises a request that a web page has made a browser send, with commands in its body.
func isHTTP(firstWord []byte) bool { return resp.Is(firstWord, "post") || resp.Is(firstWord, "host:") }

// finishCommand flushes the batch early if the latest command has used up a CLIENT CACHING or a
// CLIENT REPLY SKIP, if monitors wait for its outcome, or if the budget cannot spare the memory for more calls.
func (c *Client) finishCommand() {
	c.unfinished = false
	if c.server.isSharded() && c.keepPublishOrder() {
		return
	}
	s, command := &c.session, c.meter.latest
	usesCachingChoice := s.tracker.cachingChosen && s.multi == nil && (command == nil || !command.Has(keepsCachingChoice))
	switch {
	case usesCachingChoice || c.out.isSkipping() || c.meter.trace != nil:
		c.afterBatch(func() {
			s.tracker.cachingChosen = s.tracker.cachingChosen && !usesCachingChoice
			c.endTrace()
			c.out.advanceSkip()
			c.out.sendIfFull()
		})
	case s.hasBudget() && !c.batch.mayGrow():
		c.afterBatch(c.out.sendIfFull)
	}
}

func (c *Client) resolve(args [][]byte) (*Command, error) {
	if last := c.lastResolved; last != nil && resp.Is(args[0], last.Name) && last.Accepts(len(args)) {
		return last, nil
	}
	found, err := c.server.Commands.Resolve(args)
	if err == nil && !found.isSubcommand && found.Subcommands == nil {
		c.lastResolved = found
	}
	return found, err
}

func (c *Client) permit(command *Command, args [][]byte) error {
	if c.session.isLimited() {
		if err := c.checkRights(command, args); err != nil {
			return err
		}
	}
	inTransaction := c.session.multi != nil
	switch {
	case c.session.isMonitor && command.usesKeyspace():
		return reply.Error("ERR Replica can't interact with the keyspace")
	case inTransaction && command.Has(NotInMulti):
		return reply.Error("ERR Command not allowed inside a transaction")
	case c.server.node.Frozen && command.Flags&engine.Write != 0:
		// The node would refuse the write too, but only after a blocking pop had waited or a long write had been precomputed.
		return reply.Error(c.server.node.WriteRefusal())
	case inTransaction && command.Flags&engine.Grows != 0:
		if refusal := c.server.node.GrowthRefusal(); refusal != "" {
			return reply.Error(refusal)
		}
	case c.out.isSubscribeOnly() && !command.Has(whileSubscribed):
		return reply.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", command.Name)
	}
	return nil
}

// reject answers a command that cannot start. The command is nil if it is unknown.
func (c *Client) reject(command *Command, err error) {
	message := err.Error()
	if command != nil {
		command.counters.rejected.Add(1)
	}
	if command != nil && command.Has(runsTransaction) {
		c.session.multi = nil
		c.takeWatches()
		message = "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(message, "ERR ")
	} else if c.session.multi != nil {
		c.session.multi.abort()
	}
	c.batch.sizeBytes += argBytes + len(message)
	c.batch.add(engine.Refusal(message))
}

func (c *Client) runAfterBatch(command *Command, args [][]byte) {
	c.afterBatch(func() {
		c.out.dropUnwantedReplies() // A handler may do this too, which must not move the start of its reply.
		switch {
		case c.out.closing:
		case command.Has(MayBlock):
			c.afterTask(func() { c.run(command, args) }, c.out.sendIfFull)
		default:
			c.run(command, args)
			if c.task == nil { // Otherwise the reply waits for other groups.
				c.out.sendIfFull()
			}
		}
	})
}

// run calls the handler of one of the server's own commands.
func (c *Client) run(command *Command, args [][]byte) {
	c.meter.Starting()
	replyStart := len(c.out.Buffer)
	var err error
	if users := &c.server.users; command.Flags&admin != 0 && users.mayLag() {
		users.CatchUp() // The command may not pass through the leader, so nothing else would notice outdated rights.
		err = c.recheckRights(command, args)
	} else if c.session.isLimited() { // The rights may have changed while the command waited.
		err = c.checkRights(command, args)
	}
	if err == nil {
		err = command.run(c, args)
	}
	c.endReply(command, args, replyStart, err)
}

// endReply replaces the reply with an error if the command has failed or the reply is too
// large, and counts the call.
func (c *Client) endReply(command *Command, args [][]byte, replyStart int, err error) {
	if command.Has(untimed) {
		c.meter.Starting()
		args = [][]byte{[]byte(command.title())}
	}
	if c.out.OverQuota() {
		err = errNoMemoryForReply
	} else if c.out.Overflowed() {
		err = errReplyTooLarge
	}
	if err != nil {
		c.out.Rewind(replyStart)
		c.out.Error(err.Error())
	}
	c.meter.record(command, args, err, false)
}
