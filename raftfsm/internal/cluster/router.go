package cluster

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/peer"
)

const (
	// LeaderTimeout is how long a client waits through an election.
	LeaderTimeout = 3 * time.Second
	// RetryInterval is the pause before a call that the leader has refused is repeated.
	RetryInterval = 20 * time.Millisecond
	// A leader that has been replaced still gets this long to answer that it did nothing.
	answerGrace = 500 * time.Millisecond

	// ErrNotLeader means that a call has reached a node that does not lead.
	ErrNotLeader peer.Refusal = "this node is not the leader"
	// ErrNoLeader means that no leader has taken a call.
	ErrNoLeader peer.Refusal = "there is no leader"
)

// Route says where writes and barriers go. A route is replaced, and never changed.
type Route struct {
	// Leader is zero if there is no leader. It is this node only once a barrier of this node's term has passed.
	Leader  Member
	IsLocal bool // Leader is this node

	term    uint64
	since   time.Time
	changed chan struct{}

	calls    context.Context
	endCalls context.CancelFunc
}

// Changed returns a channel that is closed when the route is replaced.
func (r *Route) Changed() <-chan struct{} { return r.changed }

// Term returns the term in which the route was made.
func (r *Route) Term() uint64 { return r.term }

// Context returns a context that ends soon after the route is replaced.
func (r *Route) Context() context.Context { return r.calls }

// Router tracks the leader, and sends calls to it. It is safe for concurrent use.
type Router struct {
	lifetime context.Context
	group    *Group
	link     *peer.Link // nil for a node on its own
	prober   prober
	onChange func(leading bool)
	logger   *slog.Logger

	route atomic.Pointer[Route]
}

// Current returns the route in force.
func (r *Router) Current() *Route { return r.route.Load() }

// IsLeader reports whether this node serves as the leader.
func (r *Router) IsLeader() bool { return r.Current().IsLocal }

func (r *Router) set(leader Member, term uint64) {
	next := &Route{Leader: leader, IsLocal: leader.ID == r.group.Self().ID, term: term, since: time.Now(), changed: make(chan struct{})}
	next.calls, next.endCalls = context.WithCancel(r.lifetime)
	r.onChange(next.IsLocal)
	old := r.route.Swap(next)
	if old != nil {
		close(old.changed)
		time.AfterFunc(answerGrace, old.endCalls)
	}
	if leader.ID != "" && r.link != nil {
		r.logger.Info("the cluster has a leader", "leader", leader.Name, "term", term)
	}
}

// trackLeader keeps the route up to date until the node stops. It calls prepareToLead
// before it publishes a route to this node.
func (r *Router) trackLeader(prepareToLead func()) {
	events := make(chan raft.Observation, 1)
	r.group.Raft().RegisterObserver(raft.NewObserver(events, false, func(o *raft.Observation) bool {
		_, isLeaderChange := o.Data.(raft.LeaderObservation)
		return isLeaderChange
	}))
	ticks := time.Tick(100 * time.Millisecond)
	for {
		r.update(prepareToLead)
		select {
		case <-events:
		case <-ticks:
		case <-r.lifetime.Done():
			return
		}
	}
}

func (r *Router) update(prepareToLead func()) {
	address, _ := r.group.Raft().LeaderWithID()
	leader := peer.MemberAt(address)
	term := r.group.Raft().CurrentTerm()
	old := r.Current()
	if leader == old.Leader && (term == old.term || leader.ID == "") {
		return
	}
	if leader.ID == r.group.Self().ID {
		if old.Leader.ID != "" {
			r.set(Member{}, term)
		}
		// Only a barrier shows that the earlier entries have been applied. Raft's own
		// applied index counts entries that are merely queued.
		if err := r.group.Barrier(); err != nil {
			return
		}
		prepareToLead()
	}
	r.set(leader, term)
}

// WithLeader calls attempt with the route to the leader. It repeats the call for as long as
// attempt returns a peer.Refusal and an election may be the reason.
func (r *Router) WithLeader(attempt func(*Route) error) error {
	deadline := time.Now().Add(LeaderTimeout)
	for {
		route := r.Current()
		var err error = ErrNoLeader
		if route.Leader.ID != "" {
			err = attempt(route)
			if !peer.IsRefusal(err) {
				return err
			}
		}
		if time.Now().After(deadline) || route.Leader.ID == "" && time.Since(route.since) > LeaderTimeout {
			return err
		}
		select {
		case <-route.changed:
		case <-time.After(RetryInterval):
		case <-r.lifetime.Done():
			return err
		}
	}
}

// WhileReachable returns the context for a call to the leader. Such a call may rightly take
// long, so it has no timeout. Instead the leader is probed while a call is slow, and the context
// ends if the probes fail. The leader's heartbeats cannot replace the probes, because they
// show only that the opposite direction works.
func (r *Router) WhileReachable(route *Route) (ctx context.Context, done func()) {
	const slowAfter, probeInterval, maxFailures = time.Second, 200 * time.Millisecond, 2
	ctx, cancel := context.WithCancel(route.calls)
	probing := time.AfterFunc(slowAfter, func() {
		failures := 0
		for ctx.Err() == nil && !route.IsLocal && await.Sleep(r.lifetime, probeInterval) {
			if r.prober.probe(ctx, route.Leader.Address).failure == nil {
				failures = 0
				continue
			}
			failures++
			if failures == maxFailures {
				cancel()
			}
		}
	})
	return ctx, func() {
		probing.Stop()
		cancel()
	}
}

// routeTo makes a route to a leader that another node has named, for use before Raft knows that leader.
func (r *Router) routeTo(leader Member) *Route {
	return &Route{Leader: leader, IsLocal: leader.ID == r.group.Self().ID, calls: r.lifetime}
}

// AskLeader calls a method on the leader of a route. If this node is the leader, it calls local instead.
func AskLeader[Q, A any](r *Router, route *Route, method peer.Method[Q, A], local func(Q) (A, error), question Q) (A, error) {
	if route.IsLocal {
		return local(question)
	}
	ctx, done := r.WhileReachable(route)
	defer done()
	return method.Ask(ctx, r.link, route.Leader, question)
}
