// Package clustermode describes rankd's groups as the shards of a Redis Cluster, for the clients of the cluster port.
package clustermode

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"slices"
	"strconv"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

// A Layout is what a node tells cluster clients at one moment.
//
// It gives the slots that clients cannot reach to a shard that they can, whose nodes answer CLUSTERDOWN for those
// slots. With the true owner, node-redis would not connect while one group is down, because it first connects to
// every master. With no owner, the clients that require all slots to be covered would not.
type Layout struct {
	shards           []shard
	selfID, shardID  string
	unreachableSlots int
	// epochOf is nil before sharding is enabled.
	epochOf func(slot int) int
}

// A shard is a group that has nodes with a cluster port.
type shard struct {
	nodes []node // The master comes first.
	slots slot.Set
}

type node struct {
	id, host       string
	port, raftPort int
	isUp           bool
}

// NewLayout describes an installation. If view is nil, sharding is off, and the local group is the only shard.
func NewLayout(view *groups.View, local *groups.Group, self groups.Node) *Layout {
	l := &Layout{selfID: nodeID(local, self), shardID: hexID(local.ID)}
	all := []*groups.Group{local}
	if view != nil {
		all, l.epochOf = view.Groups, view.Epoch
	}
	unreachable := slot.Range(0, slot.Count-1)
	for _, group := range all {
		if s, isListed := newShard(group); isListed {
			l.shards, unreachable = append(l.shards, s), unreachable.Without(s.slots)
		}
	}
	l.unreachableSlots = unreachable.Len()
	// A shard that has slots of its own stays in the clients' lists when the others come back.
	standIn := slices.IndexFunc(l.shards, func(s shard) bool { return s.slots.Len() > 0 })
	if standIn < 0 {
		standIn = slices.IndexFunc(l.shards, func(s shard) bool { return s.indexOf(l.selfID) >= 0 })
	}
	if standIn >= 0 {
		l.shards[standIn].slots = l.shards[standIn].slots.Union(unreachable)
	}
	return l
}

func newShard(group *groups.Group) (s shard, isListed bool) {
	master, found := Master(group)
	if !found {
		return shard{}, false
	}
	isUp := isReachable(group, master)
	if isUp {
		s.slots = group.Slots
	}
	s.nodes = []node{newNode(group, master, isUp)}
	for _, n := range group.Nodes {
		if n.ID != master.ID && n.ClusterAddress != "" {
			s.nodes = append(s.nodes, newNode(group, n, n.Up && !group.Down))
		}
	}
	return s, true
}

func (s *shard) indexOf(id string) int {
	return slices.IndexFunc(s.nodes, func(n node) bool { return n.id == id })
}

func newNode(group *groups.Group, n groups.Node, isUp bool) node {
	host, port := splitAddress(n.ClusterAddress)
	_, raftPort := splitAddress(n.RaftAddress)
	return node{id: nodeID(group, n), host: host, port: port, raftPort: raftPort, isUp: isUp}
}

// splitAddress gives zero values for an empty address.
func splitAddress(address string) (host string, port int) {
	host, portText, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(portText)
	return host, port
}

// nodeID includes the group, because nodes of different groups may have the same name.
func nodeID(group *groups.Group, n groups.Node) string { return hexID(group.ID + " " + n.ID) }

// hexID makes an ID of the 40 hex digits that clients expect.
func hexID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:20])
}

// NodeID is the reply to CLUSTER MYID.
func (l *Layout) NodeID() string { return l.selfID }

// ShardID is the reply to CLUSTER MYSHARDID.
func (l *Layout) ShardID() string { return l.shardID }

// epoch returns the highest epoch of some slots.
func (l *Layout) epoch(slots slot.Set) (highest int) {
	if l.epochOf != nil {
		for n := range slots.All() {
			highest = max(highest, l.epochOf(n))
		}
	}
	return highest
}
