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
	}
	n.setRoute(leader, term)
}

// withLeader repeats an attempt for as long as it is refused and an election may explain that.
func (n *Node) withLeader(attempt func(r *route) error) error {
	var deadline time.Time
	for {
		r, err := n.route.Load(), error(errNoLeader)
		if r.leader.ID != "" {
			if err = attempt(r); !peer.IsRefusal(err) {
				return err
			}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(leaderPatience)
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
