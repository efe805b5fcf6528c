package server

import (
	"strings"

	"rankd/cmd/rankd/internal/clustermode"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/resp"
	"rankd/engine/slot"
	"rankd/raftfsm"
)

// OnlyOnClusterPort makes a command and its subcommands answer on the other ports as a Redis without cluster
// support does. Some clients choose their mode by that error.
func (c *Command) OnlyOnClusterPort() *Command {
	for _, sub := range c.Subcommands {
		sub.OnlyOnClusterPort()
	}
	if run := c.run; run != nil {
		c.run = func(client *Client, args [][]byte) error {
			if !client.onClusterPort() {
				return reply.Error("ERR This instance has cluster support disabled")
			}
			return run(client, args)
		}
	}
	return c
}

// asking has no effect. One group serves a slot until the next has all of it, so no client is ever sent ASK.
func asking(c *Client, _ [][]byte) error {
	c.out.OK()
	return nil
}

// Mode is the client's kind of server, in the words of HELLO and INFO.
func (ctx Context) Mode() string {
	if ctx.OnClusterPort() {
		return "cluster"
	}
	return "standalone"
}

// IsMaster reports whether this client is told that the node is the master.
func (ctx Context) IsMaster(status raftfsm.ClusterStatus) bool {
	if ctx.Server.IsMaster(status) {
		return true
	}
	if !ctx.OnClusterPort() || status.Leader.ID == "" {
		return false
	}
	master, _ := clustermode.Master(ctx.Server.Groups.Local())
	return master.ID == status.Self.ID
}

// checkClusterCall refuses what Redis Cluster refuses before it runs or queues a command. It does so whether or
// not sharding is enabled, so that an application can be tried on the cluster port first.
//
// The redirects here go by what this node knows. Ownership is checked again when the call runs.
func (c *Client) checkClusterCall(command *Command, args [][]byte) error {
	n := engine.NoSlot
	switch {
	case command.Has(NamesShardChannels):
		n = slotOfChannels(command, args)
	case command.Has(namesDatabase):
		if err := checkDatabase(command, args); err != nil {
			return err
		}
		fallthrough
	case command.data != nil:
		call := engine.Call{Command: command.data, Args: args}
		n = call.Slot()
	}
	switch {
	case n == engine.ManySlots:
		return reply.Error(engine.CrossSlot)
	case n == engine.NoSlot, command.Has(leavesChannels):
		return nil
	}
	needsLeader := c.server.isSharded() && continuesScan(command, args)
	redirect := c.checkSlot(command, n, needsLeader)
	if redirect == nil || !c.server.isSharded() {
		return redirect
	}
	// Any node can reach the parts of a spread board, and sending all of its clients to one would undo the spreading.
	if (!needsLeader || c.batch.request.MaxLag == 0) && c.mayForwardToParts(command, args, n) {
		return nil
	}
	if command.Flags&engine.Write != 0 || strings.HasPrefix(redirect.Error(), "MOVED ") {
		c.noteRedirect(n)
	}
	return redirect
}

// mayForwardToParts is false once the client has been redirected for the slot. The client may have yet to repeat
// that call at the other node, and a later call that ran here would overtake it.
func (c *Client) mayForwardToParts(command *Command, args [][]byte, n int) bool {
	if command.data == nil || c.session.multi != nil || c.redirected != nil && c.redirected.Has(n) {
		return false
	}
	return c.server.Router.GoesToParts(&engine.Call{Command: command.data, Args: args})
}

func (c *Client) noteRedirect(n int) {
	if c.redirected == nil {
		c.redirected = new(slot.Set)
	}
	c.redirected.Add(n)
}

// continuesScan reports whether a call has a cursor that fits only one node's copy of its key. The leader must
// answer it, or else a client that spreads its reads over the replicas would start its scan again and again.
func continuesScan(command *Command, args [][]byte) bool {
	switch command.Name {
	case "zscan", "hscan", "sscan", "lb.dump":
		return string(args[2]) != "0"
	}
	return false
}

func (c *Client) checkSlot(command *Command, n int, needsLeader bool) error {
	groups, isChannel := c.server.Groups, command.Has(NamesShardChannels)
	if table := c.server.node.Engine().Slots(); table != nil && !table.Serves(n) {
		// A call for a slot that is about to arrive goes on to the router, which may wait for it.
		view := groups.View()
		if view != nil && (isChannel || table.State(n) == handover.Elsewhere) {
			if owner := view.Owner(n); owner != nil && !owner.IsLocal {
				return reply.Error(clustermode.Redirect(n, owner))
			}
		}
	}
	if isChannel || c.batch.request.MaxLag > 0 && command.Flags&engine.Write == 0 && !needsLeader {
		return nil
	}
	// A follower could forward the call, but then its client would never learn of the shorter way.
	if local := groups.Local(); local.Leader.ClusterAddress != "" && local.Leader.ID != groups.Self().ID {
		return reply.Error(clustermode.Redirect(n, local))
	}
	return nil
}

// redirect returns the error for a call whose slot belongs to a group.
func (c *Client) redirect(n int, group string) string {
	c.noteRedirect(n)
	view := c.server.Groups.View()
	if view == nil {
		return clustermode.Redirect(n, c.server.Groups.Local())
	}
	return clustermode.Redirect(n, view.Group(group))
}

func slotOfChannels(command *Command, args [][]byte) int {
	channels := args[1:]
	if command.RunsInEngine() {
		channels = channels[:1] // The rest of SPUBLISH is its message.
	}
	found := engine.NoSlot
	for _, channel := range channels {
		n := slot.Of(channel)
		if found != engine.NoSlot && n != found {
			return engine.ManySlots
		}
		found = n
	}
	return found
}

func checkDatabase(command *Command, args [][]byte) error {
	isOther := func(arg []byte) bool {
		db, isNumber := resp.ParseInt(arg)
		return isNumber && db != 0
	}
	switch command.Name {
	case "copy":
		for i := 3; i+1 < len(args); i++ {
			if resp.Is(args[i], "db") && isOther(args[i+1]) {
				return reply.Error("ERR DB index is out of range")
			}
		}
		return nil
	case "select":
		if !isOther(args[1]) {
			return nil
		}
	}
	return reply.Errorf("ERR %s is not allowed in cluster mode", command.title())
}

// execInOneSlot is EXEC. Once sharding is enabled, the engine makes the same check for all ports.
func execInOneSlot(c *Client, args [][]byte) error {
	if t := c.session.multi; t != nil && c.onClusterPort() {
		if call := engine.Exec(t.calls, engine.Watches{}); call.Slot() == engine.ManySlots {
			c.session.multi = nil
			c.takeWatches()
			return reply.Error(engine.CrossSlot)
		}
	}
	return exec(c, args)
}
