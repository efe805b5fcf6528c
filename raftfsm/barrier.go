package raftfsm

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
)

const barrierMethod peer.Method[peer.Empty, readPoint] = "/barrier"

// readPoint is a state that holds every write that was answered before the point was asked for.
// Nodes exchange it as JSON.
type readPoint struct {
	Entries int // how many entries the engine has applied
	Time    int // the leader's clock, in Unix milliseconds
}

// readBarrier makes reads linearizable. A node asks the leader for a read point, and waits
// until its own engine has reached that point. It is safe for concurrent use.
type readBarrier struct {
	lifetime   context.Context
	engine     *engine.Engine
	clock      *clock.Clock
	group      *cluster.Group
	router     *cluster.Router
	membership *cluster.Membership
	advanced   <-chan struct{} // receives after the state machine has applied entries

	confirmations coalescer // runs commitBarrier, on the leader
	catchUps      coalescer // runs reachLeader, on the node that reads
	// currentAt is when the last successful catch-up began.
	currentAt atomic.Pointer[time.Time]
}

func newReadBarrier(lifetime context.Context, e *engine.Engine, clock *clock.Clock, c *cluster.Cluster, advanced <-chan struct{}) *readBarrier {
	b := &readBarrier{lifetime: lifetime, engine: e, clock: clock, group: c.Group, router: c.Router, membership: c.Membership, advanced: advanced}
	b.confirmations.work = b.commitBarrier
	b.catchUps.work = b.reachLeader
	b.currentAt.Store(new(time.Time))
	return b
}

// confirmLeadership returns a read point if this node still leads. It commits a barrier to find that
// out. Raft's VerifyLeader would not do, because it counts non-voters and answers to earlier calls.
func (b *readBarrier) confirmLeadership(peer.Empty) (readPoint, error) {
	if !b.router.IsLeader() {
		return readPoint{}, cluster.ErrNotLeader
	}
	if !b.membership.IsSoleVoter() {
		return b.confirmations.wait()
	}
	return b.presentPoint(), nil
}

func (b *readBarrier) commitBarrier() (readPoint, error) {
	b.group.BeginProposal()
	defer b.group.EndProposal()
	err := b.group.Barrier()
	return b.presentPoint(), err
}

func (b *readBarrier) presentPoint() readPoint {
	return readPoint{Entries: b.engine.Entries(), Time: b.clock.Now()}
}

// reachLeader gets a read point from the leader, and waits until this node's engine has reached it.
func (b *readBarrier) reachLeader() (point readPoint, err error) {
	started := time.Now()
	err = b.router.WithLeader(func(route *cluster.Route) (err error) {
		point, err = cluster.AskLeader(b.router, route, barrierMethod, b.confirmLeadership, peer.Empty{})
		if err != nil {
			return peer.Refusal(err.Error()) // A barrier changes no data, so it is safe to repeat after any failure.
		}
		return nil
	})
	if err == nil {
		err = b.awaitEntries(point.Entries)
	}
	if err == nil {
		b.currentAt.Store(&started)
	}
	return point, err
}

func (b *readBarrier) awaitEntries(entries int) error {
	giveUp := time.After(cluster.LeaderTimeout)
	for b.engine.Entries() < entries {
		select {
		case <-b.advanced:
		case <-giveUp:
			return errors.New("this node is behind the leader")
		case <-b.lifetime.Done():
			return await.ErrStopping
		}
	}
	return nil
}

// catchUp returns once this node has applied every write that was answered before the call.
func (b *readBarrier) catchUp() error {
	if b.membership.IsSoleVoter() {
		return nil
	}
	_, err := b.catchUps.wait()
	return err
}

// startCatchUp is catchUp for a caller that must not wait. It signals done once result is set.
func (b *readBarrier) startCatchUp(result *waitResult, done *completion) {
	b.catchUps.join(result, done)
}

// catchUpEventually repeats catchUp until it succeeds or ctx ends.
func (b *readBarrier) catchUpEventually(ctx context.Context) error {
	for {
		route := b.router.Current()
		if route.Leader.ID != "" && b.catchUp() == nil {
			return nil
		}
		select {
		case <-route.Changed():
		case <-time.After(cluster.RetryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// checkLag reports whether this node was current at most maxLag ago. Recent contact with the
// leader would not show that, because a follower can hear the leader and still be far behind.
// Once half of maxLag has passed, checkLag starts a catch-up so that later reads need not wait.
func (b *readBarrier) checkLag(maxLag time.Duration) (isFresh bool) {
	lag := time.Since(*b.currentAt.Load())
	if lag > maxLag {
		return false
	}
	if lag > maxLag/2 {
		b.catchUps.schedule()
	}
	return true
}
