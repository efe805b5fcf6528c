package raftlog

import (
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/snapstore"
	"rankd/wal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openStore returns an empty Store in front of a real log, with no snapshot.
func openStore(t *testing.T) *Store {
	t.Helper()
	fs := vfs.NewMem()
	snapshots, err := snapstore.Open(fs, "snapshots", snapstore.Options{NewChecker: engine.NewSnapshotChecker})
	must(t, err)
	log, err := wal.Open("log", wal.Options{FS: fs, Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) }})
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return New(log, Options{Snapshots: snapshots})
}
