package raftfsm

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"rankd/engine"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestPipelineKeepsItsOrderAndSharesOneEntry(t *testing.T) {
	n := start(t, vfs.NewMem(), neverSave)
	before := n.cluster.Group.Raft().LastIndex()
	expect(t, n, ":0 :1 :1 +OK :2 :2", "zcard a", "zadd a 1 x", "zcard a", "select 3", "zadd a 1 x 2 y", "zcard a")
	expect(t, n, ":1", "zcard a")
	if entries := n.cluster.Group.Raft().LastIndex() - before; entries != 1 {
		t.Errorf("%d entries were logged, want 1", entries)
	}
	must(t, n.Close())
}

func TestWritesWaitForTheSyncAndShareTheNext(t *testing.T) {
	const clients = 200 // With this many, some clients are answered while their entry is still being applied.
	disk := newStallingDisk()
	n := start(t, disk, neverSave)
	before := n.cluster.Group.Raft().LastIndex()

	var writers sync.WaitGroup
	var answered atomic.Int32
	write := func() {
		run(n, "zincrby board 1 x")
		answered.Add(1)
	}
	disk.stallNextSync()
	writers.Go(write)
	<-disk.stalled
	for range clients {
		writers.Go(write)
	}
	eventually(t, "all writes wait", func() bool {
		n.queue.mu.Lock()
		defer n.queue.mu.Unlock()
		return len(n.queue.waiting) == clients
	})
	if answered.Load() != 0 || scoreOf(n, "x") != 0 {
		t.Error("a write was answered or seen before its sync")
	}
	close(disk.release)
	writers.Wait()
	if entries, score := n.cluster.Group.Raft().LastIndex()-before, scoreOf(n, "x"); entries != 2 || score != clients+1 {
		t.Errorf("%d entries gave a score of %d", entries, score)
	}
	must(t, n.Close())
}

func TestNodeThatIsNotServingRefusesButStillSelects(t *testing.T) {
	n, err := open(testOptions(), vfs.NewMem(), neverSave)
	must(t, err)
	expect(t, n, fmt.Sprintf("-%s +OK -%[1]s $1 e", engine.Loading), "zadd a 1 x", "select 2", "zcard a", "echo e")
	must(t, n.Close())
}

func TestWriteThatRaftLostIsReportedAsUnknown(t *testing.T) {
	n := start(t, vfs.NewMem(), neverSave)
	n.machine.stopping.Store(true) // The entry is logged and then skipped.
	expect(t, n, "-"+errUnknown, "zadd a 1 x")
	must(t, n.Close())
}
