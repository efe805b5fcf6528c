package wal

import (
	"bytes"
	"errors"
	"maps"
	"testing"
)

func TestNothingChangesUntilBeforeWriteAgrees(t *testing.T) {
	files, want := storeFiles(t, smallBytes)
	fs, beforeWriteErr := fsWith(t, files), errors.New("not now")
	opts := testOptions(fs, damageSnapshotIndex)
	opts.BeforeWrite = func() error { return beforeWriteErr }
	store, err := Open(testDir, opts)
	must(t, err)
	requireHolds(t, store, want)
	must(t, store.DeleteRange(0, damageSnapshotIndex)) // These are gone already.

	next := newEntries(want.nextIndex(), want.term, 1, smallBytes)
	for _, err := range []error{store.StoreLogs(next), store.SetUint64(termKey, 9), store.DeleteRange(0, 5), store.MakeWritable()} {
		if !errors.Is(err, beforeWriteErr) {
			t.Errorf("a write gave %v", err)
		}
	}
	must(t, store.Close())
	if !maps.EqualFunc(files, readFiles(t, fs, testDir), bytes.Equal) {
		t.Error("files have changed")
	}

	beforeWriteErr = nil
	store, err = Open(testDir, opts)
	must(t, err)
	must(t, store.StoreLogs(next))
	must(t, store.Close())
	requireHolds(t, openStore(t, fs, testDir, damageSnapshotIndex), want.with(next))
}
