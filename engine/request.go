package engine

import (
	"slices"

	"rankd/engine/resp"
)

// Call is one command. Its arguments start with its name and fit its arity.
type Call struct {
	Command     *Command
	Args        [][]byte
	Transaction *Transaction // only in a call that Exec made
}

func (c *Call) flags() Flags {
	if c.Transaction != nil {
		return c.Transaction.flags
	}
	return c.Command.Flags
}

// Request is a run of calls from one client, to be answered in order.
type Request struct {
	DB      int // SELECT changes it
	Calls   []Call
	Out     *resp.Writer
	Caller  Caller  // may be nil
	Watches Watches // WATCH adds to them
	// LogsMessages sends PUBLISH through the log, and so to every node.
	LogsMessages bool
	// Declined is the error of the last Decline, until the caller clears it.
	Declined string

	isEffects bool        // the caller has already heard of these calls, in a trial
	forwarded *forwarding // nil unless it came from Receive
}

// Caller hears of a request's calls as they run, with the engine locked.
type Caller interface {
	// Starting comes before each run of calls.
	Starting()
	// Ran comes after each call. Those of a transaction or a script are nested,
	// and come before it.
	Ran(call *Call, err error, nested bool)
	// RanElsewhere takes the place of both for calls that were forwarded.
	RanElsewhere(calls []Call)
}

var (
	replyCommand = &Command{Spec: Spec{Arity: 1, Flags: Fast}, Index: -1, handler: func(x *execution, args [][]byte) error {
		x.out.Raw(args[0])
		return nil
	}}
	nothingCommand = &Command{Spec: Spec{Flags: Fast}, Index: -1, handler: func(*execution, [][]byte) error { return nil }}
	refusalCommand = &Command{Spec: Spec{Arity: 1, Flags: Fast}, Index: -1, handler: func(_ *execution, args [][]byte) error {
		return replyError(args[0])
	}}
)

// Reply makes a call that only sends an encoded reply, in its turn among others.
func Reply(encoded string) Call { return Call{Command: replyCommand, Args: [][]byte{[]byte(encoded)}} }

// Refusal makes a call that only sends an error.
func Refusal(message string) Call {
	return Call{Command: refusalCommand, Args: [][]byte{[]byte(message)}}
}

// Nothing makes a call that has no reply unless its request fails.
func Nothing() Call { return Call{Command: nothingCommand} }

// Fail answers the calls with an error. SELECT still runs, or the calls that a
// client has pipelined after these would reach the wrong database. So does ECHO,
// with which redis-cli finds the end of a pipeline.
func (r *Request) Fail(message string) { r.fail(message, false) }

// Decline is Fail for calls that were certainly not done. A transaction with watches
// is aborted instead: it has used them up, and a client would repeat it without.
func (r *Request) Decline(message string) {
	r.Declined = message
	r.fail(message, true)
}

func (r *Request) fail(message string, abortsWatched bool) {
	x := execution{db: r.DB, out: r.Out}
	for i := range r.Calls {
		if call := &r.Calls[i]; call.Command.outlivesFailure() {
			_ = x.answer(call) // The error is in the reply.
		} else if t := call.Transaction; abortsWatched && t != nil && t.watches.Len() > 0 {
			r.Out.NullArray()
		} else {
			r.Out.Error(message)
		}
	}
	r.DB = x.db
	r.forgetGaps()
}

// forgetGaps takes back what a rehearsal has left in transactions.
func (r *Request) forgetGaps() {
	for _, call := range r.Calls {
		if call.Transaction != nil {
			call.Transaction.Gaps = nil
		}
	}
}

// Reads reports whether any of the calls looks at data.
func (r *Request) Reads() bool {
	return slices.ContainsFunc(r.Calls, func(call Call) bool { return call.flags()&ReadOnly != 0 })
}

func (c *Command) outlivesFailure() bool {
	return c == replyCommand || c == refusalCommand || c.Name == "select" || c.Name == "echo"
}

// Refuse replaces each call that has any of some flags with an error.
func (r *Request) Refuse(flags Flags, message string) {
	if flags&Write != 0 {
		flags |= rehearsed
	}
	for i := range r.Calls {
		if call := &r.Calls[i]; call.flags()&flags != 0 {
			call.refuse(message)
		}
	}
}

func (c *Call) refuse(message string) {
	if c.Transaction != nil {
		message = "EXECABORT Transaction discarded because of: " + message
	}
	*c = Refusal(message)
}
