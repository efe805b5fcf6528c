package raftfsm

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
)

const (
	// leaderPatience is how long a client waits through an election.
	leaderPatience = 3 * time.Second
	retryInterval  = 20 * time.Millisecond
	// A leader that has handed over still gets this long to answer that it did nothing.
	answerGrace = 500 * time.Millisecond

	errNotLeader peer.Refusal = "this node is not the leader"
	errNoLeader  peer.Refusal = "there is no leader"
)

// route says where writes and barriers go. It is replaced, never changed.
type route struct {
	leader  Member // zero if there is none; this node only once a barrier of its term has passed
	term    uint64
	since   time.Time
	changed chan struct{}
	// calls ends soon after the route does.
	calls    context.Context
	endCalls context.CancelFunc
}

func (n *Node) setRoute(leader Member, term uint64) {
	next := &route{leader: leader, term: term, since: time.Now(), changed: make(chan struct{})}
	next.calls, next.endCalls = context.WithCancel(n.lifetime)
	n.queue.setLeading(leader.ID != "" && leader.ID == n.self.ID)
	if old := n.route.Swap(next); old != nil {
		close(old.changed)
		time.AfterFunc(answerGrace, old.endCalls)
	}
	if leader.ID != "" && n.link != nil {
		n.Logger.Info("the cluster has a leader", "leader", leader.Name, "term", term)
	}
}

// Leader returns the leader, or the zero member, and a channel that is closed when that changes.
func (n *Node) Leader() (Member, <-chan struct{}) {
	r := n.route.Load()
	return r.leader, r.changed
}

func (n *Node) isLeader() bool { return n.route.Load().leader.ID == n.self.ID }

func (n *Node) followLeader() {
	events := make(chan raft.Observation, 1)
	n.raft.RegisterObserver(raft.NewObserver(events, false, func(o *raft.Observation) bool {
		_, isLeaderChange := o.Data.(raft.LeaderObservation)
		return isLeaderChange
	}))
	for ticks := time.Tick(100 * time.Millisecond); ; {
		n.updateRoute()
		select {
		case <-events:
		case <-ticks:
		case <-n.lifetime.Done():
			return
		}
	}
}

func (n *Node) updateRoute() {
	address, _ := n.raft.LeaderWithID()
	leader, term, old := peer.MemberAt(address), n.raft.CurrentTerm(), n.route.Load()
	if leader == old.leader && (term == old.term || leader.ID == "") {
		return
	}
	if leader.ID == n.self.ID {
		if old.leader.ID != "" {
			n.setRoute(Member{}, term)
		}
		// Raft's own applied index only means queued.
		if n.settle(n.raft.Barrier(0)) != nil {
			return
		}
		n.checkSoleVoter()
		n.confirmClock()
	}
	n.setRoute(leader, term)
}

// withLeader repeats an attempt for as long as it is refused and an election may explain that.
func (n *Node) withLeader(attempt func(r *route) error) error {
	for deadline := time.Now().Add(leaderPatience); ; {
		r, err := n.route.Load(), error(errNoLeader)
		if r.leader.ID != "" {
			if err = attempt(r); !peer.IsRefusal(err) {
				return err
			}
		}
		if time.Now().After(deadline) || r.leader.ID == "" && time.Since(r.since) > leaderPatience {
			return err
		}
		select {
		case <-r.changed:
		case <-time.After(retryInterval):
		case <-n.lifetime.Done():
			return err
		}
	}
}

// whileReachable bounds a call to the leader. That may rightly take long, and
// the leader's heartbeats say nothing of the way there, so a slow call is probed.
func (n *Node) whileReachable(r *route) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(r.calls)
	probe := time.AfterFunc(time.Second, func() {
		for failures := 0; ctx.Err() == nil && r.leader.ID != n.self.ID && n.pause(200*time.Millisecond); {
			if n.survey(ctx, []string{r.leader.Address}).silence == nil {
				failures = 0
			} else if failures++; failures == 2 {
				cancel()
			}
		}
	})
	return ctx, func() {
		probe.Stop()
		cancel()
	}
}

// settle waits for a future, which Raft may never answer once it stops.
func (n *Node) settle(future raft.Future) error {
	select {
	case err := <-outcomeOf(future):
		return err
	case <-n.lifetime.Done():
		return errStopping
	}
}

func outcomeOf(future raft.Future) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- future.Error() }()
	return outcome
}

// pause reports whether the node is still running.
func (n *Node) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-n.lifetime.Done():
		return false
	}
}
