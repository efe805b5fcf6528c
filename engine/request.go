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

// Fail answers the calls with an error. SELECT still runs, or the calls that a
// client has pipelined after these would reach the wrong database. So does ECHO,
// with which redis-cli finds the end of a pipeline.
func (r *Request) Fail(message string) {
	x := execution{db: r.DB, out: r.Out}
	for _, call := range r.Calls {
		if name := call.Command.Name; name == "select" || name == "echo" {
			x.call(call)
		} else {
			r.Out.Error(message)
		}
	}
	r.DB = x.db
}
