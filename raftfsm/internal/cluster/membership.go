package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/peer"
)

const (
	joinMethod   peer.Method[joinRequest, peer.Empty] = "/join"
	removeMethod peer.Method[string, peer.Empty]      = "/remove"
)

// joinRequest asks the leader to list a node in the configuration.
type joinRequest struct {
	Member   Member
	Admitted bool // the node has been a member before
}

// Membership changes the configuration and transfers the leadership. The leader makes each
// change, and the other nodes send their requests there. It is safe for concurrent use.
type Membership struct {
	lifetime        context.Context
	group           *Group
	router          *Router
	monitor         *Monitor
	identity        *Identity
	requestSnapshot func()
	logger          *slog.Logger

	mu        sync.Mutex // held during each change
	soleVoter atomic.Bool
}

// IsSoleVoter reports whether this node leads and no other node can be elected. Reads then need no barrier.
func (m *Membership) IsSoleVoter() bool { return m.soleVoter.Load() }

// checkSoleVoter updates what IsSoleVoter reports. It does not wait for a running change,
// because that change may itself be waiting for the route. In that case reconcile checks again.
func (m *Membership) checkSoleVoter() {
	if !m.mu.TryLock() {
		return
	}
	defer m.mu.Unlock()
	m.soleVoter.Store(m.group.HasOneVoter() && m.group.Barrier() == nil)
}

// change runs apply if this node leads, while no other change runs.
func (m *Membership) change(apply func(Status) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.router.IsLeader() {
		return ErrNotLeader
	}
	return apply(m.group.Status())
}

// IfUnchanged runs work if this node leads and the cluster still has exactly these members.
// No member can join while work runs.
func (m *Membership) IfUnchanged(members []MemberStatus, work func() error) error {
	return m.change(func(status Status) error {
		if !slices.EqualFunc(status.Members, members, func(a, b MemberStatus) bool { return a.ID == b.ID }) {
			return errors.New("the members have changed")
		}
		return work()
	})
}

// requestJoin asks a leader to list this node with its present name and addresses.
func (m *Membership) requestJoin(leader Member) error {
	request := joinRequest{Member: m.group.Self(), Admitted: m.identity.current().Admitted}
	_, err := AskLeader(m.router, m.router.routeTo(leader), joinMethod, m.handleJoin, request)
	return err
}

func (m *Membership) handleJoin(request joinRequest) (peer.Empty, error) {
	return peer.Empty{}, m.change(func(status Status) error {
		joiner := request.Member
		listed, isListed := status.byID(joiner.ID)
		sameName, found := status.byName(joiner.Name)
		nameIsTaken := found && sameName.ID != joiner.ID
		switch {
		case listed.Member == joiner:
			return nil
		case !isListed && request.Admitted:
			return errors.New("it was removed from the cluster; to join again, start it with an empty folder")
		case nameIsTaken && (sameName.IsUp() || sameName.Address != joiner.Address):
			return fmt.Errorf("the node at %s has the id %s; pick another, or remove that one first", sameName.Address, joiner.Name)
		case nameIsTaken:
			m.logger.Info("a node has come back empty, and loses its vote until it has caught up", "node", joiner.Name)
			if err := m.removeServer(status, sameName); err != nil {
				return err
			}
		}
		if joiner.ID != status.Self.ID {
			if err := m.identity.update(func(r *identityRecord) { r.Alone = false }); err != nil {
				return err
			}
		}
		// If the node is a voter already, AddNonvoter changes only its address and leaves it its vote.
		return await.Future(m.lifetime, m.group.Raft().AddNonvoter(joiner.RaftID(), joiner.RaftAddress(), 0, LeaderTimeout))
	})
}

// Remove takes a node out of the cluster for good.
func (m *Membership) Remove(name string) error {
	return m.sendToLeader(removeMethod, m.handleRemove, name)
}

func (m *Membership) handleRemove(name string) (peer.Empty, error) {
	return peer.Empty{}, m.change(func(status Status) error {
		member, found := status.byName(name)
		if !found {
			return fmt.Errorf("there is no node %q", name)
		}
		if member.ID != status.Self.ID {
			return m.removeServer(status, member)
		}
		if err := checkQuorumWithout(status, member); err != nil {
			return err
		}
		if err := m.transferTo(""); err != nil {
			return err
		}
		return ErrNotLeader // The caller repeats its request, and the next leader removes this node.
	})
}

func (m *Membership) removeServer(status Status, member MemberStatus) error {
	if err := checkQuorumWithout(status, member); err != nil {
		return err
	}
	if err := await.Future(m.lifetime, m.group.Raft().RemoveServer(member.RaftID(), 0, LeaderTimeout)); err != nil {
		return fmt.Errorf("%s may or may not have been removed: %w", member.Name, err)
	}
	m.logger.Info("removed a node", "node", member.Name)
	return nil
}

// checkQuorumWithout fails if the voters that are up would not be a majority without a member's vote.
func checkQuorumWithout(status Status, without MemberStatus) error {
	voters := status.countVoters(func(m MemberStatus) bool { return m.ID != without.ID })
	up := status.countVoters(func(m MemberStatus) bool { return m.ID != without.ID && m.IsUp() })
	if up <= voters/2 {
		return fmt.Errorf("without %s only %d of %d voters would be up", without.Name, up, voters)
	}
	return nil
}

// sendToLeader repeats a request only if it has reached a node that does not lead.
func (m *Membership) sendToLeader(method peer.Method[string, peer.Empty], local func(string) (peer.Empty, error), name string) error {
	return m.router.WithLeader(func(route *Route) error {
		_, err := AskLeader(m.router, route, method, local, name)
		if err != nil && !errors.Is(err, ErrNotLeader) {
			return errors.New(err.Error()) // WithLeader would repeat the request if the error stayed a peer.Refusal.
		}
		return err
	})
}
