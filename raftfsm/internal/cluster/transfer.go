package cluster

import (
	"errors"
	"fmt"
	"time"

	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/peer"
)

const transferMethod peer.Method[string, peer.Empty] = "/transfer"

// Transfer makes the named node the leader. With an empty name, any other voter may become the leader.
func (m *Membership) Transfer(name string) error {
	return m.sendToLeader(transferMethod, m.handleTransfer, name)
}

// StepDown passes the leadership on, if this node has it, before the node stops.
func (m *Membership) StepDown() {
	if !m.router.IsLeader() || m.group.HasOneVoter() {
		return
	}
	if _, err := m.handleTransfer(""); err != nil {
		m.logger.Warn("stopping without handing over the leadership", "because", err)
	}
	// The other nodes must hear of the new leader before this node stops answering them.
	await.Sleep(m.lifetime, m.group.electionTimeout/3)
}

func (m *Membership) handleTransfer(name string) (peer.Empty, error) {
	return peer.Empty{}, m.change(func(status Status) error {
		member, found := status.byName(name)
		switch {
		case name == status.Self.Name:
			return nil
		case name != "" && !found:
			return fmt.Errorf("there is no node %q", name)
		case name != "" && !member.Voter:
			return fmt.Errorf("%s has no vote", name)
		}
		return m.transferTo(name)
	})
}

// transferTo holds back writes during the transfer, so that no write is left in flight with
// an unknown outcome. It asks Raft to transfer only to a node that has the whole log, because
// Raft can hang while it waits for a node to catch up.
func (m *Membership) transferTo(name string) error {
	resume := m.group.holdProposals()
	defer resume()
	route := m.router.Current()
	deadline := time.Now().Add(LeaderTimeout / 2)
	for time.Now().Before(deadline) && await.Sleep(m.lifetime, time.Millisecond) {
		status := m.group.Status()
		if !status.IsLeader() {
			return ErrNotLeader
		}
		successor, found := status.find(func(member MemberStatus) bool {
			return member.Voter && !member.Replica && member.ID != status.Self.ID && (name == "" || member.Name == name) &&
				member.MatchIndex == status.LastIndex && member.answeredWithin(m.group.electionTimeout/4)
		})
		if !found {
			continue
		}
		transfer := m.group.Raft().LeadershipTransferToServer(successor.RaftID(), successor.RaftAddress())
		if err := await.Future(m.lifetime, transfer); err == nil {
			select {
			case <-route.Changed():
			case <-time.After(answerGrace):
			}
			return nil
		}
	}
	return errors.New("no suitable voter is up and has caught up")
}
