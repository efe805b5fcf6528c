package wal

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

func TestSmallEntriesBeforeAHugeOneDoNotEachReadItsBlock(t *testing.T) {
	const smallCount, maxBlockReads = 150, 12
	want := model{}.with(newEntries(1, 1, smallCount, smallBytes)).with(newEntries(smallCount+1, 1, 1, cacheBytes/2))
	backward := slices.Clone(want.entries)
	slices.Reverse(backward)
	for name, order := range map[string][]*raft.Log{"forward": want.entries, "backward": backward} {
		t.Run(name, func(t *testing.T) {
			var reads atomic.Int64
			store := openStore(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind == errorfs.OpFileReadAt && strings.HasSuffix(op.Path, tableSuffix) {
					reads.Add(1)
				}
				return nil
			})), testDir, 0)
			must(t, store.StoreLogs(want.entries))
			must(t, store.db.Flush())
			for _, stored := range order {
				var found raft.Log
				must(t, store.GetLog(stored.Index, &found))
				if !sameEntry(&found, stored) {
					t.Fatalf("entry %d differs", stored.Index)
				}
			}
			if n := reads.Load(); n == 0 || n > maxBlockReads {
				t.Errorf("reading %d entries took %d reads of the table", len(order), n)
			}
		})
	}
}

func TestEntriesThatWereReadAheadAreForgottenWhenReplaced(t *testing.T) {
	for _, from := range []uint64{1, 5} {
		store := openStore(t, vfs.NewMem(), testDir, 0)
		want := model{}.with(newEntries(1, 1, 10, smallBytes))
		must(t, store.StoreLogs(want.entries))
		requireHolds(t, store, want)
		must(t, store.DeleteRange(from, 10))
		replacements := newEntries(from, 2, 10, smallBytes)
		must(t, store.StoreLogs(replacements))
		requireHolds(t, store, want.without(from, 10).with(replacements))
	}
}
