package server

import (
	"bytes"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

// RedisVersion is the version of Redis whose replies the server follows. Clients choose their commands by it.
const RedisVersion = "8.8.0"

func hello(c *Client, args [][]byte) error {
	protocol, name := 2+reply.OneIf(c.out.RESP3), c.session.name
	if len(args) > 1 {
		var ok bool
		protocol, ok = resp.ParseInt(args[1])
		if !ok {
			return reply.Error("ERR Protocol version is not an integer or out of range")
		}
		if protocol != 2 && protocol != 3 {
			return reply.Error("NOPROTO unsupported protocol version")
		}
	}
	var credentials [][]byte
	for options := args[min(2, len(args)):]; len(options) > 0; {
		switch {
		case resp.Is(options[0], "auth") && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case resp.Is(options[0], "setname") && len(options) >= 2:
			if !isPlainWord(options[1]) {
				return errClientName
			}
			name, options = string(options[1]), options[2:]
		default:
			return reply.Errorf("ERR Syntax error in HELLO option '%s'", reply.Truncate(options[0]))
		}
	}
	if credentials != nil {
		if err := authenticate(c, args[0], credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if c.session.needsAuth() {
		return reply.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> " +
			"option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	c.session.name, c.out.RESP3 = name, protocol == 3
	c.out.updatePushFormat()

	ctx, role := newContext(c), "replica"
	if ctx.IsMaster(c.server.node.ClusterStatus()) {
		role = "master"
	}
	c.out.Map(7)
	reply.Field(&c.out.Writer, "server", "redis")
	reply.Field(&c.out.Writer, "version", RedisVersion)
	c.out.Text("proto")
	c.out.Int(protocol)
	c.out.Text("id")
	c.out.Int(c.handle.id)
	reply.Field(&c.out.Writer, "mode", ctx.Mode())
	reply.Field(&c.out.Writer, "role", role)
	c.out.Text("modules")
	c.out.Array(0)
	return nil
}

const errClientName reply.Error = "ERR Client names cannot contain spaces, newlines or special characters."

func isPlainWord(text []byte) bool {
	const maxBytes = 4 << 10
	return len(text) <= maxBytes && !bytes.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}

func quit(c *Client, _ [][]byte) error {
	c.out.OK()
	c.out.closing = true
	return nil
}

func reset(c *Client, _ [][]byte) error {
	c.resetSession()
	if c.out.mode == repliesOff {
		c.out.setMode(repliesOn)
	}
	c.batch.request.DB, c.out.RESP3 = 0, false
	c.setLogin(defaultLogin(c.server.users.current()))
	c.out.updatePushFormat()
	c.out.Status("RESET")
	return nil
}
