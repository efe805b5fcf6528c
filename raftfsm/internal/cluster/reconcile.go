package cluster

import (
	"time"

	"rankd/raftfsm/internal/await"
)

const reconcileInterval = 200 * time.Millisecond

// reconcile gives a vote to each joiner that has caught up, and takes the vote from each
// replica. It runs on every node until the node stops, and acts only while the node leads.
func (m *Membership) reconcile() {
	var recentIndex uint64 // the commit index at the previous pass, or 0
	wasUp := map[string]bool{}
	for await.Sleep(m.lifetime, reconcileInterval) {
		err := m.change(func(status Status) error {
			defer func() { recentIndex = status.CommitIndex }()
			for _, member := range status.Members {
				if m.group.transport.Progress(member.RaftID(), status.Term).Looping {
					m.requestSnapshot()
				}
				if wasUp[member.ID] && !member.IsUp() {
					m.logger.Warn("a node does not answer", "node", member.Name, "address", member.Address)
				}
				wasUp[member.ID] = member.IsUp()
				switch {
				case m.deservesVote(member, recentIndex):
					return m.promote(member)
				case member.Voter && member.Replica && checkQuorumWithout(status, member) == nil:
					return m.demote(member)
				}
			}
			return nil
		})
		if err != nil {
			recentIndex = 0
			clear(wasUp)
		} else if !m.soleVoter.Load() {
			m.checkSoleVoter()
		}
	}
}

// deservesVote reports whether a member is a joiner that has caught up to a recent commit index.
func (m *Membership) deservesVote(member MemberStatus, recentIndex uint64) bool {
	isJoining := !member.Voter && !member.Replica
	hasCaughtUp := recentIndex > 0 && member.MatchIndex >= recentIndex && member.answeredWithin(m.group.electionTimeout)
	// A joiner whose version does not know the data's feature level is about to stop at an
	// entry that it cannot read. A vote for it would leave the cluster with a dead voter.
	return isJoining && hasCaughtUp && m.monitor.Ask(member)[member.ID].MaxLevel >= m.group.level()
}

func (m *Membership) promote(member MemberStatus) error {
	m.logger.Info("a node has caught up, and gets a vote", "node", member.Name)
	m.soleVoter.Store(false) // Reads must use barriers before the other node can be elected.
	return await.Future(m.lifetime, m.group.Raft().AddVoter(member.RaftID(), member.RaftAddress(), 0, LeaderTimeout))
}

// demote takes a replica's vote. If the replica is this node, the next leader does that.
func (m *Membership) demote(member MemberStatus) error {
	if member.ID == m.group.Self().ID {
		return m.transferTo("")
	}
	return await.Future(m.lifetime, m.group.Raft().DemoteVoter(member.RaftID(), 0, LeaderTimeout))
}
