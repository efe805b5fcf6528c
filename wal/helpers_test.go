package wal

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

const (
	testDir = "wal"

	smallBytes = 100
	largeBytes = 50_000 // Such an entry spans blocks of Pebble's log, where more kinds of damage go unnoticed.
)

var termKey = []byte("CurrentTerm")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testOptions is for tests in which storage never fails.
func testOptions(fs vfs.FS, snapshotIndex uint64) Options {
	return Options{
		FS:            fs,
		Logger:        slog.New(slog.DiscardHandler),
		SnapshotIndex: snapshotIndex,
		Fatal:         func(err error) { panic(err) },
	}
}

func openStore(t testing.TB, fs vfs.FS, dir string, snapshotIndex uint64) *Store {
	t.Helper()
	store, err := Open(dir, testOptions(fs, snapshotIndex))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// newEntries makes entries whose data depends on their index and term.
func newEntries(first, term uint64, count, dataBytes int) []*raft.Log {
	entries := make([]*raft.Log, count)
	for i := range entries {
		index := first + uint64(i)
		// A prime length keeps the repetitions from lining up with any block size.
		pattern := make([]byte, min(dataBytes, 1021))
		_, _ = rand.NewChaCha8([32]byte{byte(index), byte(index >> 8), byte(term)}).Read(pattern)
		entries[i] = &raft.Log{
			Index:      index,
			Term:       term,
			Data:       bytes.Repeat(pattern, dataBytes/max(len(pattern), 1)+1)[:dataBytes],
			AppendedAt: time.Unix(int64(index), int64(term)),
		}
	}
	return entries
}

func sameEntry(a, b *raft.Log) bool {
	return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && a.AppendedAt.Equal(b.AppendedAt) &&
		bytes.Equal(a.Data, b.Data) && bytes.Equal(a.Extensions, b.Extensions)
}

// model is what a store should hold. Its methods return a changed copy.
type model struct {
	entries       []*raft.Log
	term          uint64
	snapshotIndex uint64
}

func (m model) extent() (first, last uint64) {
	if len(m.entries) == 0 {
		return 0, 0
	}
	return m.entries[0].Index, m.entries[len(m.entries)-1].Index
}

func (m model) nextIndex() uint64 {
	_, last := m.extent()
	return max(last, m.snapshotIndex) + 1
}

func (m model) with(entries []*raft.Log) model {
	m.entries = slices.Concat(m.entries, entries)
	return m
}

func (m model) without(from, to uint64) model {
	m.entries = slices.DeleteFunc(slices.Clone(m.entries), func(entry *raft.Log) bool {
		return from <= entry.Index && entry.Index <= to
	})
	return m
}

func (m model) equal(other model) bool {
	return m.term == other.term && slices.EqualFunc(m.entries, other.entries, sameEntry)
}

func (m model) String() string {
	first, last := m.extent()
	return fmt.Sprintf("entries %d to %d in term %d", first, last, m.term)
}

func readAll(store *Store) (found model, err error) {
	if found.term, err = store.GetUint64(termKey); err != nil {
		return model{}, err
	}
	first, _ := store.FirstIndex()
	last, _ := store.LastIndex()
	for index := max(first, 1); index <= last; index++ {
		entry := new(raft.Log)
		if err := store.GetLog(index, entry); err != nil {
			return model{}, fmt.Errorf("entry %d: %w", index, err)
		}
		found.entries = append(found.entries, entry)
	}
	return found, nil
}

func requireHolds(t testing.TB, store *Store, want model) {
	t.Helper()
	found, err := readAll(store)
	must(t, err)
	if !found.equal(want) {
		t.Fatalf("the store holds %v, want exactly %v", found, want)
	}
}

func requireOneLine(t testing.TB, err error) {
	t.Helper()
	if strings.Contains(err.Error(), "\n") {
		t.Fatalf("the error spans lines: %q", err)
	}
}

// readFiles returns the contents of every file under dir, by path.
func readFiles(t testing.TB, fs vfs.FS, dir string) map[string][]byte {
	t.Helper()
	names, err := fs.List(dir)
	must(t, err)
	files := make(map[string][]byte)
	for _, name := range names {
		path := fs.PathJoin(dir, name)
		info, err := fs.Stat(path)
		must(t, err)
		if info.IsDir() {
			maps.Copy(files, readFiles(t, fs, path))
			continue
		}
		file, err := fs.Open(path)
		must(t, err)
		files[path] = make([]byte, info.Size())
		_, err = io.ReadFull(file, files[path])
		must(t, err)
		must(t, file.Close())
	}
	return files
}

func fsWith(t testing.TB, files map[string][]byte) vfs.FS {
	t.Helper()
	fs := vfs.NewMem()
	for path, content := range files {
		must(t, fs.MkdirAll(fs.PathDir(path), 0o750))
		file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = file.Write(bytes.Clone(content)) // a vfs.File may alter what it is given
		must(t, err)
		must(t, file.Close())
	}
	return fs
}
