// Package router sends each call to the group that serves its key, and puts the replies back in order.
//
// A request whose calls all belong to this node's group goes straight to the node. Any other gets a plan,
// which cuts it into one part for each group. A part for another group travels on a link to that group's
// leader, where an intake runs it.
//
// A call on a spread board first goes to the board's head, which answers with the layout. From then on a call
// for members is cut into pieces for the slots of their parts, and a read of all parts joins a batch.
package router

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

// patience is how long calls wait for a slot that no group serves. It is below the
// 3 s after which common clients give up, so that they get an error that is safe to retry.
const patience = 2 * time.Second

// Router takes the place of a raftfsm.Node for those who run calls. While sharding is off it
// passes every request to the node. It is safe for concurrent use.
type Router struct {
	// Hooks and Gate must be set before the first request.
	Hooks Hooks
	Gate  Gate // may be nil

	node          *raftfsm.Node
	engine        *engine.Engine
	groups        *groups.Groups
	rules         []rule // by the index of the command
	dbsize, zcard *engine.Command

	hasLoaded     atomic.Bool
	isRefreshing  atomic.Bool
	forwarded     atomic.Int64
	reign         atomic.Pointer[reign]
	links         links
	plans, shares sync.Pool

	layouts layoutCache
	due     dueBoards
	// batchAccount pays for what the batches of all clients hold.
	batchAccount func() *budget.Account
	totals       totals
}

// Hooks connects the router to the server. Any of them may be nil.
type Hooks struct {
	// AwaitUsers is called before calls run that were checked against newer users than this group has. It may block.
	AwaitUsers func(version int) error
	// NewCaller makes a Caller for calls that another node has sent.
	NewCaller func(from groups.Caller) engine.Caller
	// OpenAccount opens the account to which the calls of another node are charged.
	OpenAccount func() *budget.Account
	// Change makes a change to a spread board as a whole. It appends the reply to the request's only call, and may block.
	Change func(request *engine.Request)
	// CheckCall is that of engine.Guard. It is called for the reads of all parts of a spread board.
	CheckCall func(engine.User, engine.Caller, *engine.Call, engine.Place) error
}

// Gate holds back the calls that this group serves while it may lack users or bans.
type Gate interface {
	IsCurrent() bool
	// Current returns a channel that is closed once IsCurrent holds.
	Current() <-chan struct{}
}

// New makes a router for a node that has not begun to recover. If g is nil, the router never forwards.
func New(node *raftfsm.Node, g *groups.Groups) *Router {
	r := &Router{node: node, engine: node.Engine(), groups: g, rules: makeRules()}
	r.dbsize, r.zcard = commandNamed("dbsize"), commandNamed("zcard")
	r.batchAccount = sync.OnceValue(func() *budget.Account {
		if r.Hooks.OpenAccount == nil {
			return nil
		}
		return r.Hooks.OpenAccount()
	})
	r.links = links{groups: g, byGroup: map[string]*link{}}
	r.plans.New = func() any { return newPlan(r) }
	r.shares.New = func() any { return new(share) }
	if g != nil {
		g.HandleStream(callsMethod, r.serveLink)
	}
	return r
}

func commandNamed(name string) *engine.Command {
	commands := engine.Commands()
	return commands[slices.IndexFunc(commands, func(c *engine.Command) bool { return c.Name == name })]
}

// Forwarded counts the calls that this node has sent to other groups. A call counts each time that it is sent.
func (r *Router) Forwarded() int { return int(r.forwarded.Load()) }

// view returns nil while requests go to the node, because sharding is off or the node answers LOADING.
func (r *Router) view() *groups.View {
	if r.groups == nil {
		return nil
	}
	view := r.groups.View()
	if view != nil && !r.hasLoaded.Load() {
		if r.node.Status().Loading {
			return nil
		}
		r.hasLoaded.Store(true)
	}
	return view
}

// Submit is like raftfsm.Node.Submit.
func (r *Router) Submit(request *Request, ready func()) (answered int, state raftfsm.State) {
	if view := r.view(); view != nil {
		return r.route(request, view, ready)
	}
	return r.node.Submit(&request.Request, ready)
}

// Flush is like raftfsm.Node.Flush. It also sends the calls for other groups.
func (r *Router) Flush() {
	r.node.Flush()
	r.links.flush()
	r.startBatches()
}

// Resume is like raftfsm.Node.Resume.
func (r *Router) Resume(request *Request) (answered int, state raftfsm.State) {
	if p := request.plan; p != nil {
		return p.advance(p.ready)
	}
	answered, state = r.node.Resume(&request.Request)
	if state == raftfsm.Done && request.directCalls > 0 {
		answered = r.endDirectStep(request, answered)
	}
	return answered, state
}

// Run is like raftfsm.Node.Run.
func (r *Router) Run(request *Request) (answered int) {
	view := r.view()
	if view == nil {
		return r.node.Run(&request.Request)
	}
	for {
		answered, _ = r.route(request, view, nil)
		if answered > 0 || request.plan == nil {
			return answered
		}
	}
}

// RunAll answers all of the calls, and may block.
func (r *Router) RunAll(request *Request, calls []engine.Call) {
	for request.Calls = calls; len(request.Calls) > 0; {
		answered := r.Run(request)
		request.Calls = request.Calls[answered:]
	}
}

// route implements Submit, or Run if ready is nil.
func (r *Router) route(request *Request, view *groups.View, ready func()) (answered int, state raftfsm.State) {
	if request.plan != nil {
		return request.plan.advance(ready)
	}
	if request.directCalls == len(request.Calls) || r.isDirect(request, view) {
		return r.runDirectly(request, ready)
	}
	request.leaveDirectPath()
	gather := r.gathererOf(request, &request.Calls[0])
	switch {
	case gather == nil:
		if p := r.startPlan(request, view, ready == nil); p != nil {
			return p.advance(ready)
		}
		return 0, raftfsm.WouldBlock
	case ready != nil:
		return 0, raftfsm.WouldBlock
	}
	r.answerForAllGroups(request, gather)
	return 1, raftfsm.Done
}

// RunOn has one group answer all of a request's calls, whatever their keys. A call whose slot that group
// does not serve gets TRYAGAIN at once. Sharding must be on.
func (r *Router) RunOn(group string, request *Request) { r.runAt(address{group: group}, request) }

// address names the group that must run a request.
type address struct {
	group string
	// leaderOnly has the leader run reads too if the group is this node's own, and asks for the leader's reign.
	leaderOnly bool
}

func (r *Router) runAt(to address, request *Request) {
	calls := request.Calls
	for len(request.Calls) > 0 {
		p := request.plan
		if p == nil {
			p = r.startAddressedPlan(request, to)
		}
		answered, _ := p.advance(nil)
		request.Calls = request.Calls[answered:]
	}
	request.Calls = calls
}
