package wal

import (
	"errors"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

func TestGapsAreRefusedAndChangeNothing(t *testing.T) {
	store := openStore(t, vfs.NewMem(), testDir, 0)
	if store.StoreLog(&raft.Log{}) == nil {
		t.Error("entry 0 was accepted")
	}
	want := model{entries: newEntries(1, 1, 5, smallBytes)}
	must(t, store.StoreLogs(want.entries))

	for name, err := range map[string]error{
		"skipping an index":   store.StoreLog(&raft.Log{Index: 7}),
		"overwriting":         store.StoreLog(&raft.Log{Index: 5}),
		"a gap in a batch":    store.StoreLogs([]*raft.Log{{Index: 6}, {Index: 7}, {Index: 9}}),
		"deleting the middle": store.DeleteRange(2, 4),
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	must(t, store.DeleteRange(6, 9))
	must(t, store.DeleteRange(4, 2))
	requireHolds(t, store, want)
}

func TestRefusedBatchLeavesNothingForTheNextOne(t *testing.T) {
	fs := vfs.NewMem()
	store := openStore(t, fs, testDir, 0)
	if store.StoreLogs([]*raft.Log{{Index: 1}, {Index: 2}, {Index: 4}}) == nil {
		t.Fatal("a gap was accepted")
	}
	entry := &raft.Log{Index: 1, Term: 1}
	must(t, store.StoreLog(entry))
	must(t, store.Close())
	requireHolds(t, openStore(t, fs, testDir, 0), model{entries: []*raft.Log{entry}})
}

func TestStableValues(t *testing.T) {
	store := openStore(t, vfs.NewMem(), testDir, 0)
	key := []byte("LastVoteCand")
	if value, err := store.Get(key); value != nil || err != nil {
		t.Errorf("a missing key gave %q, %v", value, err)
	}
	if number, err := store.GetUint64(key); number != 0 || err != nil {
		t.Errorf("a missing number gave %d, %v", number, err)
	}

	given := []byte("node")
	must(t, store.Set(key, given))
	taken, err := store.Get(key)
	must(t, err)
	clear(given)
	clear(taken)
	if value, _ := store.Get(key); string(value) != "node" {
		t.Errorf("the store shares memory with its caller: the value became %q", value)
	}
	if _, err := store.GetUint64(key); err == nil {
		t.Error("text was read as a number")
	}
}

func TestClosedStoreRefusesWork(t *testing.T) {
	store := openStore(t, vfs.NewMem(), testDir, 0)
	must(t, store.Close())
	for name, err := range map[string]error{
		"StoreLog":    store.StoreLog(&raft.Log{Index: 1}),
		"GetLog":      store.GetLog(1, new(raft.Log)),
		"DeleteRange": store.DeleteRange(1, 1),
		"SetUint64":   store.SetUint64(termKey, 1),
	} {
		if !errors.Is(err, errClosed) {
			t.Errorf("%s = %v, want %v", name, err, errClosed)
		}
	}
}

// Raft appends, replicates and compacts on three goroutines.
func TestAppendsReadsAndPrefixDeletesRunTogether(t *testing.T) {
	const count, trailing = 300, 10
	fs := vfs.NewMem()
	store := openStore(t, fs, testDir, 0)
	entries := newEntries(1, 1, count, 2000)
	toRead, toDelete := make(chan uint64, count), make(chan uint64, count)

	var running sync.WaitGroup
	running.Go(func() {
		for index := range toRead {
			var entry raft.Log
			err := store.GetLog(index, &entry)
			if first, _ := store.FirstIndex(); errors.Is(err, raft.ErrLogNotFound) && index < first {
				continue
			}
			if err != nil || !sameEntry(&entry, entries[index-1]) {
				t.Errorf("entry %d was misread: %v", index, err)
			}
		}
	})
	running.Go(func() {
		for index := range toDelete {
			if err := store.DeleteRange(0, index); err != nil {
				t.Error(err)
			}
		}
	})
	for _, entry := range entries {
		if err := store.StoreLog(entry); err != nil {
			t.Error(err)
		}
		toRead <- entry.Index
		if entry.Index%trailing == 0 {
			toDelete <- entry.Index - trailing
		}
	}
	close(toRead)
	close(toDelete)
	running.Wait()

	must(t, store.Close())
	requireHolds(t, openStore(t, fs, testDir, count), model{entries: entries[count-trailing:]})
}
