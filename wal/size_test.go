package wal

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestHugeEntryReadsBack(t *testing.T) {
	const hugeBytes = 130 << 20
	dir := t.TempDir()
	store := openStore(t, vfs.Default, dir, 0)
	want := model{}.with(newEntries(1, 1, 1, smallBytes)).with(newEntries(2, 1, 1, hugeBytes)).with(newEntries(3, 1, 1, smallBytes))
	for _, entry := range want.entries {
		must(t, store.StoreLog(entry))
	}
	requireHolds(t, store, want)
	must(t, store.Close())
	requireHolds(t, openStore(t, vfs.Default, dir, 0), want)
}

func TestPrefixDeleteRemovesItsTables(t *testing.T) {
	const count, kept = 200, 4
	fs := vfs.NewMem()
	removals := make(chan string, count)
	store := openStore(t, errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpRemove && strings.HasSuffix(op.Path, ".sst") {
			removals <- op.Path
		}
		return nil
	})), testDir, 0)
	entries := newEntries(1, 1, count+kept, largeBytes)
	for _, entry := range entries[:count] {
		must(t, store.StoreLog(entry))
	}
	must(t, store.db.Flush())
	tables := readFiles(t, fs, testDir)
	maps.DeleteFunc(tables, func(path string, _ []byte) bool { return !strings.HasSuffix(path, ".sst") })
	if len(tables) < 2 {
		t.Fatalf("the entries filled only %d tables", len(tables))
	}
	must(t, store.StoreLogs(entries[count:]))

	must(t, store.DeleteRange(1, count-1)) // leaves a part of the last table
	must(t, store.DeleteRange(count, count+1))
	for len(tables) > 0 {
		select {
		case path := <-removals:
			delete(tables, path)
		case <-time.After(time.Minute): // only so that a failure does not hang
			t.Fatalf("%d tables were never removed", len(tables))
		}
	}
	requireHolds(t, store, model{entries: entries[count+1:]})
}

func TestLogFileOfAHugeEntryIsNotKeptForReuse(t *testing.T) {
	fs := vfs.NewMem()
	store := openStore(t, fs, testDir, 0)
	must(t, store.StoreLogs(newEntries(1, 1, 1, maxReusedLogBytes+1)))
	for index := uint64(2); index < 4*maxMemTables; index++ {
		must(t, store.StoreLogs(newEntries(index, 1, 1, smallBytes)))
		must(t, store.db.Flush()) // moves on to the next log file
	}
	must(t, store.Close())
	for path, content := range readFiles(t, fs, testDir) {
		if strings.HasSuffix(path, ".log") && len(content) > maxReusedLogBytes {
			t.Errorf("%s still holds %d bytes", path, len(content))
		}
	}
}
