package snapstore

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

const testDir = "snapshots"

var testConfiguration = raft.Configuration{Servers: []raft.Server{
	{Suffrage: raft.Voter, ID: "a", Address: "127.0.0.1:7001"},
	{Suffrage: raft.Nonvoter, ID: "b", Address: "127.0.0.1:7002"},
}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type acceptAll struct{ io.Writer }

func (acceptAll) Close() error { return nil }

func testOptions() Options {
	return Options{
		NewChecker: func() io.WriteCloser { return acceptAll{io.Discard} },
		OnDamage:   func(string, error) {},
		OnRefusal:  func(error) {},
	}
}

func openStore(t *testing.T, fs vfs.FS) *Store {
	t.Helper()
	store, err := Open(fs, testDir, testOptions())
	must(t, err)
	must(t, store.Prepare())
	return store
}

// snapshot is an index and a payload that depends on it.
type snapshot struct {
	index   uint64
	payload []byte
}

func newSnapshot(index uint64, payloadBytes int) snapshot {
	payload := make([]byte, payloadBytes)
	_, _ = rand.NewChaCha8([32]byte{byte(index)}).Read(payload)
	return snapshot{index, payload}
}

func (s snapshot) equal(other snapshot) bool {
	return s.index == other.index && bytes.Equal(s.payload, other.payload)
}

func (s snapshot) create(store *Store) (raft.SnapshotSink, error) {
	return store.Create(raftVersion, s.index, 3, testConfiguration, 1, nil)
}

// save ignores a failed write, so that Close has to remember the failure.
func (s snapshot) save(store *Store) error {
	sink, err := s.create(store)
	if err != nil {
		return err
	}
	_, _ = sink.Write(s.payload)
	return sink.Close()
}

// newest reads a store as Raft does. It returns the zero snapshot if there is none.
func newest(t *testing.T, store *Store) snapshot {
	t.Helper()
	listed, err := store.List()
	must(t, err)
	if len(listed) == 0 {
		return snapshot{}
	}
	meta, reader, err := store.Open(listed[0].ID)
	must(t, err)
	payload, err := io.ReadAll(reader)
	must(t, err)
	must(t, reader.Close())
	return snapshot{meta.Index, payload}
}

func requireNewest(t *testing.T, store *Store, oneOf ...snapshot) snapshot {
	t.Helper()
	found := newest(t, store)
	if !slices.ContainsFunc(oneOf, found.equal) {
		t.Fatalf("found the wrong snapshot: index %d, %d bytes", found.index, len(found.payload))
	}
	return found
}

func requireFiles(t *testing.T, fs vfs.FS, want ...string) {
	t.Helper()
	names, err := fs.List(testDir)
	must(t, err)
	slices.Sort(names)
	if !slices.Equal(names, want) {
		t.Fatalf("the folder holds %q, want %q", names, want)
	}
}

func writeFile(t *testing.T, fs vfs.FS, name string, content []byte) {
	t.Helper()
	file, err := fs.Create(fs.PathJoin(testDir, name), vfs.WriteCategoryUnspecified)
	must(t, err)
	_, err = file.Write(bytes.Clone(content)) // A vfs.File may alter what it is given.
	must(t, err)
	must(t, file.Close())
}
