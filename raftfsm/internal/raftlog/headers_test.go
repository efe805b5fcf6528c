package raftlog

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/hashicorp/raft"
)

func TestHeadersFollowTheLogWhenItsSuffixIsReplaced(t *testing.T) {
	log := openStore(t)
	for term, sizeBytes := range []int{maxInlineBytes + 1, 1, maxInlineBytes + 2} {
		stored := &raft.Log{Index: 1, Term: uint64(term + 1), Data: make([]byte, sizeBytes), Extensions: []byte{byte(term)}}
		must(t, log.StoreLogs([]*raft.Log{stored}))
		var got raft.Log
		must(t, log.GetLog(1, &got))
		if got.Term != stored.Term || !bytes.Equal(got.Extensions, stored.Extensions) ||
			IsHeaderOnly(&got) != (sizeBytes > maxInlineBytes) || len(stored.Data) != sizeBytes {
			t.Errorf("an entry of %d bytes in term %d came back as %+v", sizeBytes, stored.Term, got)
		}
		must(t, log.DeleteRange(1, 1))
		if log.GetLog(1, &got) == nil {
			t.Error("a deleted entry came back")
		}
	}
}

func TestTransportSharesALargeEntryOnlyWhileRaftHoldsIt(t *testing.T) {
	log := New(copyingLog{raft.NewInmemStore()}, Options{})
	stored := &raft.Log{Index: 1, Term: 1, Data: make([]byte, minSharedBytes+1)}
	must(t, log.StoreLogs([]*raft.Log{stored}))
	var got raft.Log
	must(t, log.WholeEntries().GetLog(1, &got))
	if &got.Data[0] != &stored.Data[0] {
		t.Error("the entry was copied")
	}
	runtime.KeepAlive(stored)
	runtime.GC()
	var later raft.Log
	must(t, log.WholeEntries().GetLog(1, &later))
	if !bytes.Equal(later.Data, got.Data) || &later.Data[0] == &got.Data[0] {
		t.Error("the entry did not come from the log once Raft had dropped it")
	}
}

// copyingLog stores a copy of each entry and keeps no reference to the original, like a log on disk.
type copyingLog struct{ raft.LogStore }

func (l copyingLog) StoreLogs(entries []*raft.Log) error {
	entry := *entries[0]
	entry.Data = bytes.Clone(entry.Data)
	return l.StoreLog(&entry)
}

func TestCachedHeaderKeepsNoMemoryOfItsProposalAlive(t *testing.T) {
	log := New(copyingLog{raft.NewInmemStore()}, Options{})
	stored := &raft.Log{Index: 1, Term: 1, Data: make([]byte, maxInlineBytes+1), Extensions: []byte("id")}
	must(t, log.StoreLogs([]*raft.Log{stored}))
	var got raft.Log
	must(t, log.GetLog(1, &got))
	if string(got.Extensions) != "id" || &got.Extensions[0] == &stored.Extensions[0] {
		t.Errorf("the header has the extensions %q, and should have its own copy", got.Extensions)
	}
}
