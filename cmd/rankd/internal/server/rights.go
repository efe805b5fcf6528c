package server

import (
	"strings"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
)

// followUsers brings the client's login up to date, and ends the client if it has lost its user or what it listens to.
func (c *Client) followUsers() {
	if t := c.server.users.current(); t != c.session.table {
		c.adoptUsers(t)
	}
}

func (c *Client) adoptUsers(t *userTable) {
	next, survives := c.session.judge(t, c.server.Commands)
	if survives {
		c.setLogin(next)
	} else {
		c.out.closing = true
	}
}

// judge returns the session's login as of a later table, and whether the connection may stay.
func (s *session) judge(t *userTable, commands *CommandTable) (next login, survives bool) {
	next, isValid := s.under(t)
	switch {
	case !isValid:
		return next, false
	case s.authenticated && !next.authenticated:
		return next, s.subscriptions.len() == 0 && !s.isMonitor && !s.tracker.on
	case !next.isRestricted || next.account.stored == s.account.stored:
		return next, true
	}
	for kind, names := range s.subscriptions.names {
		for name := range names {
			if !next.account.MayUseChannel([]byte(name), pubsub.Kind(kind) == pubsub.Pattern) {
				return next, false
			}
		}
	}
	return next, !s.isMonitor || next.account.MayRun(commands.byName["monitor"].Rights)
}

// isRevoked reports whether a change of users is about to end the client. Its pushes must not be sent meanwhile.
func (s *session) isRevoked(server *Server) bool {
	t := server.users.current()
	if t == s.table {
		return false
	}
	_, survives := s.judge(t, server.Commands)
	return !survives
}

func (c *Client) checkRights(command *Command, args [][]byte) error {
	if c.session.table.isLocked {
		return reply.Error(engine.Loading)
	}
	if c.session.needsAuth() && !command.Has(BeforeAuth) {
		return errNoAuth
	}
	denial := c.session.account.Check(command.Rights, args)
	if denial == nil {
		return nil
	}
	c.logDenial(denial, c.denialContext())
	if c.session.isInExec {
		return errRevokedInTransaction(denial)
	}
	return denial
}

// recheckRights is for a command that has just caught up with the leader, and so may have learnt of a change.
func (c *Client) recheckRights(command *Command, args [][]byte) error {
	c.followUsers()
	if c.out.closing {
		return errUserDeleted
	}
	return c.checkRights(command, args)
}

func errRevokedInTransaction(denial *acl.Denial) error {
	var reason string
	switch denial.Reason {
	case acl.DeniedKey:
		reason = "no permission to touch the specified keys"
	case acl.DeniedChannel:
		reason = "no permission to access one of the channels used as arguments"
	default:
		reason = "no permission to execute the command or subcommand"
	}
	return reply.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: " + reason)
}

// refuseRevoked replaces the engine's calls that the client may no longer make. The server's calls are checked as they run.
func (t *transaction) refuseRevoked(c *Client) {
	for i, call := range t.calls {
		if call.Command.Index < 0 {
			continue
		}
		if denial := c.session.account.Check(c.server.Commands.byIndex[call.Command.Index].Rights, call.Args); denial != nil {
			c.logDenial(denial, acl.Multi)
			t.calls[i] = engine.Refusal(errRevokedInTransaction(denial).Error())
		}
	}
}

func (c *Client) denialContext() acl.Context {
	if c.session.multi != nil || c.session.isInExec {
		return acl.Multi
	}
	return acl.TopLevel
}

func (c *Client) logDenial(denial *acl.Denial, where acl.Context) {
	c.publishProfile()
	c.server.logDenial(denial, where, describeClient(&c.handle))
}

func (s *Server) logDenial(denial *acl.Denial, where acl.Context, client string) {
	s.users.log.Add(denial, where, strings.TrimSuffix(client, "\n"), s.Settings().ACLLogMaxLen)
}
