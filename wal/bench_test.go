package wal

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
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
