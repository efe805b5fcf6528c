package wal

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// BenchmarkStoreLogs syncs one entry at a time to the real disk.
func BenchmarkStoreLogs(b *testing.B) {
	const keptBytes = 64 << 20
	for _, dataBytes := range []int{2_000, 60_000} {
		b.Run(fmt.Sprintf("%dKB", dataBytes/1000), func(b *testing.B) {
			store := openStore(b, vfs.Default, b.TempDir(), 0)
			entries := newEntries(1, 1, 1, dataBytes)
			kept := uint64(keptBytes / dataBytes)
			b.SetBytes(int64(dataBytes))
			b.ReportAllocs()
			for entry := entries[0]; b.Loop(); entry.Index++ {
				must(b, store.StoreLogs(entries))
				if entry.Index%kept == 0 {
					must(b, store.DeleteRange(0, entry.Index-kept))
				}
			}
		})
	}
}

// BenchmarkGetLog reads small entries in order, as a replay does, and the newest one, as replication does.
func BenchmarkGetLog(b *testing.B) {
	const count = 200_000
	store := openStore(b, vfs.Default, b.TempDir(), 0)
	for first := uint64(1); first <= count; first += 1000 {
		must(b, store.StoreLogs(newEntries(first, 1, 1000, smallBytes)))
	}
	var entry raft.Log
	b.Run("InOrder", func(b *testing.B) {
		for i := uint64(0); b.Loop(); i++ {
			if err := store.GetLog(i%count+1, &entry); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Newest", func(b *testing.B) {
		for b.Loop() {
			if err := store.GetLog(count, &entry); err != nil {
				b.Fatal(err)
			}
		}
	})
}
