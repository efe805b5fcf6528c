package snapstore

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

func TestSnapshotReadsBackAfterReopening(t *testing.T) {
	for _, payloadBytes := range []int{0, 1, bufferBytes, syncEveryBytes + 1} {
		dir := t.TempDir()
		store, err := Open(vfs.Default, dir, testOptions())
		must(t, err)
		requireNewest(t, store, snapshot{})
		saved := newSnapshot(7, payloadBytes)
		must(t, saved.save(store))
		_, savedAt, _ := store.Latest()

		reopened, err := Open(vfs.Default, dir, testOptions())
		must(t, err)
		want := raft.SnapshotMeta{
			Version: raftVersion, ID: "00000000000000000007.snapshot", Index: 7, Term: 3,
			Configuration: testConfiguration, ConfigurationIndex: 1, Size: int64(payloadBytes),
		}
		for _, store := range []*Store{store, reopened} {
			requireNewest(t, store, saved)
			if meta, at, ok := store.Latest(); !ok || !reflect.DeepEqual(meta, want) || at.IsZero() || !at.Equal(savedAt) {
				t.Errorf("Latest() = %+v, %v, %t, want %+v, %v", meta, at, ok, want, savedAt)
			}
		}
	}
}

func TestOnlyTheNewestIsKept(t *testing.T) {
	fs := vfs.NewMem()
	store := openStore(t, fs)
	// The last snapshot repeats an index, as a second transfer from the leader does.
	for _, saved := range []snapshot{newSnapshot(9, 10), newSnapshot(10, 20), newSnapshot(10, 30)} {
		must(t, saved.save(store))
		requireNewest(t, store, saved)
		requireFiles(t, fs, snapshotID(saved.index))
	}
}

func TestSlowOlderSnapshotDoesNotReplaceANewerOne(t *testing.T) {
	fs := vfs.NewMem()
	store := openStore(t, fs)
	slow, err := newSnapshot(5, 0).create(store)
	must(t, err)
	newer := newSnapshot(9, 10)
	must(t, newer.save(store))
	if slow.Close() == nil {
		t.Error("the older snapshot was accepted")
	}
	requireNewest(t, store, newer)
	requireFiles(t, fs, snapshotID(9))
}

func TestReaderOutlivesItsSnapshot(t *testing.T) {
	store, err := Open(vfs.Default, t.TempDir(), testOptions())
	must(t, err)
	old := newSnapshot(1, 2*bufferBytes)
	must(t, old.save(store))
	_, reader, err := store.Open(snapshotID(1))
	must(t, err)
	must(t, newSnapshot(2, 10).save(store))

	if payload, err := io.ReadAll(reader); err != nil || !bytes.Equal(payload, old.payload) {
		t.Errorf("read %d bytes, %v", len(payload), err)
	}
	must(t, reader.Close())
	must(t, reader.Close())
}

func TestCancelKeepsThePreviousSnapshot(t *testing.T) {
	fs := vfs.NewMem()
	store := openStore(t, fs)
	old := newSnapshot(1, 10)
	must(t, old.save(store))
	sink, err := newSnapshot(2, 0).create(store)
	must(t, err)
	must(t, sink.Cancel())
	must(t, sink.Cancel())

	_, writeErr := sink.Write([]byte("late"))
	if closeErr := sink.Close(); !errors.Is(writeErr, errCancelled) || !errors.Is(closeErr, errCancelled) {
		t.Errorf("after Cancel, Write gave %v and Close gave %v", writeErr, closeErr)
	}
	requireNewest(t, store, old)
	requireFiles(t, fs, snapshotID(1))
}

// A state machine closes its sink, and then Raft closes or cancels it again.
func TestClosedSinkStaysClosed(t *testing.T) {
	store := openStore(t, vfs.NewMem())
	saved := newSnapshot(1, 0)
	sink, err := saved.create(store)
	must(t, err)
	must(t, sink.Close())
	must(t, sink.Cancel())
	must(t, sink.Close())
	if _, err := sink.Write([]byte("late")); !errors.Is(err, errFinished) {
		t.Errorf("a late write gave %v", err)
	}
	requireNewest(t, store, saved)
}

func TestOpenClearsLeftoversButNotOtherFiles(t *testing.T) {
	fs := vfs.NewMem()
	saved := newSnapshot(10, 10)
	must(t, saved.save(openStore(t, fs)))
	for _, name := range []string{snapshotID(9), "11-1" + unfinishedSuffix, "backup.snapshot"} {
		writeFile(t, fs, name, nil)
	}
	store := openStore(t, fs)
	requireNewest(t, store, saved)
	requireFiles(t, fs, snapshotID(10), "backup.snapshot")
	for _, id := range []string{snapshotID(9), "backup.snapshot", ""} {
		if _, _, err := store.Open(id); err == nil {
			t.Errorf("%q was opened", id)
		}
	}
}

// scribblingFS uses the right of a vfs.File to alter what it is given to write.
type scribblingFS struct{ vfs.FS }

func (fs scribblingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return scribblingFile{file}, err
}

type scribblingFile struct{ vfs.File }

func (f scribblingFile) Write(data []byte) (int, error) {
	defer clear(data)
	return f.File.Write(data)
}

func TestWriteLeavesTheCallersDataAlone(t *testing.T) {
	saved := newSnapshot(1, 3*bufferBytes)
	must(t, saved.save(openStore(t, scribblingFS{vfs.NewMem()})))
	if !saved.equal(newSnapshot(1, 3*bufferBytes)) {
		t.Fatal("Write altered its argument")
	}
}
