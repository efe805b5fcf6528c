package raftfsm

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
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
	n.saver.mu.Lock() // This holds the state machine up at its first entry.
	must(t, n.startRaft())
	eventually(t, "Raft has queued the log", func() bool { return n.raft.AppliedIndex() > entries })
	heldBytes := liveHeapBytes() - before
	n.saver.mu.Unlock()
	must(t, n.Close())
	if heldBytes > 16<<20 {
		t.Errorf("replay holds %d MiB", heldBytes>>20)
	}

	n = start(t, fs, neverSave)
	expect(t, n, fmt.Sprint(":", valueBytes+entries-1), "strlen k")
	must(t, n.Close())
}

func TestStubsFollowTheLogWhenItsSuffixIsReplaced(t *testing.T) {
	n, err := open(testOptions(), vfs.NewMem(), neverSave)
	must(t, err)
	defer func() { must(t, n.Close()) }()
	for term, sizeBytes := range []int{maxInlineBytes + 1, 1, maxInlineBytes + 2} {
		stored := &raft.Log{Index: 1, Term: uint64(term + 1), Data: make([]byte, sizeBytes), Extensions: []byte{byte(term)}}
		must(t, n.raftLog.StoreLogs([]*raft.Log{stored}))
		var got raft.Log
		must(t, n.raftLog.GetLog(1, &got))
		if got.Term != stored.Term || !bytes.Equal(got.Extensions, stored.Extensions) ||
			isStub(&got) != (sizeBytes > maxInlineBytes) || len(stored.Data) != sizeBytes {
			t.Errorf("an entry of %d bytes in term %d came back as %+v", sizeBytes, stored.Term, got)
		}
		must(t, n.raftLog.DeleteRange(1, 1))
		if n.raftLog.GetLog(1, &got) == nil {
			t.Error("a deleted entry came back")
		}
	}
}

func TestTransportSharesALargeEntryOnlyWhileRaftHoldsIt(t *testing.T) {
	log := &logStore{LogStore: copyingLog{raft.NewInmemStore()}, node: &Node{}}
	stored := &raft.Log{Index: 1, Term: 1, Data: make([]byte, minSharedBytes+1)}
	must(t, log.StoreLogs([]*raft.Log{stored}))
	var got raft.Log
	must(t, sharedLog{log}.GetLog(1, &got))
	if &got.Data[0] != &stored.Data[0] {
		t.Error("the entry was copied")
	}
	runtime.KeepAlive(stored)
	runtime.GC()
	var later raft.Log
	must(t, sharedLog{log}.GetLog(1, &later))
	if !bytes.Equal(later.Data, got.Data) || &later.Data[0] == &got.Data[0] {
		t.Error("the entry did not come from the log once Raft had dropped it")
	}
}

// copyingLog keeps nothing that it is given, as a log on disk does not.
type copyingLog struct{ raft.LogStore }

func (l copyingLog) StoreLogs(entries []*raft.Log) error {
	entry := *entries[0]
	entry.Data = bytes.Clone(entry.Data)
	return l.StoreLog(&entry)
}
