package server

import (
	"time"

	"rankd/cmd/rankd/internal/slowlog"
	"rankd/engine"
)

// meter times one client's commands, with one look at the clock for each.
type meter struct {
	mark, nestedMark time.Duration // when the last command ended, and the last of any depth
	arrival          time.Duration // of the input, or the end of a wait that the client asked for
	latest           *command

	// A run of one command is added to the shared counters in one go.
	command *command
	calls   int
	spent   time.Duration
}

func (m *meter) count(s *stats, command *command, took time.Duration) {
	if command != m.command {
		m.flush(s)
		m.command = command
	}
	m.calls++
	m.spent += took
}

func (m *meter) flush(s *stats) {
	if m.calls > 0 {
		m.command.stats.calls.Add(int64(m.calls))
		m.command.stats.nanoseconds.Add(int64(m.spent))
		s.commands.Add(int64(m.calls))
		m.calls, m.spent = 0, 0
	}
}

// Starting implements engine.Caller.
func (c *client) Starting() {
	c.meter.mark = c.server.stats.clock()
	c.meter.nestedMark = c.meter.mark
}

// Ran implements engine.Caller.
func (c *client) Ran(call *engine.Call, err error, nested bool) {
	if err != nil && c.willRunAgain() {
		return
	}
	if index := call.Command.Index; index >= 0 {
		if c.tracker.on {
			c.track(call)
		}
		c.noteRun(c.server.commands.byIndex[index], call.Args, err, nested)
	} else if err != nil {
		c.server.stats.noteError(err)
	} else if call.Transaction != nil {
		c.server.commands.exec.stats.nanoseconds.Add(int64(c.meter.nestedMark - c.meter.mark))
		c.meter.mark = c.meter.nestedMark
	}
}

// RanElsewhere implements engine.Caller. The leader has timed the calls.
func (c *client) RanElsewhere(calls []engine.Call) {
	c.disown(calls)
	for _, call := range calls {
		if index := call.Command.Index; index >= 0 {
			c.meter.count(c.server.stats, c.server.commands.byIndex[index], 0)
		}
	}
}

func (c *client) noteRun(command *command, args [][]byte, err error, nested bool) {
	m, s := &c.meter, c.server.stats
	now := s.clock()
	took := now - m.nestedMark
	if m.nestedMark = now; !nested {
		took, m.mark = now-m.mark, now
	}
	if m.count(s, command, took); err != nil {
		command.stats.failed.Add(1)
		s.noteError(err)
	}
	if least := c.settings.SlowMicroseconds; least >= 0 && int(took.Microseconds()) >= least {
		if command.traits&secret != 0 {
			args = [][]byte{[]byte(command.title()), []byte("(redacted)")}
		}
		entry := slowlog.Entry{At: time.Now(), Took: took, Address: c.conn.RemoteAddr().String(), ClientName: c.name}
		c.server.slowlog.Add(entry, args, c.settings.SlowlogLen)
	}
}
