package raftfsm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"rankd/engine"

	"github.com/hashicorp/raft"
)

const progressInterval = 2 * time.Second

// Recover loads the snapshot, finds the cluster and catches up with its leader,
// after which the node serves on behalf of host. After an error it can only be closed.
func (n *Node) Recover(ctx context.Context, host engine.Host) error {
	if err := n.loadSnapshot(ctx); err != nil {
		return err
	}
	n.snapshotLoaded.Store(true)
	if err := n.findCluster(ctx); err != nil {
		return err
	}
	if err := n.log.MakeWritable(); err != nil {
		return err
	}
	n.machine.noteLevel() // A restored backup has brought its level with it.
	if err := n.startRaft(); err != nil {
		return err
	}
	// The last member of its cluster would otherwise ignore that it was told to join another.
	if seeds := n.Cluster.Seeds; len(seeds) > 0 && !n.Cluster.MayFound && len(n.ClusterStatus().Members) == 1 {
		if _, err := n.checkOwnHistory(n.survey(ctx, seeds)); err != nil {
			return err
		}
	}
	n.workers.Go(n.followLeader)
	if n.link != nil {
		n.workers.Go(n.announce)
		n.workers.Go(n.tendMembers)
	}
	if err := n.awaitReplay(ctx); err != nil {
		return err
	}
	if err := n.checkDowntime(); err != nil {
		return err
	}
	if err := n.changeIdentity(func(id *identity) { id.Admitted, id.LastRan = true, n.now() }); err != nil {
		return err
	}
	n.engine.SetHost(host)
	n.committing.Go(n.commitWrites)
	if n.isLeader() { // The first client of a new cluster finds it at the newest level.
		n.reviewMembers()
	}
	n.workers.Go(n.watchMembers)
	n.workers.Go(n.keepHouse)
	n.workers.Go(n.checkSnapshots)
	n.saver.enable(n.takeSnapshot)
	n.ready.Store(true)
	return nil
}

func (n *Node) takeSnapshot() error {
	err := n.machine.digester.withSnapshotSlot(n.lifetime, func() error { return n.raft.Snapshot().Error() })
	// Raft says this only until the first entry since the start is applied, which
	// the start's own barrier soon is. A damaged snapshot makes the saver try again.
	if errors.Is(err, raft.ErrNothingNewToSnapshot) && !n.snapshots.IsDamaged() {
		return nil
	}
	return err
}

// loadSnapshot does what Raft would, but keeps the cause of a failure.
func (n *Node) loadSnapshot(ctx context.Context) error {
	meta, _, ok := n.snapshots.Latest()
	if !ok {
		return nil
	}
	_, file, err := n.snapshots.Open(meta.ID)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // only read
	source := &progressReader{ctx: ctx, source: file}
	err = await(context.Background(), func() error { return n.engine.Restore(source) }, func() {
		n.Logger.Info("loading the snapshot", "percent", source.readBytes.Load()*100/max(meta.Size, 1))
	})
	if err != nil {
		return n.cannotLoadSnapshot(err)
	}
	return nil
}

func (n *Node) cannotLoadSnapshot(cause error) error {
	meta, _, _ := n.snapshots.Latest()
	return fmt.Errorf("cannot load the snapshot %s in %s: %w", meta.ID, n.dir.SnapshotPath(), cause)
}

type progressReader struct {
	ctx       context.Context
	source    io.Reader
	readBytes atomic.Int64
}

func (r *progressReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.source.Read(buffer)
	r.readBytes.Add(int64(n))
	return n, err
}

func (n *Node) awaitReplay(ctx context.Context) error {
	return await(ctx, func() error {
		for {
			leader, changed := n.Leader()
			if leader.ID != "" && n.CatchUp() == nil {
				return nil
			}
			select {
			case <-changed:
			case <-time.After(retryInterval):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}, func() {
		if status := n.ClusterStatus(); status.Leader.ID == "" {
			n.Logger.Info("waiting for a leader, which takes a majority of the voters")
		} else {
			n.Logger.Info("replaying the log", "entry", n.machine.appliedIndex.Load(), "of", status.LastIndex)
		}
	})
}

// await reports progress until work is done or ctx ends.
func await(ctx context.Context, work func() error, report func()) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for progress := time.Tick(progressInterval); ; {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-progress:
			report()
		}
	}
}
