package server

import (
	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// A Handler runs a command that another package has declared. Its arguments start with the
// command's name and fit its arity. It writes the reply, or returns an error to send instead.
type Handler func(ctx Context, args [][]byte) error

// Context is what a Handler may use while it runs.
type Context struct {
	Out    *resp.Writer
	Server *Server
	Node   *raftfsm.Node
	// Settings are those that were in force when the client's input arrived.
	Settings *config.Values

	client *Client
}

func newContext(c *Client) Context {
	return Context{Out: &c.out.Writer, Server: c.server, Node: c.server.node, Settings: c.session.settings, client: c}
}

// UpdateSettings lets change edit a copy of the server's settings. Unless change fails, the
// copy then comes into force, already for the client's next command.
func (ctx Context) UpdateSettings(change func(*config.Values) error) error {
	values, err := ctx.Server.updateSettings(change)
	if err == nil {
		ctx.client.session.settings = values
		ctx.client.announceSettings()
	}
	return err
}

// SessionStats looks at every client. It sees the caller's state as of this command.
func (ctx Context) SessionStats() SessionStats {
	ctx.client.publishProfile()
	return ctx.Server.sessionStats()
}

// ConfirmRights is for a call whose effect would outlast its user. It fails unless the cluster's latest users
// allow the call, whereas other calls go by the last known users during an outage. It may block.
func (ctx Context) ConfirmRights(args [][]byte) error {
	if !ctx.Server.users.mayLag() {
		return nil
	}
	if ctx.Node.Status().Loading {
		return reply.Error(engine.Loading)
	}
	if err := ctx.Node.CatchUp(); err != nil {
		return reply.Errorf("TRYAGAIN the command was not done, because this node cannot confirm the user's rights: %v", err)
	}
	command, _ := ctx.Server.Commands.Resolve(args) // Dispatch has resolved the same arguments.
	return ctx.client.recheckRights(command, args)
}

// UserName is the name of the client's user.
func (ctx Context) UserName() string { return ctx.client.session.account.Name() }

// CloseClient ends the client once the replies so far have been sent.
func (ctx Context) CloseClient() { ctx.client.out.closing = true }
