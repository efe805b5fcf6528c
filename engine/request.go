package engine

import "rankd/engine/resp"

// Call is one command. Its arguments start with its name and fit its arity.
type Call struct {
	Command *Command
	Args    [][]byte
}

// Request is a run of calls from one client, to be answered in order.
type Request struct {
	DB    int // SELECT changes it
	Calls []Call
	Out   *resp.Writer
}

// Writes reports whether the request has to go through the log.
func (r *Request) Writes() bool {
	_, to := r.WriteSpan()
	return to > 0
}

// WriteSpan returns the shortest run of calls [from, to) that holds all writes.
// Without any, from is the number of calls and to is 0.
func (r *Request) WriteSpan() (from, to int) {
	from = len(r.Calls)
	for i, call := range r.Calls {
		if call.Command.Flags&Write != 0 {
			from, to = min(from, i), i+1
		}
	}
	return from, to
}

// Fail answers the calls with an error. SELECT still runs, or the calls that a
// client has pipelined after these would reach the wrong database.
func (r *Request) Fail(message string) {
	x := execution{db: r.DB, out: r.Out}
	for _, call := range r.Calls {
		if call.Command.Name == "select" {
			x.call(call)
		} else {
			r.Out.Error(message)
		}
	}
	r.DB = x.db
}
