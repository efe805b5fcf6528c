package wal

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// Only tableFile produces this message, so it shows that Pebble has not searched for the flipped
// bit.
const tableFileMessage = tableSuffix + " fails its checksum"

// storeWithLargeEntry returns the file system of a store that holds one large entry in a table.
func storeWithLargeEntry(t *testing.T) *vfs.MemFS {
	t.Helper()
	fs := vfs.NewMem()
	store := openStore(t, fs, testDir, 0)
	must(t, store.StoreLogs(newEntries(1, 1, 1, 1<<20)))
	must(t, store.Close())
	must(t, openStore(t, fs, testDir, 0).Close()) // Opening flushes Pebble's log.
	return fs
}

func flipBitInTables(t *testing.T, fs *vfs.MemFS) {
	t.Helper()
	dir := fs.PathJoin(testDir, entriesName)
	names, err := fs.List(dir)
	must(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, tableSuffix) {
			content, err := fs.UnsafeGetFileDataBuffer(fs.PathJoin(dir, name))
			must(t, err)
			content[len(content)/2] ^= 1
		}
	}
}

func TestDamagedLargeBlockIsRefusedWithoutASearch(t *testing.T) {
	fs := storeWithLargeEntry(t)
	flipBitInTables(t, fs)
	before := readFiles(t, fs, testDir)
	if _, err := Open(testDir, testOptions(fs, 0)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), tableFileMessage) {
		t.Fatalf("got %v, want ErrDamaged from tableFile", err)
	}
	if !maps.EqualFunc(before, readFiles(t, fs, testDir), bytes.Equal) {
		t.Error("the refusal changed files")
	}
}

func TestDamageMetWhileRunningIsFatalWithoutASearch(t *testing.T) {
	fs, fatal := storeWithLargeEntry(t), make(chan error)
	opts := testOptions(fs, 0)
	opts.Fatal = func(err error) {
		fatal <- err
		select {}
	}
	store, err := Open(testDir, opts)
	must(t, err)
	flipBitInTables(t, fs)
	returned := make(chan error, 1)
	go func() { returned <- store.GetLog(1, new(raft.Log)) }()
	select {
	case err := <-returned:
		t.Fatalf("reading the damaged entry returned %v", err)
	case err := <-fatal:
		requireOneLine(t, err)
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), tableFileMessage) {
			t.Fatalf("got %v, want ErrDamaged from tableFile", err)
		}
	}
}
