package raftfsm

import (
	"time"

	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
)

// Member is a node as the cluster knows it.
type Member = peer.Member

// Release describes the program that a node runs. It is zero while that is not known.
type Release = cluster.Release

// ClusterStatus is the cluster as one node sees it.
type ClusterStatus struct {
	Cluster                      string
	Self, Leader                 Member // Leader is zero if no leader is known
	Term, LastIndex, CommitIndex uint64
	LeaderSilence                time.Duration
	Members                      []MemberStatus

	// A node of the first release leaves the following fields zero.
	Level   int     // the feature level of the data
	Release Release // the release that Self runs
	Clock   int     // the system clock of Self, in Unix milliseconds
	Group   string  `json:",omitempty"` // with sharding, the name of the group that Self is in or is about to form
}

// MemberStatus describes one member. Only the leader's status has the progress of other members.
type MemberStatus struct {
	Member
	Voter                  bool
	MatchIndex, Installing uint64
	Silence                time.Duration // negative if the member has not answered
	LastError              string        // why replication to the member fails, or empty
	Release                Release
}

// IsLeader reports whether the status is the leader's.
func (s ClusterStatus) IsLeader() bool { return s.Leader.ID != "" && s.Leader.ID == s.Self.ID }

// RoleOf returns "leader", "voter", "replica", or "joining" for a member that has yet to get its vote.
func (s ClusterStatus) RoleOf(m MemberStatus) string {
	switch {
	case m.ID == s.Leader.ID:
		return "leader"
	case m.Voter:
		return "voter"
	case m.Replica:
		return "replica"
	}
	return "joining"
}

// StateOf returns "up", "down" or "installing". A node that does not lead cannot tell the
// state of other members, and returns "unknown".
func (s ClusterStatus) StateOf(m MemberStatus) string {
	switch {
	case m.Installing != 0:
		return "installing"
	case m.IsUp():
		return "up"
	case s.IsLeader():
		return "down"
	}
	return "unknown"
}

// KnowsLagOf reports whether the member has told this leader how far its log reaches. A new leader
// never learns that of a member that is down.
func (s ClusterStatus) KnowsLagOf(m MemberStatus) bool { return s.IsLeader() && m.MatchIndex > 0 }

// LagOf counts the entries of the leader's log that a member lacks. The count means nothing unless KnowsLagOf holds.
func (s ClusterStatus) LagOf(m MemberStatus) uint64 {
	return s.LastIndex - min(s.LastIndex, m.MatchIndex)
}

// IsUp reports whether the member answers the leader.
func (m MemberStatus) IsUp() bool { return cluster.MemberStatus(m).IsUp() }

// ClusterStatus returns this node's own view of the cluster. It never waits.
func (n *Node) ClusterStatus() ClusterStatus { return exportStatus(n.cluster.Group.Status()) }

// LeaderStatus returns the leader's view of the cluster, or this node's view if the leader does not answer.
func (n *Node) LeaderStatus() ClusterStatus { return exportStatus(n.cluster.Monitor.LeaderStatus()) }

// Leader returns the leader, or the zero member, and a channel that is closed when that changes.
func (n *Node) Leader() (Member, <-chan struct{}) {
	route := n.cluster.Router.Current()
	return route.Leader, route.Changed()
}

// exportStatus copies the status that nodes exchange into the types of this package's API.
func exportStatus(s cluster.Status) ClusterStatus {
	exported := ClusterStatus{
		Cluster: s.Cluster, Self: s.Self, Leader: s.Leader, Term: s.Term, LastIndex: s.LastIndex, CommitIndex: s.CommitIndex,
		LeaderSilence: s.LeaderSilence, Level: s.Level, Release: s.Release, Clock: s.Clock, Group: s.Group,
	}
	for _, m := range s.Members {
		exported.Members = append(exported.Members, MemberStatus(m))
	}
	return exported
}
