package cluster

import (
	"context"
	"slices"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/peer"
)

// ReadIndex lets a leader serve a linearizable read without a log entry and without trusting
// a clock, as section 6.4 of the Raft thesis describes. After the read has arrived, the leader
// notes its commit index, learns that a majority of the voters knows no later term, and
// waits until it has applied that index.
//
// A voter adopts a term before it votes in it, also when the leadership is transferred. So no later
// leader had been elected when the read arrived. Raft's VerifyLeader does not show that,
// because it counts non-voters and answers to earlier calls.
//
// The voters are those of the latest configuration, committed or not. A later leader has every
// committed configuration, and Raft changes one member at a time. The configuration that
// elects the next leader thus differs by at most one voter, and the two majorities overlap.
type ReadIndex struct {
	lifetime context.Context
	group    *Group
	poll     termPoll
}

// Confirm returns once this node has applied every entry that any node had applied before the
// call. It fails unless this node leads in the route's term. Calls must not overlap.
func (r *ReadIndex) Confirm(route *Route) error {
	index, err := r.CommitIndex(route)
	if err != nil {
		return err
	}
	servers := r.group.latestServers()
	if needed := votesMissing(servers, r.group.self.RaftID()); needed > 0 {
		r.poll.setVoters(servers)
		if err := r.poll.run(route, needed); err != nil {
			return err
		}
	}
	return r.awaitApplied(route, index)
}

// ConfirmWith is Confirm for the read of a follower, which has noted its own term after that read
// arrived. If the follower and this node are a majority, nobody else need be asked. Otherwise
// ConfirmWith returns false, and Confirm is needed. It is safe for concurrent use.
func (r *ReadIndex) ConfirmWith(route *Route, followerID string, followerTerm uint64) (confirmed bool) {
	index, err := r.CommitIndex(route)
	if err != nil || followerTerm > route.term {
		return false
	}
	if votesMissing(r.group.latestServers(), r.group.self.RaftID(), raft.ServerID(followerID)) > 0 {
		return false
	}
	return r.awaitApplied(route, index) == nil
}

// CommitIndex fails unless the route is local and its term still lasts. A local route shows that
// a barrier of that term has passed, so the index covers the entries of all earlier leaders.
func (r *ReadIndex) CommitIndex(route *Route) (uint64, error) {
	if !route.IsLocal {
		return 0, ErrNotLeader
	}
	index := r.group.raft.CommitIndex()
	if r.group.raft.CurrentTerm() != route.term {
		return 0, ErrNotLeader
	}
	return index, nil
}

// awaitApplied is needed although a write is answered only after the leader has applied it.
// A follower may apply a committed entry first, and show it to a reader.
func (r *ReadIndex) awaitApplied(route *Route, index uint64) error {
	for {
		advanced := r.group.applied.nextAdvance(index)
		if advanced == nil {
			return nil
		}
		select {
		case <-advanced:
		case <-route.changed:
			return ErrNotLeader
		case <-r.lifetime.Done():
			return await.ErrStopping
		}
	}
}

// votesMissing returns how many more voters a majority takes, beside some members that may or may not be voters.
func votesMissing(servers []raft.Server, present ...raft.ServerID) int {
	voters, votes := 0, 0
	for _, server := range servers {
		if server.Suffrage != raft.Voter {
			continue
		}
		voters++
		if slices.Contains(present, server.ID) {
			votes++
		}
	}
	return voters/2 + 1 - votes
}

// tellTerm answers a leader's termPoll.
func (r *ReadIndex) tellTerm(string, peer.Frame) peer.Frame {
	if !r.group.started.Load() {
		return peer.Frame{unknownTerm}
	}
	return peer.Frame{r.group.raft.CurrentTerm()}
}
