package wal

import (
	"bytes"
	"flag"
	"math"
	"os"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"pgregory.net/rapid"
)

// TestMain makes rapid's tests repeatable. Flags on the command line override these defaults.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestRandomOperationsMatchAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{fs: vfs.NewMem(), values: make(map[string][]byte)}
		m.open(t)
		defer func() { m.must(t, m.store.Close()) }()
		t.Repeat(rapid.StateMachineActions(m))
	})
}

// machine applies every operation that Raft may perform to both a store and a model.
type machine struct {
	fs     vfs.FS
	store  *Store
	want   model
	values map[string][]byte
}

func (m *machine) must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) open(t *rapid.T) {
	store, err := Open(testDir, testOptions(m.fs, m.want.snapshotIndex))
	m.must(t, err)
	m.store = store
}

func (m *machine) delete(t *rapid.T, from, to uint64) {
	m.must(t, m.store.DeleteRange(from, to))
	m.want = m.want.without(from, to)
}

func (m *machine) Append(t *rapid.T) {
	m.want.term += rapid.Uint64Range(0, 1).Draw(t, "new terms")
	m.must(t, m.store.SetUint64(termKey, m.want.term))
	entries := newEntries(m.want.nextIndex(), m.want.term, rapid.IntRange(0, 8).Draw(t, "count"),
		rapid.SampledFrom([]int{smallBytes, 0, 1, largeBytes}).Draw(t, "bytes"))
	for _, entry := range entries {
		entry.Type = raft.LogType(rapid.ByteMax(byte(raft.LogConfiguration)).Draw(t, "type"))
		entry.Extensions = rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "extensions")
	}
	m.must(t, m.store.StoreLogs(entries))
	m.want = m.want.with(entries)
}

func (m *machine) TruncateSuffix(t *rapid.T) {
	_, last := m.want.extent()
	committed := max(m.want.snapshotIndex, 1)
	if last <= committed {
		t.Skip()
	}
	m.delete(t, rapid.Uint64Range(committed+1, last).Draw(t, "from"), last)
	m.want.term++
	m.must(t, m.store.SetUint64(termKey, m.want.term))
}

func (m *machine) SnapshotAndDeletePrefix(t *rapid.T) {
	first, last := m.want.extent()
	if last == 0 {
		t.Skip()
	}
	to := rapid.Uint64Range(first, last).Draw(t, "to")
	m.want.snapshotIndex = max(m.want.snapshotIndex, to)
	m.delete(t, first, to)
}

// InstallSnapshot may install a snapshot that ends before the end of a diverged log, so indexes can
// be used again.
func (m *machine) InstallSnapshot(t *rapid.T) {
	m.want.snapshotIndex += rapid.Uint64Range(1, 20).Draw(t, "advance")
	m.delete(t, 0, math.MaxUint64)
}

func (m *machine) Set(t *rapid.T) {
	key := rapid.SampledFrom([]string{"LastVoteCand", "LastVoteTerm"}).Draw(t, "key")
	m.values[key] = rapid.SliceOfN(rapid.Byte(), 0, 10).Draw(t, "value")
	m.must(t, m.store.Set([]byte(key), m.values[key]))
}

func (m *machine) Reopen(t *rapid.T) {
	m.must(t, m.store.Close())
	m.open(t)
}

func (m *machine) Check(t *rapid.T) {
	found, err := readAll(m.store)
	m.must(t, err)
	if !found.equal(m.want) {
		t.Fatalf("the store holds %v, want exactly %v", found, m.want)
	}
	first, last := m.want.extent()
	for _, index := range []uint64{0, first - 1, last + 1} {
		//nolint:errorlint // Raft compares with ==.
		if err := m.store.GetLog(index, new(raft.Log)); err != raft.ErrLogNotFound {
			t.Fatalf("GetLog(%d) = %v, want ErrLogNotFound itself", index, err)
		}
	}
	for key, want := range m.values {
		if value, err := m.store.Get([]byte(key)); err != nil || !bytes.Equal(value, want) {
			t.Fatalf("Get(%s) = %x, %v, want %x", key, value, err, want)
		}
	}
}
