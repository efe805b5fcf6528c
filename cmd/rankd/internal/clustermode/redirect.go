package clustermode

import (
	"fmt"

	"rankd/cmd/rankd/internal/groups"
)

// Master returns the node to which clients are sent for a group's keys. That is the leader if it has a cluster
// port. Otherwise, and during an election, it is another node that has one, which will forward to the leader.
func Master(group *groups.Group) (master groups.Node, found bool) {
	if group.Leader.ClusterAddress != "" {
		return group.Leader, true
	}
	for _, n := range group.Nodes {
		if n.ClusterAddress != "" && (!found || n.Up && !master.Up) {
			master, found = n, true
		}
	}
	return master, found
}

func isReachable(group *groups.Group, master groups.Node) bool {
	return !group.Down && (master.Up || master.ID == group.Leader.ID || group.Leader.ID == "")
}

// Redirect returns the error that sends a client to the owner of a slot, or that says why there is nowhere to go.
// The owner is nil if it is unknown.
func Redirect(slot int, owner *groups.Group) string {
	if owner == nil {
		return "CLUSTERDOWN Hash slot not served"
	}
	master, found := Master(owner)
	switch {
	case owner.Down:
		return (&groups.DownError{Group: owner.Name}).Error()
	case !found || !isReachable(owner, master):
		return fmt.Sprintf("CLUSTERDOWN no running node of the group %s has a cluster port; start its nodes with --cluster-port", owner.Name)
	}
	// As in Redis, an IPv6 address has no brackets.
	host, port := splitAddress(master.ClusterAddress)
	return fmt.Sprintf("MOVED %d %s:%d", slot, host, port)
}
