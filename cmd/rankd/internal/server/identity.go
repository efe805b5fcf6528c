package server

import (
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

func clientID(c *Client, _ [][]byte) error {
	c.out.Int(c.handle.id)
	return nil
}

func clientSetName(c *Client, args [][]byte) error {
	if !isPlainWord(args[2]) {
		return errClientName
	}
	c.session.name = string(args[2])
	c.out.OK()
	return nil
}

func clientGetName(c *Client, _ [][]byte) error {
	if c.session.name == "" {
		c.out.Null()
	} else {
		c.out.Text(c.session.name)
	}
	return nil
}

func clientSetInfo(c *Client, args [][]byte) error {
	field := &c.session.library
	if resp.Is(args[2], "lib-ver") {
		field = &c.session.libraryVersion
	} else if !resp.Is(args[2], "lib-name") {
		return reply.Errorf("ERR Unrecognized option '%s'", reply.Truncate(args[2]))
	}
	if !isPlainWord(args[3]) {
		return reply.Errorf("ERR %s cannot contain spaces, newlines or special characters.", args[2])
	}
	*field = string(args[3])
	c.publishProfile()
	c.out.OK()
	return nil
}

// clientIgnoredSwitch accepts a switch of Redis's that has no effect here.
func clientIgnoredSwitch(c *Client, args [][]byte) error {
	if !resp.Is(args[2], "on") && !resp.Is(args[2], "off") {
		return reply.ErrSyntax
	}
	c.out.OK()
	return nil
}
