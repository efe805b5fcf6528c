package raftfsm

import (
	"time"

	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
)

type (
	// Member is a node as the cluster knows it.
	Member = peer.Member
	// ClusterStatus is the cluster as one node sees it.
	ClusterStatus = cluster.ClusterStatus
	// MemberStatus describes one member. Only the leader's status has the progress of other members.
	MemberStatus = cluster.MemberStatus
	// Release describes the program that a node runs. It is zero while that is not known.
	Release = cluster.Release
)

// Status describes a node.
type Status struct {
	Loading       bool
	FreeDiskBytes int
	SaveStatus

	SnapshotChecks   int       // reads of the stored snapshot that reached its end or met damage
	DamagedSnapshots int       // snapshots found damaged or missing since the start
	SnapshotDamaged  bool      // the stored snapshot is damaged, and has yet to be replaced
	LastGoodCheck    time.Time // zero if no check has passed since the start
}

// SaveStatus describes a node's snapshots.
type SaveStatus struct {
	Saving        bool
	LastSaveError error     // nil if the last attempt worked
	LastSave      time.Time // the start of the node if it has no snapshot
	Saves         int       // since the start
	SnapshotBytes int
	LogBytes      int // written since the last snapshot
}

// Status describes the node now. It never waits for a command.
func (n *Node) Status() Status {
	snapshots := n.storage.Snapshots
	checks := snapshots.CheckStatus()
	return Status{
		Loading: !n.serving.Load(), FreeDiskBytes: int(n.limits.freeBytes.Load()), SaveStatus: SaveStatus(n.storage.saver.Status()),
		SnapshotChecks: checks.Checks, DamagedSnapshots: checks.Damaged, SnapshotDamaged: snapshots.IsDamaged(), LastGoodCheck: checks.LastGood,
	}
}

// ClusterStatus returns this node's own view of the cluster. It never waits.
func (n *Node) ClusterStatus() ClusterStatus { return n.cluster.Group.Status() }

// LeaderStatus returns the leader's view of the cluster, or this node's view if the leader does not answer.
func (n *Node) LeaderStatus() ClusterStatus { return n.cluster.Monitor.LeaderStatus() }

// Leader returns the leader, or the zero member, and a channel that is closed when that changes.
func (n *Node) Leader() (Member, <-chan struct{}) {
	route := n.cluster.Router.Current()
	return route.Leader, route.Changed()
}

// ClockStatus says how far the clocks are apart. Both fields are 0 when all is well.
type ClockStatus struct {
	// SystemAhead is by how much the system's clock is ahead of the time that the
	// node uses in its place. It is negative for a clock that is behind.
	SystemAhead time.Duration
	// LogAhead is by how much the log's time is ahead of the node's time. No key expires meanwhile.
	LogAhead time.Duration
}

// ClockStatus never waits.
func (n *Node) ClockStatus() ClockStatus { return n.clockWatch.status() }
