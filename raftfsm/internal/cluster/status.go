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

// Status is the cluster as one node sees it. Nodes exchange it as JSON, so the names of its
// fields must stay. Package raftfsm exports a copy of it as its own type.
type Status struct {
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
func (s Status) IsLeader() bool { return s.Leader.ID != "" && s.Leader.ID == s.Self.ID }

// IsUp reports whether the member answers the leader.
func (m MemberStatus) IsUp() bool { return m.answeredWithin(2*time.Second) || m.Installing != 0 }

func (m MemberStatus) answeredWithin(d time.Duration) bool { return m.Silence >= 0 && m.Silence < d }

func (s Status) byID(id string) (MemberStatus, bool) {
	return s.find(func(m MemberStatus) bool { return m.ID == id })
}

func (s Status) byName(name string) (MemberStatus, bool) {
	return s.find(func(m MemberStatus) bool { return m.Name == name })
}

func (s Status) find(matches func(MemberStatus) bool) (MemberStatus, bool) {
	if i := slices.IndexFunc(s.Members, matches); i >= 0 {
		return s.Members[i], true
	}
	return MemberStatus{}, false
}

func (s Status) countVoters(counts func(MemberStatus) bool) (n int) {
	for _, m := range s.Members {
		if m.Voter && counts(m) {
			n++
		}
	}
	return n
}

func (s Status) voters() int { return s.countVoters(func(MemberStatus) bool { return true }) }

func (s Status) isSoleVoter() bool {
	self, _ := s.byID(s.Self.ID)
	return self.Voter && s.voters() == 1
}
