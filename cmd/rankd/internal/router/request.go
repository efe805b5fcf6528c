package router

import (
	"rankd/engine"
	"rankd/raftfsm"
)

// Request is a request whose calls may belong to any group. A client keeps one and reuses it.
type Request struct {
	raftfsm.Request
	// Redirect is set for a client of the cluster port, whose calls are never forwarded. It
	// returns the error that sends the client to a group's leader, and must not block.
	Redirect func(slot int, group string) string
	// Observer may be nil.
	Observer Observer
	// Ordered keeps calls for different groups from running at the same time.
	Ordered bool
}

// Observer takes the place of a request's Caller for the calls that other groups run. Its
// methods are called by whoever has the request, and must not block.
type Observer interface {
	// Forwarding is called before calls leave. The note travels with them, to Hooks.Tracked.
	Forwarding(group string, calls []engine.Call) (note []byte)
	// Forwarded is called once their replies are in the output.
	Forwarded(group string, calls []engine.Call, note []byte)
}
