package raftfsm

import (
	"context"
	"fmt"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/saver"
)

// Recover loads the snapshot, finds the cluster and catches up with its leader. The node then
// serves on behalf of host. After an error the node can only be closed.
func (n *Node) Recover(ctx context.Context, host engine.Host) error {
	if err := n.storage.loadSnapshot(ctx, n.engine); err != nil {
		return err
	}
	if err := n.joinCluster(ctx); err != nil {
		return err
	}
	replay := func() error { return n.barrier.catchUpEventually(ctx) }
	if err := await.WithProgress(ctx, replay, n.logReplayProgress); err != nil {
		return err
	}
	if err := n.startClock(); err != nil {
		return err
	}
	if err := n.storage.users.reset(n.engine); err != nil {
		return err
	}
	n.engine.SetHost(host)
	n.startWorking()
	if n.BeforeServing != nil {
		n.heldBack.Store(true)
		defer n.heldBack.Store(false)
		if err := n.BeforeServing(ctx); err != nil {
			return err
		}
	}
	n.serving.Store(true)
	return nil
}

// startClock runs after the replay, and before any entry carries this node's time.
func (n *Node) startClock() error {
	if n.Frozen {
		// The time of the last run stays as it is, so that the next ordinary start checks its clock as it would have now.
		n.clock.Freeze(n.engine.Time())
		return nil
	}
	// Only a sole voter has no other clock that could contradict its own.
	if !n.TrustClock && n.cluster.Group.HasOneVoter() {
		if err := n.clockWatch.checkDowntime(); err != nil {
			return err
		}
	}
	return n.cluster.Identity.NoteServing(n.clock.Now())
}

func (n *Node) joinCluster(ctx context.Context) error {
	// A node that was stopped while it waited to join has a log without entries, and would now found a cluster.
	if n.Frozen {
		if _, err := n.Position(); err != nil {
			return fmt.Errorf("--frozen needs data to serve: %w", err)
		}
	}
	n.findingCluster.Store(true)
	err := n.cluster.Bootstrap.FindCluster(ctx)
	n.findingCluster.Store(false)
	if err != nil {
		return err
	}
	if err := n.storage.WAL.MakeWritable(); err != nil {
		return err
	}
	n.machine.noteLevel() // A restored backup has brought its level with it.
	if err := n.cluster.Group.Start(n.machine); err != nil {
		if n.Frozen && len(n.cluster.Group.Status().Members) > 1 {
			return fmt.Errorf("%w, and %s belongs to a cluster; restore a backup to a new folder", errFrozenInCluster, n.Dir)
		}
		return err
	}
	if err := n.cluster.Bootstrap.CheckJoinTarget(ctx); err != nil {
		return err
	}
	n.cluster.StartWorkers(&n.workers)
	return nil
}

func (n *Node) logReplayProgress() {
	status := n.ClusterStatus()
	if status.Leader.ID == "" {
		n.Logger.Info("waiting for a leader, which takes a majority of the voters")
	} else {
		n.Logger.Info("replaying the log", "entry", n.machine.appliedIndex.Load(), "of", status.LastIndex)
	}
}

func (n *Node) startWorking() {
	n.committing.Go(n.committer.run)
	n.maintenance.start(&n.workers)
	lifetime, machine, consensus := n.lifetime, n.machine, n.cluster.Group.Raft()
	n.storage.saver.Enable(saver.Steps{
		CatchUp:  n.catchUpForPurge,
		Snapshot: func() error { return machine.takeSnapshot(lifetime, consensus) },
		Purge:    n.cluster.Group.Purge,
	})
}
