package server

import (
	"bytes"

	"rankd/engine"
	"rankd/engine/resp"
)

// trace shows to monitors a command that runs other commands or changes the database. Such a command is
// a batch of its own, so that the lines keep their order and each has the right database.
type trace struct {
	server       *Server
	address      string
	db, scriptDB int
	isInScript   bool // the latest call that was shown is a script

	// These fields are for EXEC, which is shown after its calls.
	execArgs    [][]byte
	replyStart  int
	calls       []engine.Call // those that have not ended
	serverCalls []serverCall  // those that have not been shown
	showedFirst bool          // the first of the calls has been shown
}

func (c *Client) startTraced(command *Command, args [][]byte) {
	t := &trace{server: c.server, address: c.handle.transport.RemoteAddress(), db: c.batch.request.DB}
	if queued := c.session.multi; queued != nil {
		t.execArgs, t.replyStart, t.calls, t.serverCalls = args, len(c.out.Buffer), queued.calls, queued.serverCalls
	} else {
		t.show(command, args)
	}
	c.meter.trace = t
	c.start(command, args)
}

// endTrace shows what the engine has not reported, such as a transaction that the leader has run.
func (c *Client) endTrace() {
	t := c.meter.trace
	c.meter.trace = nil
	if t == nil || t.execArgs == nil {
		return
	}
	execReply := c.out.Buffer[min(t.replyStart, len(c.out.Buffer)):]
	if bytes.HasPrefix(execReply, []byte("*")) && !bytes.HasPrefix(execReply, []byte("*-1")) {
		for t.showUpToNextCall(); len(t.calls) > 0; t.showUpToNextCall() {
			t.endCall()
		}
	}
	t.show(c.server.Commands.exec, t.execArgs)
}

// ran takes a call that has ended inside a transaction or a script.
func (t *trace) ran(call *engine.Call) {
	t.showUpToNextCall() // That call is either this one, or the script that has made it.
	if len(t.calls) > 0 && call == &t.calls[0] {
		t.endCall()
		return
	}
	if !t.isInScript { // A transaction that had to wait for the log is running again.
		return
	}
	command := t.server.Commands.byIndex[call.Command.Index]
	t.scriptDB = databaseAfter(t.scriptDB, command, call.Args)
	t.server.monitors.show(t.scriptDB, "lua", command, call.Args)
}

// showUpToNextCall shows the transaction's next call of the engine, after the server's calls before it.
func (t *trace) showUpToNextCall() {
	for len(t.calls) > 0 && !t.showedFirst {
		if call := &t.calls[0]; call.Command.Index >= 0 {
			t.show(t.server.Commands.byIndex[call.Command.Index], call.Args)
			t.showedFirst = true
		} else if len(call.Args) > 0 { // The call has been replaced with a refusal.
			t.calls = t.calls[1:]
		} else {
			t.show(t.serverCalls[0].command, t.serverCalls[0].args)
			t.calls, t.serverCalls = t.calls[1:], t.serverCalls[1:]
		}
	}
}

func (t *trace) endCall() { t.calls, t.showedFirst, t.isInScript = t.calls[1:], false, false }

func (t *trace) show(command *Command, args [][]byte) {
	t.db = databaseAfter(t.db, command, args)
	t.scriptDB, t.isInScript = t.db, command.Has(RunsScript)
	t.server.monitors.show(t.db, t.address, command, args)
}

// databaseAfter returns the database in a call's line. As in Redis, a SELECT is shown with the one that it selects.
func databaseAfter(db int, command *Command, args [][]byte) int {
	if command.Has(selectsDatabase) {
		if selected, ok := resp.ParseInt(args[1]); ok && selected >= 0 && selected < engine.Databases {
			return selected
		}
	}
	return db
}
