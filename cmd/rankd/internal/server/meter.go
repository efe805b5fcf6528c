package server

import (
	"time"

	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/slowlog"
	"rankd/engine"
)

// meter is the engine.Caller of one client. It times and counts the client's commands, reading
// the clock once for each, and passes the reads on to the client's tracker.
type meter struct {
	server  *Server
	handle  *handle
	session *session
	batch   *batch

	mark       time.Duration // when the last top-level command ended
	nestedMark time.Duration // when the last command of any depth ended
	arrival    time.Duration // when the input arrived, or when a blocked command stopped waiting
	latest     *Command      // the command that was dispatched last, or nil if it was unknown
	trace      *trace        // is nil unless monitors follow the running command

	// Consecutive calls of one command are added to the shared counters together.
	command *Command
	calls   int
	spent   time.Duration
}

// Starting implements engine.Caller.
func (m *meter) Starting() {
	m.mark = m.server.counters.clock()
	m.nestedMark = m.mark
}

// Ran implements engine.Caller.
func (m *meter) Ran(call *engine.Call, err error, nested bool) {
	if err != nil && m.batch.needsRetry() {
		return
	}
	if index := call.Command.Index; index >= 0 {
		if m.session.tracker.on {
			m.session.tracker.trackRead(call)
		}
		if nested && m.trace != nil {
			m.trace.ran(call)
		}
		if !m.batch.request.IsLaterPiece(call) {
			m.record(m.server.Commands.byIndex[index], call.Args, err, nested)
		}
	} else if isForPart(call) {
		m.timePart(call)
	} else if err != nil {
		m.server.counters.countError(err)
	} else if call.Transaction != nil {
		m.server.Commands.exec.counters.nanoseconds.Add(int64(m.nestedMark - m.mark))
		m.mark = m.nestedMark
	}
}

// isForPart reports whether the router has made an unlisted call from a client's call on a spread board.
func isForPart(call *engine.Call) bool { return call.Command.Keys.First != 0 }

// timePart does not count the call, because the router reports the client's call once all of its parts have answered.
func (m *meter) timePart(call *engine.Call) {
	now := m.server.counters.clock()
	took := now - m.mark
	m.mark, m.nestedMark = now, now
	if m.isSlow(took) {
		if client, isPiece := call.ClientCall(); isPiece {
			m.logSlow(client.Args, took)
		}
	}
}

// RanElsewhere implements engine.Caller. The leader has timed the calls, so they are only counted.
func (m *meter) RanElsewhere(calls []engine.Call) {
	m.session.tracker.invalidateUntrackedReads(calls)
	for i := range calls {
		if index := calls[i].Command.Index; index >= 0 && !m.batch.request.IsLaterPiece(&calls[i]) {
			m.count(m.server.Commands.byIndex[index], 0)
		}
	}
}

// Forwarded implements router.Observer.
func (m *meter) Forwarded(group string, call *engine.Call) {
	if m.session.tracker.on {
		m.session.tracker.forwarded(group, call)
	}
}

// Answered implements router.Observer. The node that has run the call has timed it, so it is only counted.
func (m *meter) Answered(call *engine.Call, failure string) {
	if m.batch.needsRetry() {
		return
	}
	if failure != "" {
		m.server.counters.countError(reply.Error(failure))
	} else if t := call.Transaction; t != nil {
		for i := range t.Calls {
			m.Answered(&t.Calls[i], "")
		}
	}
	if index := call.Command.Index; index >= 0 {
		command := m.server.Commands.byIndex[index]
		m.count(command, 0)
		if failure != "" {
			command.counters.failed.Add(1)
		}
	}
}

// record counts a call that has just ended, and logs it if it was slow.
func (m *meter) record(command *Command, args [][]byte, err error, nested bool) {
	now := m.server.counters.clock()
	took := now - m.nestedMark
	m.nestedMark = now
	if !nested {
		took, m.mark = now-m.mark, now
	}
	m.count(command, took)
	if err != nil {
		command.counters.failed.Add(1)
		m.server.counters.countError(err)
	}
	if m.isSlow(took) {
		if command.Has(Secret) {
			args = [][]byte{[]byte(command.title()), []byte("(redacted)")}
		}
		m.logSlow(args, took)
	}
}

func (m *meter) isSlow(took time.Duration) bool {
	threshold := m.session.settings.SlowMicroseconds
	return threshold >= 0 && int(took.Microseconds()) >= threshold
}

func (m *meter) logSlow(args [][]byte, took time.Duration) {
	entry := slowlog.Entry{At: time.Now(), Took: took, Address: m.handle.transport.RemoteAddress(), ClientName: m.session.name}
	m.server.slowlog.Add(entry, args, m.session.settings.SlowlogLen)
}

func (m *meter) count(command *Command, took time.Duration) {
	if command != m.command {
		m.flush()
		m.command = command
	}
	m.calls++
	m.spent += took
}

func (m *meter) flush() {
	if m.calls > 0 {
		m.command.counters.calls.Add(int64(m.calls))
		m.command.counters.nanoseconds.Add(int64(m.spent))
		m.server.counters.commands.Add(int64(m.calls))
		m.calls, m.spent = 0, 0
	}
}

// restartRequestTimer keeps a wait that the client asked for out of the request's latency.
func (m *meter) restartRequestTimer() { m.arrival = m.server.counters.clock() }
