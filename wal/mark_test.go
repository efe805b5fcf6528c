package wal

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestMarkTrailsTheLogByOneInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the clock is simulated
		store := &Store{folder: folder{fs: vfs.NewMem(), path: "."}}
		defer store.startMarkUpdates()()
		for index := uint64(1); index <= 3; index++ {
			last := position{Index: index, Term: 1}
			store.storeBounds(bounds{first: 1, last: last})
			time.Sleep(markInterval)
			synctest.Wait()
			stored, err := store.folder.readState()
			must(t, err)
			if stored.Mark != last {
				t.Fatalf("the mark is at %v, want %v", stored.Mark, last)
			}
		}
	})
}

func TestOnlyEntriesPastTheMarkCanPassForATornTail(t *testing.T) {
	const marked = 3
	fs := vfs.NewCrashableMem()
	store := openStore(t, fs, testDir, 0)
	store.stopMarkUpdates()
	entries := newEntries(1, 1, marked+2, smallBytes)
	for _, entry := range entries {
		must(t, store.StoreLog(entry))
		if entry.Index == marked {
			must(t, store.advanceMark())
		}
	}
	crashed := fs.CrashClone(vfs.CrashCloneCfg{})

	for i, entry := range entries {
		files := readFiles(t, crashed, testDir)
		for path, content := range files {
			if offset := bytes.Index(content, entry.Data); offset >= 0 && strings.HasSuffix(path, ".log") {
				files[path] = content[:offset]
			}
		}
		if entry.Index > marked {
			requireHolds(t, openStore(t, fsWith(t, files), testDir, 0), model{entries: entries[:i]})
		} else if _, err := Open(testDir, testOptions(fsWith(t, files), 0)); !errors.Is(err, ErrDamaged) {
			t.Errorf("the loss of entry %d gave %v, want ErrDamaged", entry.Index, err)
		}
	}
}
