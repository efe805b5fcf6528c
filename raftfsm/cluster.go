package raftfsm

import (
	"cmp"
	"crypto/tls"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"rankd/engine"
	"rankd/raftfsm/internal/peer"
)

// Member is a node as the cluster knows it.
type Member = peer.Member

// ClusterOptions say how a node reaches others. The zero value is a node on its own.
type ClusterOptions struct {
	Self     Member       // without its ID, which belongs to the data folder
	Listener net.Listener // for other nodes; closed with the node
	TLS      *tls.Config  // for both ends of a connection, or nil
	// Seeds are addresses of other nodes. With MayFound they are all of them, and
	// form a new cluster if all are empty.
	Seeds    []string
	MayFound bool
	// ElectionTimeout is how long a leader may be silent. 0 is DefaultElectionTimeout.
	ElectionTimeout time.Duration
}

// DefaultElectionTimeout keeps a failover, which takes up to five of them, under 2 s.
const DefaultElectionTimeout = 350 * time.Millisecond

// ClusterStatus is the cluster as one node sees it.
type ClusterStatus struct {
	Cluster                      string
	Self, Leader                 Member // Leader is zero if none is known
	Term, LastIndex, CommitIndex uint64
	LeaderSilence                time.Duration
	Members                      []MemberStatus

	// The first release leaves these zero.
	Level   int     // the feature level of the data
	Release Release // that of Self
	Clock   int     // the system's clock of Self, in Unix milliseconds
}

// MemberStatus has the member's progress only as the leader gives it.
type MemberStatus struct {
	Member
	Voter                  bool
	MatchIndex, Installing uint64
	Silence                time.Duration // negative if it has not answered
	LastError              string        // why replication to it fails, if it does
	Release                Release
}

// IsLeader reports whether the status is the leader's.
func (s ClusterStatus) IsLeader() bool { return s.Leader.ID != "" && s.Leader.ID == s.Self.ID }

// RoleOf is leader, voter, replica, or joining for one that has yet to get its vote.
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

// StateOf is up, down, installing, or unknown to a node that does not lead.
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

func (s ClusterStatus) member(id string) (MemberStatus, bool) {
	return s.find(func(m MemberStatus) bool { return m.ID == id })
}

func (s ClusterStatus) named(name string) (MemberStatus, bool) {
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

func (s ClusterStatus) isSoleVoter() bool {
	self, _ := s.member(s.Self.ID)
	return self.Voter && s.countVoters(func(MemberStatus) bool { return true }) == 1
}

// ClusterStatus is this node's own view. It never waits.
func (n *Node) ClusterStatus() ClusterStatus {
	s := ClusterStatus{Cluster: n.currentIdentity().Cluster, Self: n.self}
	s.Level, s.Release, s.Clock = n.engine.Level(), n.release(), n.clock.systemMilliseconds()
	if !n.raftStarted.Load() {
		return s
	}
	leader, _ := n.raft.LeaderWithID()
	s.Leader, s.Term, s.CommitIndex, s.LastIndex = peer.MemberAt(leader), n.raft.CurrentTerm(), n.raft.CommitIndex(), n.raft.LastIndex()
	if !s.IsLeader() {
		s.LeaderSilence = time.Since(n.raft.LastContact())
	}
	for _, server := range n.raft.GetConfiguration().Configuration().Servers {
		m := MemberStatus{Member: peer.MemberAt(server.Address), Voter: server.Suffrage == raft.Voter, Silence: -1}
		if m.ID == n.self.ID {
			m.MatchIndex, m.Silence = s.LastIndex, 0
		} else if s.IsLeader() && n.transport != nil {
			p := n.transport.Progress(server.ID, s.Term)
			m.MatchIndex, m.Installing, m.LastError = p.MatchIndex, p.Installing, p.LastError
			if !p.Contact.IsZero() {
				m.Silence = time.Since(p.Contact)
			}
		}
		s.Members = append(s.Members, m)
	}
	return n.withReleases(s)
}

// withReleases fills in what a status lacks. A leader of the first release gives none.
func (n *Node) withReleases(s ClusterStatus) ClusterStatus {
	s.Level = max(s.Level, engine.FirstLevel)
	for i := range s.Members {
		m := &s.Members[i]
		if m.ID == n.self.ID {
			m.Release = n.release()
		}
		m.Release = cmp.Or(m.Release, n.reports.releaseOf(m.ID))
	}
	return s
}

// LeaderStatus is the leader's view, or failing that this node's.
func (n *Node) LeaderStatus() ClusterStatus {
	own := n.ClusterStatus()
	if own.Leader.ID != "" && !own.IsLeader() {
		if answers := n.survey(n.lifetime, []string{own.Leader.Address}).answers; len(answers) == 1 && answers[0].Cluster == own.Cluster {
			return n.withReleases(answers[0])
		}
	}
	return own
}

type none struct{}

const (
	statusMethod   peer.Method[none, ClusterStatus] = peer.StatusPath
	barrierMethod  peer.Method[none, readPoint]     = "/barrier"
	joinMethod     peer.Method[application, none]   = "/join"
	removeMethod   peer.Method[string, none]        = "/remove"
	transferMethod peer.Method[string, none]        = "/transfer"
	verifyMethod   peer.Method[none, Verification]  = "/verify"
	digestMethod   peer.Method[digestOrder, digest] = "/digest"
)

func (n *Node) serveOtherNodes() {
	n.link = peer.NewLink(n.self, n.Cluster.TLS, n.Logger)
	n.link.SetCluster(n.identity.Cluster)
	statusMethod.Handle(n.link, func(none) (ClusterStatus, error) { return n.ClusterStatus(), nil })
	barrierMethod.Handle(n.link, n.confirmLeadership)
	joinMethod.Handle(n.link, n.admitMember)
	removeMethod.Handle(n.link, n.removeMember)
	transferMethod.Handle(n.link, n.transferLeadership)
	verifyMethod.Handle(n.link, n.verifyMembers)
	digestMethod.Handle(n.link, n.takeDigest)
	n.link.Handle(forwardPath, n.receiveForwarded)
	n.link.Handle(firstForwardPath, n.receiveWithSources)
	n.link.Serve(n.Cluster.Listener)
}

// askLeader calls a method on the leader, which may be this node.
func askLeader[Q, A any](n *Node, r *route, method peer.Method[Q, A], local func(Q) (A, error), question Q) (A, error) {
	if r.leader.ID == n.self.ID {
		return local(question)
	}
	ctx, done := n.whileReachable(r)
	defer done()
	return method.Ask(ctx, n.link, r.leader, question)
}
