package snapstore

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestPurgeRemovesLeftoversAndSparesARunningSnapshot(t *testing.T) {
	fs := vfs.NewMem()
	store, next := openStore(t, fs), newSnapshot(9, 100)
	must(t, newSnapshot(5, 100).save(store))
	running, err := next.create(store)
	must(t, err)
	writeFile(t, fs, snapshotID(3), nil)
	writeFile(t, fs, "4-7"+unfinishedSuffix, nil)

	must(t, store.Purge())
	requireFiles(t, fs, snapshotID(5), "9-2"+unfinishedSuffix)
	_, err = running.Write(next.payload)
	must(t, err)
	must(t, running.Close())
	requireNewest(t, store, next)
}
