package raftfsm

// This file has the methods with which an operator manages a node and its cluster.

import (
	"rankd/raftfsm/internal/verify"
)

type (
	// Verification compares the data of all members after one entry of the log.
	Verification = verify.Verification
	// NodeDigest is one member's part in a Verification.
	NodeDigest = verify.NodeDigest
	// DifferentKey is a key that is not the same on all nodes.
	DifferentKey = verify.DifferentKey
)

// SetLimits says when writes that grow the data are refused: past maxDataBytes
// in the engine, or below minFreeBytes on the disk.
func (n *Node) SetLimits(maxDataBytes, minFreeBytes int) { n.limits.set(maxDataBytes, minFreeBytes) }

// GrowthRefusal returns the error that a growing write would get now, or "" if there is none.
func (n *Node) GrowthRefusal() string { return n.limits.growthRefusal() }

// Remove takes a node out of the cluster for good.
func (n *Node) Remove(name string) error { return n.cluster.Membership.Remove(name) }

// Transfer makes the named node the leader. With an empty name, any other voter may become the leader.
func (n *Node) Transfer(name string) error {
	if err := n.cluster.Membership.Transfer(name); err != nil {
		return err
	}
	return n.CatchUp()
}

// HandOver passes the leadership on, if this node has it, before the node stops.
func (n *Node) HandOver() { n.cluster.Membership.StepDown() }

// Verify has the leader compare the data of all members, while they serve.
func (n *Node) Verify() (Verification, error) { return n.verifier.Verify() }

// Position is how far a stopped node's log reaches. Of two logs, the one with the later
// term holds more. If the terms are equal, the one with the later index does.
type Position struct{ Term, Index uint64 }

// Position may be called between Open and Recover.
func (n *Node) Position() (Position, error) {
	term, index, err := n.storage.LastEntry()
	return Position{Term: term, Index: index}, err
}

// ForceNewCluster makes an opened node the only member of a new cluster, in which its whole
// log counts as committed. The node refuses all calls from the members of its old cluster.
func (n *Node) ForceNewCluster() error { return n.cluster.Bootstrap.ForceNewCluster() }
