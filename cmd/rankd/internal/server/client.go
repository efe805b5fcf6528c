package server

import (
	"fmt"
	"time"

	"rankd/cmd/rankd/internal/frame"
	"rankd/cmd/rankd/internal/spool"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// commandLimits leave room for a command of 64 MiB or a million arguments.
var commandLimits = frame.Limits{CommandBytes: 128 << 20, Args: 4 << 20}

const (
	// sendBytes of replies go out without waiting for the rest of a pipeline.
	sendBytes = 64 << 10
	// An output buffer or list of calls that grew past these is not kept.
	keptOutputBytes = 4 * sendBytes
	keptCalls       = 16 << 10
)

// client is one connection, served by one goroutine.
type client struct {
	server *Server
	id     int
	conn   *spool.Conn

	input   frame.Reader
	out     resp.Writer
	request raftfsm.Request // its calls are read and not yet run
	last    *command        // pipelines repeat one command, which then needs no lookup
	name    string
	closing bool // no more commands are run
}

func newClient(s *Server, id int, conn *spool.Conn) *client {
	c := &client{server: s, id: id, conn: conn}
	c.input.Limits = commandLimits
	c.out.LimitBytes = s.options.OutputLimitBytes
	c.request.Out = &c.out
	return c
}

func (c *client) serve() {
	defer c.conn.Finish()
	for !c.closing {
		n, err := c.input.Fill(c.conn)
		c.server.stats.inputBytes.Add(int64(n))
		c.runInput()
		c.send()
		c.closing = c.closing || err != nil
	}
}

func (c *client) stopReading() { _ = c.conn.SetReadDeadline(time.Now()) }

func (c *client) disconnect() { _ = c.conn.Close() }

// runInput runs every whole command that has arrived. Those for the engine are
// gathered, so that a pipeline takes one lock or one sync.
func (c *client) runInput() {
	args, err := c.input.Next()
	for ; args != nil && !c.closing; args, err = c.input.Next() {
		c.dispatch(args)
	}
	if c.runCalls(); err != nil {
		c.refuse(err.Error())
	}
}

func (c *client) dispatch(args [][]byte) {
	command, err := c.resolve(args)
	if err == nil && command.data != nil {
		c.request.Calls = append(c.request.Calls, engine.Call{Command: command.data, Args: args})
		return
	}
	if c.runCalls(); c.closing {
		return
	}
	start := len(c.out.Buffer)
	if err == nil {
		c.server.stats.commands.Add(1)
		err = command.run(c, args)
	}
	if c.out.Overflowed() {
		err = errReplyTooLarge
	}
	if err != nil {
		c.out.Rewind(start)
		c.out.Error(err.Error())
	}
	c.sendIfEnough()
}

func (c *client) runCalls() {
	calls := c.request.Calls
	for len(c.request.Calls) > 0 && !c.closing {
		answered := c.server.node.Run(&c.request)
		c.server.stats.commands.Add(int64(answered))
		c.request.Calls = c.request.Calls[answered:]
		c.sendIfEnough()
	}
	clear(calls) // They would keep a large input buffer alive.
	if c.request.Calls = calls[:0]; cap(calls) > keptCalls {
		c.request.Calls = nil
	}
}

func (c *client) sendIfEnough() {
	if len(c.out.Buffer) >= min(sendBytes, c.out.LimitBytes/2) {
		c.send()
	}
}

func (c *client) send() {
	if len(c.out.Buffer) == 0 {
		return
	}
	n, err := c.conn.Write(c.out.Buffer)
	c.server.stats.outputBytes.Add(int64(n))
	if c.out.Rewind(0); cap(c.out.Buffer) > keptOutputBytes {
		c.out.Buffer = nil
	}
	if err != nil {
		c.closing = true
	} else if !c.closing && c.conn.Waiting() > c.out.LimitBytes {
		c.server.stats.outputLimitDisconnections.Add(1)
		c.refuse(fmt.Sprintf("ERR more than client-output-limit (%d bytes) of replies are unread; later commands were not run", c.out.LimitBytes))
		c.send()
	}
}

// refuse sends a last reply and ends the connection.
func (c *client) refuse(message string) {
	if !c.closing {
		c.out.Error(message)
		c.closing = true
	}
}
