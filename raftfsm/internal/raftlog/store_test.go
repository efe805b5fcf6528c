package raftlog

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"
)

func TestTheLastPurgedEntryGivesItsTermAndIsNeverSent(t *testing.T) {
	const purged, last = 5, 500
	log := openStore(t)
	for index := range uint64(last) {
		must(t, log.StoreLog(&raft.Log{Index: index + 1, Term: 2, Data: []byte("command")}))
	}
	must(t, log.DeleteThrough(raft.SnapshotMeta{Index: purged, Term: 2}))

	var entry raft.Log
	must(t, log.GetLog(purged, &entry))
	if entry.Term != 2 || !IsHeaderOnly(&entry) {
		t.Errorf("Raft gets %+v, want a header of term 2", entry)
	}
	if err := log.WholeEntries().GetLog(purged, &entry); !errors.Is(err, raft.ErrLogNotFound) {
		t.Errorf("the transport gets %v, want %v", err, raft.ErrLogNotFound)
	}
	if first := log.firstNeeded(raft.SnapshotMeta{Index: last}, []Member{{MatchIndex: purged}}); first != purged {
		t.Errorf("the next snapshot keeps the log from entry %d, which is of no use to a follower that has %d", first, purged)
	}
}
