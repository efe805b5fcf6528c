package raftfsm

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func liveHeapBytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestReplayHoldsFewBytesOfALongLog(t *testing.T) {
	const entries, valueBytes = 128, 512 << 10
	fs := vfs.NewMem()
	n := start(t, fs, neverSave)
	for i := range entries {
		expect(t, n, "+OK", fmt.Sprint("set k ", strings.Repeat("x", valueBytes+i)))
	}
	must(t, n.Close())

	n, err := open(testOptions(), fs, neverSave)
	must(t, err)
	before := liveHeapBytes()
	release := make(chan struct{})
	n.engine.EntryStarted = func() { <-release } // This holds the state machine up at its first entry.
	must(t, n.cluster.Group.Start(n.machine))
	eventually(t, "Raft has queued the log", func() bool { return n.cluster.Group.Raft().AppliedIndex() > entries })
	heldBytes := liveHeapBytes() - before
	close(release)
	must(t, n.Close())
	if heldBytes > 16<<20 {
		t.Errorf("replay holds %d MiB", heldBytes>>20)
	}

	n = start(t, fs, neverSave)
	expect(t, n, fmt.Sprint(":", valueBytes+entries-1), "strlen k")
	must(t, n.Close())
}
