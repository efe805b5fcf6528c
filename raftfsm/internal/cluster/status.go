package cluster

import (
	"slices"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/peer"
)

// Member is a node as the cluster knows it.
type Member = peer.Member

// Release describes the program that a node runs. It is zero while that is not known.
type Release struct {
	Version string
	// MaxLevel is the highest feature level that the program knows.
	MaxLevel   int
	HoldsLevel bool // the node was told to keep the level as it is
}

// FirstRelease describes the only release that does not describe itself in its status.
func FirstRelease() Release { return Release{Version: "0.1.0", MaxLevel: engine.FirstLevel} }

// ClusterStatus is the cluster as one node sees it. Nodes exchange it as JSON, and package
// raftfsm exports it under the same name, so the names of the type and its fields must stay.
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

// LagOf counts the entries of the leader's log that a member lacks.
func (s ClusterStatus) LagOf(m MemberStatus) uint64 {
	return s.LastIndex - min(s.LastIndex, m.MatchIndex)
}

// IsUp reports whether the member answers the leader.
func (m MemberStatus) IsUp() bool { return m.answeredWithin(2*time.Second) || m.Installing != 0 }

func (m MemberStatus) answeredWithin(d time.Duration) bool { return m.Silence >= 0 && m.Silence < d }

func (s ClusterStatus) byID(id string) (MemberStatus, bool) {
	return s.find(func(m MemberStatus) bool { return m.ID == id })
}

func (s ClusterStatus) byName(name string) (MemberStatus, bool) {
	return s.find(func(m MemberStatus) bool { return m.Name == name })
}

func (s ClusterStatus) find(matches func(MemberStatus) bool) (MemberStatus, bool) {
	if i := slices.IndexFunc(s.Members, matches); i >= 0 {
		return s.Members[i], true
	}
	return MemberStatus{}, false
}

func (s ClusterStatus) countVoters(counts func(MemberStatus) bool) (n int) {
	for _, m := range s.Members {
		if m.Voter && counts(m) {
			n++
		}
	}
	return n
}

func (s ClusterStatus) voters() int { return s.countVoters(func(MemberStatus) bool { return true }) }

func (s ClusterStatus) isSoleVoter() bool {
	self, _ := s.byID(s.Self.ID)
	return self.Voter && s.voters() == 1
}
