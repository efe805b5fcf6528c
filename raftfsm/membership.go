package raftfsm

import (
	"errors"
	"fmt"
	"time"

	"rankd/raftfsm/internal/peer"
)

// application is a node's request to be listed.
type application struct {
	Member   Member
	Admitted bool
}

// changeMembers runs on the leader, one change at a time.
func (n *Node) changeMembers(change func(ClusterStatus) error) (none, error) {
	n.membershipMu.Lock()
	defer n.membershipMu.Unlock()
	if !n.isLeader() {
		return none{}, errNotLeader
	}
	return none{}, change(n.ClusterStatus())
}

func (n *Node) admitMember(a application) (none, error) {
	return n.changeMembers(func(status ClusterStatus) error {
		m := a.Member
		listed, isListed := status.member(m.ID)
		switch namesake, taken := status.named(m.Name); {
		case listed.Member == m:
			return nil
		case !isListed && a.Admitted:
			return errors.New("it was removed from the cluster; to join again, start it with an empty folder")
		case taken && namesake.ID != m.ID && (namesake.IsUp() || namesake.Address != m.Address):
			return fmt.Errorf("the node at %s has the id %s; pick another, or remove that one first", namesake.Address, m.Name)
		case taken && namesake.ID != m.ID:
			n.Logger.Info("a node has come back empty, and loses its vote until it has caught up", "node", m.Name)
			if err := n.drop(status, namesake); err != nil {
				return err
			}
		}
		if m.ID != n.self.ID {
			if err := n.changeIdentity(func(id *identity) { id.Alone = false }); err != nil {
				return err
			}
		}
		// A voter keeps its vote, and only its address changes.
		return n.settle(n.raft.AddNonvoter(m.RaftID(), m.RaftAddress(), 0, leaderPatience))
	})
}

// keepsQuorum refuses to take a vote that the cluster cannot do without.
func keepsQuorum(status ClusterStatus, without MemberStatus) error {
	voters := status.countVoters(func(m MemberStatus) bool { return m.ID != without.ID })
	if up := status.countVoters(func(m MemberStatus) bool { return m.ID != without.ID && m.IsUp() }); up <= voters/2 {
		return fmt.Errorf("without %s only %d of %d voters would be up", without.Name, up, voters)
	}
	return nil
}

func (n *Node) drop(status ClusterStatus, m MemberStatus) error {
	if err := keepsQuorum(status, m); err != nil {
		return err
	}
	if err := n.settle(n.raft.RemoveServer(m.RaftID(), 0, leaderPatience)); err != nil {
		return fmt.Errorf("%s may or may not have been removed: %w", m.Name, err)
	}
	n.Logger.Info("removed a node", "node", m.Name)
	return nil
}

func (n *Node) removeMember(name string) (none, error) {
	return n.changeMembers(func(status ClusterStatus) error {
		switch m, found := status.named(name); {
		case !found:
			return fmt.Errorf("there is no node %q", name)
		case m.ID != n.self.ID:
			return n.drop(status, m)
		default:
			if err := keepsQuorum(status, m); err != nil {
				return err
			}
		}
		if err := n.handOverTo(""); err != nil {
			return err
		}
		return errNotLeader // The next one does it.
	})
}

// tendMembers gives the vote to those who have caught up, and takes it from replicas.
func (n *Node) tendMembers() {
	var recentIndex uint64
	wasUp := map[string]bool{}
	for n.pause(200 * time.Millisecond) {
		_, err := n.changeMembers(func(status ClusterStatus) error {
			defer func() { recentIndex = status.CommitIndex }()
			for _, m := range status.Members {
				if n.transport.Progress(m.RaftID(), status.Term).Looping {
					_ = n.StartSave() // One that is running will do.
				}
				if wasUp[m.ID] && !m.IsUp() {
					n.Logger.Warn("a node does not answer", "node", m.Name, "address", m.Address)
				}
				switch wasUp[m.ID] = m.IsUp(); {
				case !m.Voter && !m.Replica && m.answeredWithin(n.Cluster.ElectionTimeout) && m.MatchIndex >= recentIndex && recentIndex > 0 && n.knowsLevel(m):
					n.Logger.Info("a node has caught up, and gets a vote", "node", m.Name)
					n.soleVoter.Store(false)
					return n.settle(n.raft.AddVoter(m.RaftID(), m.RaftAddress(), 0, leaderPatience))
				case m.Voter && m.Replica && keepsQuorum(status, m) == nil && m.ID == n.self.ID:
					return n.handOverTo("")
				case m.Voter && m.Replica && keepsQuorum(status, m) == nil:
					return n.settle(n.raft.DemoteVoter(m.RaftID(), 0, leaderPatience))
				}
			}
			return nil
		})
		if err != nil {
			recentIndex = 0
			clear(wasUp)
		} else if !n.soleVoter.Load() {
			n.checkSoleVoter()
		}
	}
}

