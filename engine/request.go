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
	for _, call := range r.Calls {
		if call.Command.Flags&Write != 0 {
			return true
		}
	}
	return false
}

// Fail answers every call with an error.
func (r *Request) Fail(message string) {
	for range r.Calls {
		r.Out.Error(message)
	}
}
