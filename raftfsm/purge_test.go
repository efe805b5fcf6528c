package raftfsm

import (
	"errors"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestSaveReportsAnOldSnapshotThatItCannotPurge(t *testing.T) {
	var failing atomic.Bool
	disk := vfs.NewMem()
	n := start(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind == errorfs.OpRemove && strings.HasSuffix(op.Path, ".snapshot") {
			return syscall.EIO
		}
		return nil
	})), neverSave)
	defer func() { must(t, n.Close()) }()
	expect(t, n, ":1", "zadd board 1 ada")
	must(t, n.SaveWithPurge())
	expect(t, n, ":1", "zrem board ada")

	failing.Store(true)
	if err := n.SaveWithPurge(); !errors.Is(err, ErrNotPurged) || !errors.Is(err, syscall.EIO) || n.Status().LastSaveError == nil {
		t.Fatalf("got %v and the status %v, want a failed purge", err, n.Status().LastSaveError)
	}
	failing.Store(false)
	must(t, n.SaveWithPurge())
	names, err := disk.List("data/snapshots")
	must(t, err)
	if len(names) != 1 {
		t.Errorf("the folder holds the snapshots %q", names)
	}
}

func TestOnlyAPurgeDeletesTheEntriesKeptForFollowers(t *testing.T) {
	t.Parallel()
	nodes, _ := startSkewed(t, 0, 0)
	n := nodes[0]
	eventually(t, "a write is done", func() bool { return run(n, "set k v") == "+OK" })
	holdsCoveredEntries := func() bool {
		first, _ := n.storage.WAL.FirstIndex()
		covered, _ := n.storage.Snapshots.LastEntry()
		return first != 0 && first <= covered
	}
	must(t, n.Save())
	if !holdsCoveredEntries() {
		t.Error("a plain snapshot kept no entry for followers")
	}
	eventually(t, "the purge is done", func() bool { return n.SaveWithPurge() == nil })
	if holdsCoveredEntries() {
		t.Error("the purge kept entries that the snapshot covers")
	}
}
