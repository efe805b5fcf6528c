package server

import (
	"bytes"

	"rankd/engine/resp"
)

// redisVersion is the Redis whose replies these follow. Clients choose commands by it.
const redisVersion = "8.8.0"

func hello(c *client, args [][]byte) error {
	protocol, name := 2+count(c.out.RESP3), c.name
	if len(args) > 1 {
		var ok bool
		if protocol, ok = resp.ParseInt(args[1]); !ok {
			return replyError("ERR Protocol version is not an integer or out of range")
		}
		if protocol != 2 && protocol != 3 {
			return replyError("NOPROTO unsupported protocol version")
		}
	}
	var credentials [][]byte
	for options := args[min(2, len(args)):]; len(options) > 0; {
		switch {
		case is(options[0], "auth") && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case is(options[0], "setname") && len(options) >= 2:
			if !isPlainWord(options[1]) {
				return errClientName
			}
			name, options = string(options[1]), options[2:]
		default:
			return errorf("ERR Syntax error in HELLO option '%s'", clipped(options[0]))
		}
	}
	if credentials != nil {
		if err := c.authenticate(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if c.isStranger() {
		return replyError("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> " +
			"option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	c.name, c.out.RESP3 = name, protocol == 3
	c.tellMailbox()

	c.out.Map(7)
	replyField(&c.out, "server", "redis")
	replyField(&c.out, "version", redisVersion)
	c.out.Text("proto")
	c.out.Int(protocol)
	c.out.Text("id")
	c.out.Int(c.id)
	replyField(&c.out, "mode", "standalone")
	replyField(&c.out, "role", c.server.roleName("replica"))
	c.out.Text("modules")
	c.out.Array(0)
	return nil
}

const errClientName replyError = "ERR Client names cannot contain spaces, newlines or special characters."

func isPlainWord(text []byte) bool {
	const maxBytes = 4 << 10
	return len(text) <= maxBytes && !bytes.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}

func quit(c *client, _ [][]byte) error {
	c.out.OK()
	c.closing = true
	return nil
}

func reset(c *client, _ [][]byte) error {
	c.endSession()
	c.request.DB, c.out.RESP3 = 0, false
	c.setAuthenticated(c.settings.Password == "")
	c.tellMailbox()
	c.out.Status("RESET")
	return nil
}

func cluster(*client, [][]byte) error {
	return replyError("ERR This instance has cluster support disabled")
}
