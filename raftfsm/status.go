package raftfsm

import (
	"time"
)

// Status describes a node.
type Status struct {
	Loading         bool
	WaitingForPeers bool // the node has yet to find or form its cluster
	HeldBack        bool // the node has caught up, and waits for Options.BeforeServing
	FreeDiskBytes   int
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
		Loading: !n.serving.Load(), WaitingForPeers: n.findingCluster.Load(), HeldBack: n.heldBack.Load(),
		FreeDiskBytes: int(n.limits.freeBytes.Load()), SaveStatus: SaveStatus(n.storage.saver.Status()),
		SnapshotChecks: checks.Checks, DamagedSnapshots: checks.Damaged, SnapshotDamaged: snapshots.IsDamaged(), LastGoodCheck: checks.LastGood,
	}
}

// ClockStatus says how far the clocks are apart. Both fields are 0 when all is well.
type ClockStatus struct {
	// SystemAhead is by how much the system's clock is ahead of the time that the
	// node uses in its place. It is negative for a clock that is behind.
	SystemAhead time.Duration
	// LogAhead is by how much the log time is ahead of the node's time. No key expires meanwhile.
	LogAhead time.Duration
}

// ClockStatus never waits.
func (n *Node) ClockStatus() ClockStatus { return n.clockWatch.status() }

// ApplyTime returns the total time that the node has spent applying log entries.
func (n *Node) ApplyTime() time.Duration { return time.Duration(n.machine.applyTime.Load()) }
