package web

import (
	"fmt"
	"net/url"

	"rankd/raftfsm"
)

type memberView struct {
	Name    string  `json:"name"`
	Address string  `json:"address"`
	Role    string  `json:"role"`
	State   string  `json:"state"`
	Lag     *uint64 `json:"lag"` // nil if it is not known
}

// cluster lists the nodes as the leader sees them. It waits up to a second for a leader that is silent.
func (s *site) cluster(url.Values) ([]memberView, error) {
	if !s.user.may("raft", "status") {
		return nil, fmt.Errorf("%w: RAFT STATUS", errNotAllowed)
	}
	return membersOf(s.node.LeaderStatus()), nil
}

func membersOf(cluster raftfsm.ClusterStatus) []memberView {
	members := []memberView{}
	for _, m := range cluster.Members {
		member := memberView{Name: m.Name, Address: m.ClientAddress, Role: cluster.RoleOf(m), State: cluster.StateOf(m)}
		if cluster.KnowsLagOf(m) {
			member.Lag = new(cluster.LagOf(m))
		}
		members = append(members, member)
	}
	return members
}
