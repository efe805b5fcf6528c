// Package router sends each call to the group that serves its key, and puts the replies back in order.
package router

import (
	"rankd/engine"
	"rankd/raftfsm"
)

// Router takes the place of a raftfsm.Node for those who run calls. While sharding is off it
// passes every request to the node.
type Router struct {
	// Hooks must be set before the first request.
	Hooks Hooks

	node      *raftfsm.Node
	engine    *engine.Engine
	takenOver map[string]Handler
}

// Hooks lets other packages take part in forwarding. Any of them may be nil.
type Hooks struct {
	// Tracked returns the Caller for calls that another group has sent with a note from Observer.Forwarding.
	Tracked func(note []byte) engine.Caller
	// AwaitUsers is called before calls run that were checked against newer users than this group has. It may block.
	AwaitUsers func(version int) error
	// Flushed is called once FLUSHDB or FLUSHALL has emptied the groups, and before the reply. It may block.
	Flushed func(request *Request, call engine.Call) error
}

// Handler writes exactly one reply to request.Out. It may block.
type Handler func(request *Request, call engine.Call)

// New makes a router for a node.
func New(node *raftfsm.Node) *Router {
	return &Router{node: node, engine: node.Engine(), takenOver: map[string]Handler{}}
}

// TakeOver has a handler answer one of the engine's commands while sharding is on. It must be called before the first request.
func (r *Router) TakeOver(name string, handler Handler) { r.takenOver[name] = handler }

// Submit is like raftfsm.Node.Submit.
func (r *Router) Submit(request *Request, ready func()) (answered int, state raftfsm.State) {
	return r.node.Submit(&request.Request, ready)
}

// Flush is like raftfsm.Node.Flush.
func (r *Router) Flush() { r.node.Flush() }

// Resume is like raftfsm.Node.Resume.
func (r *Router) Resume(request *Request) (answered int, state raftfsm.State) {
	return r.node.Resume(&request.Request)
}

// Run is like raftfsm.Node.Run.
func (r *Router) Run(request *Request) (answered int) { return r.node.Run(&request.Request) }

// RunOn has one group answer all of a request's calls, whatever their keys.
func (r *Router) RunOn(_ string, request *Request) {
	calls := request.Calls
	for len(request.Calls) > 0 {
		answered := r.node.Run(&request.Request)
		request.Calls = request.Calls[answered:]
	}
	request.Calls = calls
}

// WriteInOrder is like raftfsm.Node.WriteInOrder.
func (r *Router) WriteInOrder(requests []*Request) {
	local := make([]*raftfsm.Request, len(requests))
	for i, request := range requests {
		local[i] = &request.Request
	}
	r.node.WriteInOrder(local)
}
