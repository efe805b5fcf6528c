package server

import (
	"context"
	"errors"
	"strings"

	"rankd/cmd/rankd/internal/changes"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/shared"
	"rankd/engine"
)

// sharing holds what the server needs for the commands that concern all groups. It is unused while sharding is off.
type sharing struct {
	settings *shared.Settings
	feed     *changes.Feed
	lifetime context.Context
}

// startSharing must be called before the node recovers.
func (s *Server) startSharing() *sharing {
	lifetime, end := context.WithCancel(context.Background())
	h := &sharing{settings: shared.New(s.node, s.Groups, s.Logger), feed: changes.New(s.node, s.Groups), lifetime: lifetime}
	s.Router.Gate, s.Router.Hooks.AwaitUsers = h.settings, h.settings.AwaitUsers
	s.background.Go(func() { h.settings.Run(lifetime) })
	s.background.Go(func() {
		<-s.closed
		end()
	})
	return h
}

// SharedSettings keeps the users, bans and other settings the same in all groups. It is nil if the server has no Groups.
func (s *Server) SharedSettings() *shared.Settings {
	if s.users.sharing == nil {
		return nil
	}
	return s.users.sharing.settings
}

// Feed reads the change feed of all groups. It may be used only while sharding is on.
func (s *Server) Feed() *changes.Feed { return s.users.sharing.feed }

func (s *Server) sharesWithGroups() bool {
	return s.isSharded() && s.users.sharing != nil
}

// forAllGroups makes the start of an engine's command that has another handler while sharding is on. That handler may block.
func forAllGroups(run func(c *Client, command *Command, args [][]byte) error) func(*Client, *Command, [][]byte) {
	return func(c *Client, command *Command, args [][]byte) {
		call := engine.Call{Command: command.data, Args: args}
		if !c.server.sharesWithGroups() {
			c.batch.add(call)
			return
		}
		c.afterBatch(func() {
			c.out.dropUnwantedReplies()
			if c.out.closing {
				return
			}
			c.afterTask(func() {
				c.meter.Starting()
				replyStart, err := len(c.out.Buffer), c.checkForAllGroups(command, args)
				if err == nil {
					err = run(c, command, args)
				}
				c.declineRestAfter(err)
				c.endReply(command, args, replyStart, err)
			}, c.out.sendIfFull)
		})
	}
}

// declineRestAfter refuses the rest of a pipeline after an error on which clients repeat all of it, which would do the later writes twice.
func (c *Client) declineRestAfter(err error) {
	if err == nil {
		return
	}
	if code, _, _ := strings.Cut(err.Error(), " "); code == "TRYAGAIN" || code == "CLUSTERDOWN" {
		c.batch.request.Declined = err.Error()
	}
}

// checkForAllGroups makes the checks that the node makes for other calls, after the call has waited for its turn.
func (c *Client) checkForAllGroups(command *Command, args [][]byte) error {
	switch {
	case c.server.node.Status().Loading:
		return reply.Error(engine.Loading)
	case c.batch.request.Declined != "": // A later call of a pipeline must not overtake one that the client will repeat.
		return reply.Error(c.batch.request.Declined)
	case c.batch.request.DB != 0:
		return reply.Error("ERR only database 0 exists while sharding is on; send SELECT 0")
	}
	return c.recheckRights(command, args)
}

// startSharedChange starts a command that changes bans, templates or the feed's settings.
var startSharedChange = forAllGroups(func(c *Client, command *Command, args [][]byte) error {
	answer, err := c.makeSharedChange(command, args)
	c.out.Raw(answer)
	return err
})

// makeSharedChange lets the home refuse a call that was checked against other users than its own, and then checks the call again.
func (c *Client) makeSharedChange(command *Command, args [][]byte) (answer []byte, err error) {
	const attempts = 10
	h := c.server.users.sharing
	for range attempts {
		answer, err = h.settings.Make(h.lifetime, shared.Change{Args: args, UsersVersion: c.session.table.version, Grows: command.Flags&engine.Grows != 0})
		if !errors.Is(err, shared.ErrUsersChanged) || h.settings.CatchUp(h.lifetime) != nil {
			break
		}
		if err := c.recheckRights(command, args); err != nil {
			return nil, err
		}
	}
	return answer, err
}

// startTokens starts LB.TOKENS. The cap holds for each group, so it reports the tokens of the fullest one.
var startTokens = forAllGroups(func(c *Client, command *Command, args [][]byte) error {
	h, out := c.server.users.sharing, &c.out.Writer
	if len(args) > 1 {
		if _, err := c.makeSharedChange(command, args); err != nil {
			return err
		}
	}
	tokens := h.settings.Tokens(h.lifetime)
	out.Map(3)
	writeNumber(out, "window", tokens.WindowSeconds, true)
	writeNumber(out, "cap", tokens.Cap, true)
	writeNumber(out, "held", tokens.Held, tokens.IsHeldKnown)
	return nil
})
