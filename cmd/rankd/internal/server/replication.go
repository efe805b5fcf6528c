package server

import (
	"time"

	"rankd/raftfsm"
)

func readOnly(c *Client, _ [][]byte) error {
	c.batch.request.MaxLag = time.Duration(c.session.settings.MaxLagMilliseconds) * time.Millisecond
	c.out.OK()
	return nil
}

func readWrite(c *Client, _ [][]byte) error {
	c.batch.request.MaxLag = 0
	c.out.OK()
	return nil
}

// IsMaster reports whether clients are told that this node is the master. A node
// without a cluster is the master even while it is loading.
func (s *Server) IsMaster(status raftfsm.ClusterStatus) bool {
	return status.IsLeader() || s.Settings().RaftAddress == ""
}

// FollowersUp lists the members that answer the leader, if the status is the leader's.
func FollowersUp(status raftfsm.ClusterStatus) (followers []raftfsm.MemberStatus) {
	for _, m := range status.Members {
		if m.ID != status.Self.ID && m.IsUp() {
			followers = append(followers, m)
		}
	}
	return followers
}

// watchLeaderLoss calls handleLeaderLoss once a second while the node has no leader.
func (s *Server) watchLeaderLoss() {
	for {
		leader, changed := s.node.Leader()
		var ticks <-chan time.Time
		if leader.ID == "" {
			ticks = time.Tick(time.Second)
		}
		for since, isCurrent := time.Now(), true; isCurrent; {
			select {
			case <-s.closed:
				return
			case <-changed:
				isCurrent = false
			case <-ticks:
				s.handleLeaderLoss(time.Since(since))
			}
		}
	}
}

// handleLeaderLoss deals with the clients that depend on new writes, which cannot reach a
// node without a leader. It invalidates their caches. After replica-max-lag it also
// disconnects subscribers and blocked clients.
func (s *Server) handleLeaderLoss(withoutLeader time.Duration) {
	s.tracking.Flushed()
	if withoutLeader.Milliseconds() < int64(s.Settings().MaxLagMilliseconds) || s.node.Status().Loading {
		return
	}
	for _, h := range s.clients.connected() {
		if h.isBlocked() || h.profile().isSubscriber() {
			h.disconnect()
		}
	}
}