// checkSoleVoter spares reads their barrier where nobody else can be elected.
// It does not wait for a change of members, which may itself wait for the route: tendMembers checks again.
func (n *Node) checkSoleVoter() {
	if !n.membershipMu.TryLock() {
		return
	}
	defer n.membershipMu.Unlock()
	n.soleVoter.Store(n.ClusterStatus().isSoleVoter() && n.settle(n.raft.Barrier(0)) == nil)
}

func (n *Node) transferLeadership(name string) (none, error) {
	return n.changeMembers(func(status ClusterStatus) error {
		switch m, found := status.named(name); {
		case name == n.self.Name:
			return nil
		case name != "" && !found:
			return fmt.Errorf("there is no node %q", name)
		case name != "" && !m.Voter:
			return fmt.Errorf("%s has no vote", name)
		}
		return n.handOverTo(name)
	})
}

// handOverTo holds writes back, so that none is in flight with an unknown fate.
// It asks Raft only for a node that has the whole log: Raft can hang waiting for another.
func (n *Node) handOverTo(name string) error {
	n.proposing.Lock()
	defer n.proposing.Unlock()
	r := n.route.Load()
	for giveUp := time.Now().Add(leaderPatience / 2); time.Now().Before(giveUp) && n.pause(time.Millisecond); {
		status := n.ClusterStatus()
		heir, found := status.find(func(m MemberStatus) bool {
			return m.Voter && !m.Replica && m.ID != n.self.ID && (name == "" || m.Name == name) &&
				m.MatchIndex == status.LastIndex && m.answeredWithin(n.Cluster.ElectionTimeout/4)
		})
		if !status.IsLeader() {
			return errNotLeader
		} else if found && n.settle(n.raft.LeadershipTransferToServer(heir.RaftID(), heir.RaftAddress())) == nil {
			select {
			case <-r.changed:
			case <-time.After(answerGrace):
			}
			return nil
		}
	}
	return errors.New("no suitable voter is up and has caught up")
}

// Remove takes a node out of the cluster for good.
func (n *Node) Remove(name string) error { return n.orderLeader(removeMethod, n.removeMember, name) }

// Transfer makes another node the leader: the one named, or with "" any voter.
func (n *Node) Transfer(name string) error {
	if err := n.orderLeader(transferMethod, n.transferLeadership, name); err != nil {
		return err
	}
	return n.CatchUp()
}

// orderLeader repeats an order only if it has reached the wrong node.
func (n *Node) orderLeader(method peer.Method[string, none], local func(string) (none, error), name string) error {
	return n.withLeader(func(r *route) error {
		_, err := askLeader(n, r, method, local, name)
		if err != nil && !errors.Is(err, errNotLeader) {
			return errors.New(err.Error())
		}
		return err
	})
}

// HandOver passes the leadership on, if this node has it, ahead of a stop.
func (n *Node) HandOver() {
	if !n.isLeader() || n.ClusterStatus().isSoleVoter() {
		return
	}
	if _, err := n.transferLeadership(""); err != nil {
		n.Logger.Warn("stopping without handing over the leadership", "because", err)
	}
	// The other nodes must hear of it before this one stops answering them.
	n.pause(n.Cluster.ElectionTimeout / 3)
}
