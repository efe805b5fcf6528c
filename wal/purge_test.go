package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

// requireOnlyInFiles checks that, of the written entries, the files hold the data of exactly those that
// are live. Finding the live entries proves that the search can see into Pebble's files.
func requireOnlyInFiles(t *testing.T, disk *vfs.MemFS, written []*raft.Log, live model) {
	t.Helper()
	// A copy of the disk stands still. The copy without unsynced changes shows what a loss of power would bring back.
	for _, unsyncedPercent := range []int{0, 100} {
		copied := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rand.New(rand.NewPCG(*seed, 0))})
		requireOnlyIn(t, readFiles(t, copied, testDir), written, live)
	}
}

func requireOnlyIn(t *testing.T, files map[string][]byte, written []*raft.Log, live model) {
	t.Helper()
	for _, entry := range written {
		var holders []string
		for path, content := range files {
			// A block boundary of Pebble's log can split at most one of the two pieces.
			if bytes.Contains(content, entry.Data[:16]) || bytes.Contains(content, entry.Data[16:32]) {
				holders = append(holders, path)
			}
		}
		isLive := slices.ContainsFunc(live.entries, func(other *raft.Log) bool { return sameEntry(entry, other) })
		if isLive != (holders != nil) {
			t.Fatalf("entry %d of term %d is in the files %q, and the log holds %v", entry.Index, entry.Term, holders, live)
		}
	}
}

func TestPurgeLeavesOnlyLiveEntriesAfterAnyHistory(t *testing.T) {
	rng, disk := rand.New(rand.NewPCG(*seed, 0)), vfs.NewCrashableMem()
	store := openStore(t, disk, testDir, 0)
	var want model
	var written []*raft.Log
	for step := range uint64(250) {
		first, last := want.extent()
		switch choice := rng.IntN(10); {
		case choice < 3 || first == 0:
			entries := newEntries(want.nextIndex(), step+1, 1+rng.IntN(6), smallBytes)
			must(t, store.StoreLogs(entries))
			want, written = want.with(entries), append(written, entries...)
		case choice < 5:
			must(t, store.db.Flush())
		case choice == 5:
			want.snapshotIndex = first + rng.Uint64N(last-first+1)
			must(t, store.DeleteRange(first, want.snapshotIndex))
			want = want.without(first, want.snapshotIndex)
		case choice == 6:
			from := first + rng.Uint64N(last-first+1)
			must(t, store.DeleteRange(from, last))
			want = want.without(from, last)
		case choice == 7:
			must(t, store.Close())
			store = openStore(t, disk, testDir, want.snapshotIndex)
		}
		if rng.IntN(6) == 0 {
			must(t, store.Purge())
			requireHolds(t, store, want)
			requireOnlyInFiles(t, disk, written, want)
		}
	}
}

func TestPurgeRunsBesideAppendsAndReads(t *testing.T) {
	const rounds, entriesPerRound = 20, 10
	fs := vfs.NewCrashableMem()
	store := openStore(t, fs, testDir, 0)
	entries := newEntries(1, 1, (rounds+1)*entriesPerRound, 10_000)
	must(t, store.StoreLogs(entries[:entriesPerRound]))
	for stored := entriesPerRound; stored < len(entries); stored += entriesPerRound {
		deleted := stored - 3
		must(t, store.DeleteRange(1, uint64(deleted)))
		var appending sync.WaitGroup
		appending.Go(func() {
			for _, entry := range entries[stored:][:entriesPerRound] {
				var kept raft.Log
				err := errors.Join(store.StoreLog(entry), store.GetLog(uint64(stored), &kept), store.db.Flush())
				if err != nil || !sameEntry(&kept, entries[stored-1]) {
					t.Errorf("entry %d reads as entry %d, with the error %v", stored, kept.Index, err)
				}
			}
		})
		err := store.Purge()
		appending.Wait()
		must(t, err)
		want := model{entries: entries[deleted : stored+entriesPerRound]}
		requireHolds(t, store, want)
		requireOnlyInFiles(t, fs, entries[max(0, deleted-entriesPerRound):stored], want)
	}
}

func TestPurgeReportsAFileThatStaysAndCanBeRepeated(t *testing.T) {
	fs := vfs.NewCrashableMem()
	var failing atomic.Bool
	store := openStore(t, errorfs.Wrap(fs, failWith(syscall.EIO, func(op errorfs.Op) bool {
		return failing.Load() && op.Kind == errorfs.OpRemove && strings.HasSuffix(op.Path, tableSuffix)
	})), testDir, 0)
	entries := newEntries(1, 1, 4, smallBytes)
	must(t, store.StoreLogs(entries))
	failing.Store(true)
	must(t, store.DeleteRange(1, 2))
	if err := store.Purge(); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v, want the disk's error", err)
	}
	failing.Store(false)
	must(t, store.Purge())
	requireOnlyInFiles(t, fs, entries, model{entries: entries[2:]})
}
