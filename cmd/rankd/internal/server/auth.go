package server

import (
	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
)

const errNoAuth reply.Error = "NOAUTH Authentication required."

// startSignIn lets a follower learn the latest passwords before it runs AUTH or HELLO.
func startSignIn(c *Client, command *Command, args [][]byte) {
	users := &c.server.users
	if !users.mayLag() || command.Name == "hello" && len(args) <= 2 {
		c.runAfterBatch(command, args)
		return
	}
	c.afterBatch(func() { c.afterTask(users.CatchUp, func() { c.runAfterBatch(command, args) }) })
}

func auth(c *Client, args [][]byte) error {
	user := []byte(acl.DefaultName)
	switch {
	case len(args) > 3:
		return reply.ErrSyntax
	case len(args) == 3:
		user = args[1]
	case c.server.users.current().defaultAccount.NoPass():
		return reply.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := authenticate(c, args[0], user, args[len(args)-1]); err != nil {
		return err
	}
	c.out.OK()
	return nil
}

func authenticate(c *Client, commandName, user, password []byte) error {
	t := c.server.users.current()
	a := t.authenticate(string(user), password)
	if a == nil {
		denial := &acl.Denial{Reason: acl.DeniedAuth, User: string(user), Object: string(commandName)}
		c.logDenial(denial, c.denialContext())
		return denial
	}
	c.setLogin(newLogin(t, a, password))
	c.publishProfile() // CLIENT KILL USER must find the client at once.
	return nil
}

func (c *Client) setLogin(l login) {
	c.session.login, c.in.Limits = l, commandLimits
	if l.needsAuth() {
		c.in.Limits = unauthenticatedLimits
	}
}
