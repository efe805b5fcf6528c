package raftfsm

import (
	"context"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"rankd/engine"

	"github.com/hashicorp/raft"
)

const (
	soleNodeID       = "n1"
	soleNodeAddress  = "local"
	progressInterval = 2 * time.Second
)

// Recover loads the snapshot and replays the log, after which the node serves
// on behalf of host. After an error it can only be closed.
func (n *Node) Recover(ctx context.Context, host engine.Host) error {
	if err := n.loadSnapshot(ctx); err != nil {
		return err
	}
	if err := n.startRaft(); err != nil {
		return err
	}
	if err := n.awaitReplay(ctx); err != nil {
		return err
	}
	n.engine.SetHost(host)
	n.workers.Go(n.commitWrites)
	n.workers.Go(n.keepHouse)
	n.saver.enable(func() error { return n.raft.Snapshot().Error() })
	n.ready.Store(true)
	return nil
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
		return fmt.Errorf("cannot load the snapshot %s in %s: %w", meta.ID, n.dir.SnapshotPath(), err)
	}
	return nil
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

func (n *Node) startRaft() (err error) {
	if err := n.bootstrap(); err != nil {
		return err
	}
	config := raft.DefaultConfig()
	config.LocalID = soleNodeID
	config.Logger = raftLogger(n.Logger)
	config.NoSnapshotRestoreOnStart = true
	// The saver decides on snapshots, and a lone node has no use for older entries.
	config.SnapshotThreshold, config.TrailingLogs = math.MaxUint64, 0
	// Replay queues 128 groups of this many entries, which this keeps small.
	config.MaxAppendEntries = 8
	_, transport := raft.NewInmemTransport(soleNodeAddress)
	if n.raft, err = raft.NewRaft(config, n.machine, n.log, n.log, n.snapshots, transport); err != nil {
		return err
	}
	// Lowering the timeout ends the wait for a leader, which a lone node has none of.
	reloaded := n.raft.ReloadableConfig()
	reloaded.HeartbeatTimeout = config.LeaderLeaseTimeout
	return n.raft.ReloadConfig(reloaded)
}

// bootstrap writes the first entry of a new group. raft.BootstrapCluster cannot
// be repeated after a crash between its two writes, and this can.
func (n *Node) bootstrap() error {
	_, _, hasSnapshot := n.snapshots.Latest()
	if last, err := n.log.LastIndex(); err != nil || last > 0 || hasSnapshot {
		return err
	}
	if err := n.log.SetUint64([]byte("CurrentTerm"), 1); err != nil {
		return err
	}
	members := raft.Configuration{Servers: []raft.Server{{ID: soleNodeID, Address: soleNodeAddress}}}
	return n.log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)})
}

// awaitReplay waits for a barrier: Raft's own applied index only means queued.
func (n *Node) awaitReplay(ctx context.Context) error {
	last := n.raft.LastIndex()
	return await(ctx, func() error {
		select {
		case <-n.raft.LeaderCh():
			return n.raft.Barrier(0).Error()
		case <-ctx.Done():
			return ctx.Err()
		}
	}, func() {
		n.Logger.Info("replaying the log", "entry", n.machine.appliedIndex.Load(), "of", last)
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
