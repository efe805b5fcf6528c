package raftfsm

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"rankd/engine"
)

func TestSnapshotsStartByThemselvesAndTruncateTheLog(t *testing.T) {
	const writes = 1000
	disk := vfs.NewMem()
	n := start(t, disk, saveOften)
	for range writes {
		run(n, "zincrby board 1 x")
	}
	eventually(t, "the log is short", func() bool {
		status := n.Status()
		first, _ := n.storage.WAL.FirstIndex()
		last, _ := n.storage.WAL.LastIndex()
		return !status.Saving && status.Saves > 0 && last-first < writes/2
	})
	must(t, n.Close())

	n = start(t, disk, neverSave)
	if score := scoreOf(n, "x"); score != writes {
		t.Errorf("the score is %d after a restart, want %d", score, writes)
	}
	must(t, n.Close())
}

func TestTheLogMayOutgrowASnapshotThatIsSmallerThanTheData(t *testing.T) {
	n := start(t, vfs.NewMem(), saveOften)
	var add strings.Builder
	for id := range 5000 {
		fmt.Fprintf(&add, " %d player:%d", id, id)
	}
	run(n, "zadd board"+add.String())
	must(t, n.Save())
	before, write := n.Status(), "set padding "+strings.Repeat("x", 1000)
	for range before.SnapshotBytes / 1000 {
		run(n, write)
	}
	if after := n.Status(); after.Saving || after.Saves != before.Saves {
		t.Errorf("a log of %d bytes started a snapshot of %d bytes of data", before.SnapshotBytes, n.engine.SizeBytes())
	}
	for range n.engine.SizeBytes() / 1000 {
		run(n, write)
	}
	eventually(t, "a snapshot was saved", func() bool { return n.Status().Saves > before.Saves })
	must(t, n.Close())
}

// holdingCaller keeps the engine locked during its request, for as long as hold takes.
type holdingCaller struct{ hold func() }

func (c holdingCaller) Starting()                   { c.hold() }
func (holdingCaller) Ran(*engine.Call, error, bool) {}
func (holdingCaller) RanElsewhere([]engine.Call)    {}

func TestEstimatedReplayCountsApplyingAndNotWaitingForTheEngine(t *testing.T) {
	const pause = 50 * time.Millisecond
	n := start(t, vfs.NewMem(), neverSave)
	estimate := func() time.Duration {
		must(t, n.cluster.Group.Barrier()) // A write is answered before its time is noted.
		return n.storage.saver.Backlog().ApplyTime
	}
	before := estimate()
	runAs(n, holdingCaller{func() { time.Sleep(pause) }}, "zincrby board 1 x")
	if took := estimate() - before; took < pause {
		t.Errorf("an entry that took %v to apply added %v", pause, took)
	}

	before = estimate()
	reading, freed := make(chan struct{}), make(chan time.Time, 1)
	last := n.cluster.Group.Raft().LastIndex()
	go runAs(n, holdingCaller{func() {
		close(reading)
		for n.cluster.Group.Raft().CommitIndex() == last {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(pause)
		freed <- time.Now()
	}}, "zcard board")
	<-reading
	run(n, "zincrby board 1 x")
	took := estimate() - before
	sinceFreed := time.Since(<-freed)
	if took > sinceFreed {
		t.Errorf("an entry added %v, although the engine has been free for only %v", took, sinceFreed)
	}
	must(t, n.Close())
}

func TestSaveWorksWithNothingNew(t *testing.T) {
	disk := vfs.NewMem()
	for restarts := range 3 {
		n := start(t, disk, neverSave)
		must(t, n.Save())
		run(n, "zincrby board 1 x")
		must(t, n.Save())
		must(t, n.Save())
		if score := scoreOf(n, "x"); score != restarts+1 {
			t.Errorf("the score is %d after %d restarts", score, restarts)
		}
		must(t, n.Close())
	}
}

func TestFailedSnapshotIsReportedAndTriedAgain(t *testing.T) {
	disk := vfs.NewMem()
	var full atomic.Bool
	n := start(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpFileWrite && strings.Contains(op.Path, "snapshots") {
			return syscall.ENOSPC
		}
		return nil
	})), saveOften)
	run(n, "zincrby board 1 x")
	full.Store(true)
	if err := n.Save(); err == nil || n.Status().LastSaveError == nil {
		t.Errorf("a snapshot on a full disk gave %v", err)
	}
	run(n, "zincrby board 1 x", "del "+strings.Repeat("k", saveOften.MinLogBytes))
	full.Store(false)
	eventually(t, "a snapshot is saved with no further write", func() bool { return n.Status().Saves > 0 })
	must(t, n.Close())

	n = start(t, disk, neverSave)
	expect(t, n, "$1 2", "zscore board x")
	must(t, n.Close())
}

func TestCloseDuringASnapshotKeepsTheData(t *testing.T) {
	disk := vfs.NewMem()
	reached, release := make(chan struct{}), make(chan struct{})
	n := start(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.Contains(op.Path, "snapshots") {
			close(reached)
			<-release
		}
		return nil
	})), neverSave)
	run(n, "zincrby board 1 x")
	must(t, n.StartSave())
	<-reached
	if err := n.StartSave(); !errors.Is(err, ErrSaving) || !n.Status().Saving {
		t.Errorf("a second snapshot gave %v", err)
	}
	closed := make(chan error)
	go func() { closed <- n.Close() }()
	eventually(t, "the engine is emptied", func() bool { return n.engine.Stats().Databases[0].Keys == 0 })
	close(release)
	must(t, <-closed)

	n = start(t, disk, neverSave)
	expect(t, n, "$1 1", "zscore board x")
	must(t, n.Close())
}
