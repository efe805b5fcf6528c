package raftfsm

import (
	"cmp"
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

// readBarrier makes reads linearizable. A node asks the leader for a read point, and waits
// until its own engine has reached that point. It is safe for concurrent use.
type readBarrier struct {
	lifetime   context.Context
	engine     *engine.Engine
	group      *cluster.Group
	router     *cluster.Router
	membership *cluster.Membership
	link       *peer.Link // nil for a node on its own
	source     *readPointSource
	advanced   <-chan struct{} // receives after the state machine has applied entries

	catchUps coalescer // runs reachLeader
	// Only the runs of catchUps use the stream to the leader. It is nil until a read needs it.
	stream      *peer.FrameStream
	streamRoute *cluster.Route
	// currentAt is when the last successful catch-up began.
	currentAt atomic.Pointer[time.Time]
}

func newReadBarrier(lifetime context.Context, e *engine.Engine, clock *clock.Clock, c *cluster.Cluster, advanced <-chan struct{}) *readBarrier {
	b := &readBarrier{
		lifetime: lifetime, engine: e, group: c.Group, router: c.Router, membership: c.Membership, link: c.Link,
		source: newReadPointSource(lifetime, e, clock, c), advanced: advanced,
	}
	b.catchUps.work = b.reachLeader
	b.currentAt.Store(new(time.Time))
	return b
}

// isCurrent reports whether a read needs no read point. That holds for a sole voter, unless
// a non-voter may have shown its readers an entry that this node has yet to apply.
func (b *readBarrier) isCurrent() bool {
	return b.membership.IsSoleVoter() && (b.link == nil || b.group.HasAppliedCommits())
}

// reachLeader gets a read point from the leader, and waits until this node's engine has reached it.
func (b *readBarrier) reachLeader() (point readPoint, err error) {
	started := time.Now()
	err = b.router.WithLeader(func(route *cluster.Route) (err error) {
		if route.IsLocal || b.engine.Level() == engine.FirstLevel {
			point, err = cluster.AskLeader(b.router, route, barrierMethod, b.source.confirmedPoint, peer.Empty{})
		} else {
			point, err = b.askOverStream(route)
		}
		if err != nil {
			return peer.Refusal(err.Error()) // The question changes no data, so it is safe to repeat after any failure.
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

func (b *readBarrier) askOverStream(route *cluster.Route) (point readPoint, err error) {
	ctx, done := b.router.WhileReachable(route)
	defer done()
	if b.streamRoute != route {
		b.closeStream()
		b.stream, err = b.link.DialFrames(ctx, route.Leader, readPointPath)
		if err != nil {
			return readPoint{}, err
		}
		b.streamRoute = route
	}
	frame, err := b.stream.Ask(ctx, peer.Frame{b.group.Raft().CurrentTerm()})
	if err != nil {
		b.closeStream()
		return readPoint{}, cmp.Or(ctx.Err(), err)
	}
	answer := decodeReadPointAnswer(frame)
	if answer.term == 0 {
		return readPoint{}, cluster.ErrNotLeader
	}
	// Raft would tell this node of the latest commit only with the next entry, or after several milliseconds.
	if b.engine.Entries() < answer.point.Entries {
		b.group.NoteCommit(answer.term, answer.commitIndex)
	}
	return answer.point, nil
}

func (b *readBarrier) closeStream() {
	if b.stream != nil {
		b.stream.Close()
	}
	b.stream, b.streamRoute = nil, nil
}

func (b *readBarrier) awaitEntries(entries int) error {
	if b.engine.Entries() >= entries {
		return nil
	}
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
	if b.isCurrent() {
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
