package server

import (
	"math"

	"rankd/engine/resp"
)

func slowlogGet(c *client, args [][]byte) error {
	n, ok := 10, true
	if len(args) > 3 {
		return errSubcommandArgs(args)
	} else if len(args) == 3 {
		n, ok = resp.ParseInt(args[2])
	}
	if !ok || n < -1 {
		return replyError("ERR count should be greater than or equal to -1")
	} else if n == -1 {
		n = math.MaxInt
	}
	entries := c.server.slowlog.Newest(n)
	c.out.Array(len(entries))
	for _, entry := range entries {
		c.out.Array(6)
		c.out.Int(entry.ID)
		c.out.Int(int(entry.At.Unix()))
		c.out.Int(int(entry.Took.Microseconds()))
		replyTexts(&c.out, entry.Args)
		c.out.Text(entry.Address)
		c.out.Text(entry.ClientName)
	}
	return nil
}

func slowlogLen(c *client, _ [][]byte) error {
	c.out.Int(c.server.slowlog.Len())
	return nil
}

func slowlogReset(c *client, _ [][]byte) error {
	c.server.slowlog.Reset()
	c.out.OK()
	return nil
}

func latencyLatest(c *client, _ [][]byte) error {
	c.out.Array(0)
	return nil
}

func latencyHistogram(c *client, _ [][]byte) error {
	c.out.Map(0)
	return nil
}
