package raftfsm

// This file has the methods with which the nodes of different Raft groups reach each other. They use
// the port and the TLS configuration of the cluster.

import (
	"context"
	"net"
	"net/url"

	"rankd/raftfsm/internal/peer"
)

const errNotNetworked peer.Refusal = "this node has no port for other nodes"

// GroupService answers the nodes of other groups. The node checks only their certificates, so
// the service must judge each caller by the label that it sends.
type GroupService = peer.GroupService

// ServeGroups lets other groups call this node. It has no effect on a node without a listener.
func (n *Node) ServeGroups(service GroupService) {
	if n.cluster.Link != nil {
		n.cluster.Link.ServeGroups(service)
	}
}

// CallGroup sends a body once to the GroupService of the node at an address. Unless
// IsRefusal holds for the error, the call may have had its effect.
func (n *Node) CallGroup(ctx context.Context, address string, label url.Values, body []byte) ([]byte, error) {
	if n.cluster.Link == nil {
		return nil, errNotNetworked
	}
	return n.cluster.Link.CallGroup(ctx, address, label, body)
}

// DialGroup opens a stream to the GroupService of the node at an address. IsRefusal holds for the error only if that node
// has answered. A write to the stream ignores deadlines, and fails after 10 s without progress. The stream is closed with the node.
func (n *Node) DialGroup(ctx context.Context, address string, label url.Values) (net.Conn, error) {
	if n.cluster.Link == nil {
		return nil, net.ErrClosed
	}
	return n.cluster.Link.DialGroup(ctx, address, label)
}

// IsRefusal reports whether an error says that a call to another node certainly had no effect.
func IsRefusal(err error) bool { return peer.IsRefusal(err) }

func (n *Node) groupName() string {
	if table := n.engine.Slots(); table != nil {
		return table.Group
	}
	return n.Cluster.Group
}
