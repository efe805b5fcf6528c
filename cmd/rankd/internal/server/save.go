package server

import (
	"errors"

	"rankd/raftfsm"
)

func save(c *client, _ [][]byte) error {
	if err := c.server.node.Save(); err != nil {
		return saveError(err)
	}
	c.out.OK()
	return nil
}

func bgsave(c *client, args [][]byte) error {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "schedule") {
		return errSyntax
	}
	if err := c.server.node.StartSave(); err != nil {
		return saveError(err)
	}
	c.out.Status("Background saving started")
	return nil
}

func saveError(err error) error {
	switch {
	case errors.Is(err, raftfsm.ErrSaving):
		return replyError("ERR Background save already in progress")
	case errors.Is(err, raftfsm.ErrLoading):
		return errLoading
	}
	return errorf("ERR the snapshot failed: %v", err)
}

func lastsave(c *client, _ [][]byte) error {
	c.out.Int(int(c.server.node.Status().LastSave.Unix()))
	return nil
}

// shutdown sends no reply when it works, as in Redis.
func shutdown(c *client, args [][]byte) error {
	var saves, skips, forced, aborts bool
	for _, arg := range args[1:] {
		switch {
		case is(arg, "save"):
			saves = true
		case is(arg, "nosave"):
			skips = true
		case is(arg, "force"):
			forced = true
		case is(arg, "abort"):
			aborts = true
		case !is(arg, "now"):
			return errSyntax
		}
	}
	switch {
	case saves && skips, aborts && len(args) > 2:
		return errSyntax
	case aborts:
		return replyError("ERR No shutdown in progress.")
	case saves && c.server.node.Save() != nil && !forced:
		return replyError("ERR Errors trying to SHUTDOWN. Check logs.")
	}
	c.closing = true
	c.server.Shutdown()
	return nil
}
