package wal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const damageSnapshotIndex = 2

// storeFiles returns the files of a closed store, and the contents that it should have. The store
// has tables, a deleted prefix, and a replaced suffix in Pebble's log.
func storeFiles(t *testing.T, dataBytes int) (map[string][]byte, model) {
	t.Helper()
	fs := vfs.NewMem()
	want := model{term: 2}
	var store *Store
	appendSingly := func(term uint64, count int) {
		for _, entry := range newEntries(want.nextIndex(), term, count, dataBytes) {
			must(t, store.StoreLog(entry))
			want.entries = append(want.entries, entry)
		}
	}
	for range 2 {
		store = openStore(t, fs, testDir, 0)
		appendSingly(1, 3)
		must(t, store.Close())
	}
	store = openStore(t, fs, testDir, 0)
	must(t, store.SetUint64(termKey, want.term))
	must(t, store.DeleteRange(1, damageSnapshotIndex))
	appendSingly(1, 4)
	must(t, store.DeleteRange(9, 10))
	want = want.without(1, damageSnapshotIndex).without(9, 10)
	appendSingly(2, 2)
	must(t, store.Close())
	return readFiles(t, fs, testDir), want
}

// requireIntactOrRefused opens damaged files, and reports whether they were refused.
func requireIntactOrRefused(t *testing.T, files map[string][]byte, want model) (refused bool) {
	t.Helper()
	fs := fsWith(t, files)
	store, err := Open(testDir, testOptions(fs, damageSnapshotIndex))
	if err == nil {
		defer func() { must(t, store.Close()) }()
		found, err := readAll(store)
		must(t, err)
		// Deleted entries may reappear if the snapshot covers them, since that loses no data.
		if !found.without(1, damageSnapshotIndex).equal(want) {
			t.Fatalf("opened with %v, want exactly %v", found, want)
		}
		return false
	}
	if !errors.Is(err, ErrDamaged) {
		t.Fatalf("got %v, want ErrDamaged", err)
	}
	requireOneLine(t, err)
	after := readFiles(t, fs, testDir)
	for path, content := range files {
		if left, ok := after[path]; !ok || !bytes.Equal(left, content) {
			t.Fatalf("the refusal changed %s", path)
		}
	}
	return true
}

// damageOffsets picks offsets from the whole file, and extra ones near both ends, where the headers
// and footers are.
func damageOffsets(rng *rand.Rand, size int) []int {
	edge := min(size, 64)
	offsets := []int{0, size - 1}
	for range 3 {
		offsets = append(offsets, rng.IntN(edge), size-1-rng.IntN(edge), rng.IntN(size), rng.IntN(size))
	}
	return offsets
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	for _, dataBytes := range []int{smallBytes, largeBytes} {
		files, want := storeFiles(t, dataBytes)
		rng := rand.New(rand.NewPCG(*seed, 0))
		var refusedPaths []string
		for _, path := range slices.Sorted(maps.Keys(files)) {
			try := func(name string, damage func(map[string][]byte)) {
				t.Run(fmt.Sprintf("%d-byte entries/%s/%s", dataBytes, path, name), func(t *testing.T) {
					altered := maps.Clone(files)
					altered[path] = bytes.Clone(files[path])
					damage(altered)
					if requireIntactOrRefused(t, altered, want) {
						refusedPaths = append(refusedPaths, path)
					}
				})
			}
			try("removed", func(files map[string][]byte) { delete(files, path) })
			if len(files[path]) == 0 {
				continue
			}
			for _, offset := range damageOffsets(rng, len(files[path])) {
				bit := byte(1) << rng.IntN(8)
				try(fmt.Sprint("flipped at ", offset), func(files map[string][]byte) { files[path][offset] ^= bit })
				try(fmt.Sprint("cut at ", offset), func(files map[string][]byte) { files[path] = files[path][:offset] })
			}
		}
		for _, kind := range []string{".log", ".sst", "MANIFEST", stateName} {
			if !strings.Contains(strings.Join(refusedPaths, " "), kind) {
				t.Errorf("no damage to a %s file was refused, so the test missed them", kind)
			}
		}
	}
}

func TestMissingPartsAreRefused(t *testing.T) {
	files, _ := storeFiles(t, smallBytes)
	emptied := vfs.NewMem()
	store := openStore(t, emptied, testDir, 0)
	must(t, store.StoreLogs(newEntries(1, 1, 3, smallBytes)))
	must(t, store.DeleteRange(1, 3))
	must(t, store.Close())
	statePath := testDir + "/" + stateName

	for name, test := range map[string]struct {
		fs            vfs.FS
		snapshotIndex uint64
	}{
		"the entries folder":               {fsWith(t, map[string][]byte{statePath: files[statePath]}), 0},
		"the log beside a snapshot":        {vfs.NewMem(), 5},
		"the snapshot before the log":      {fsWith(t, files), damageSnapshotIndex - 1},
		"the snapshot that replaced a log": {emptied, 0},
	} {
		if _, err := Open(testDir, testOptions(test.fs, test.snapshotIndex)); !errors.Is(err, ErrDamaged) {
			t.Errorf("without %s: got %v, want ErrDamaged", name, err)
		}
	}
}

func TestEntryChecksumCoversKeyAndValue(t *testing.T) {
	entry := newEntries(7, 1, 1, 10)[0]
	stored := make([]byte, keyBytes+entryValueBytes(entry))
	key, value := stored[:keyBytes], stored[keyBytes:]
	encodeEntry(key, value, entry)
	for offset := range stored {
		stored[offset] ^= 1
		if _, err := decodeEntry(key, value); !errors.Is(err, ErrDamaged) {
			t.Errorf("a flip at byte %d gave %v", offset, err)
		}
		stored[offset] ^= 1
	}
}
