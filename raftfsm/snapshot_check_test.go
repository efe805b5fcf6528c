package raftfsm

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/raftfsm/internal/snapstore"
)

// startOnSnapshot returns a node that has loaded a snapshot and written nothing since.
func startOnSnapshot(t *testing.T, options *Options, checkInterval time.Duration) (n *Node, path string) {
	t.Helper()
	options.Dir = t.TempDir()
	n = startWith(t, *options, vfs.Default, neverSave)
	run(n, "zincrby board 1 x")
	must(t, n.Save())
	must(t, n.Close())

	policy := neverSave
	policy.CheckInterval, policy.RetryDelay = checkInterval, time.Millisecond
	n = startWith(t, *options, vfs.Default, policy)
	latest, _, _ := n.storage.Snapshots.Latest()
	return n, filepath.Join(n.storage.folder.SnapshotPath(), latest.ID)
}

// flipBitAt counts a negative offset from the end.
func flipBitAt(path string, offset int) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	offset = (offset + len(content)) % len(content)
	_, err = file.WriteAt([]byte{content[offset] ^ 1}, int64(offset))
	return errors.Join(err, file.Close())
}

func expectRepairAndRestart(t *testing.T, n *Node, options Options) {
	t.Helper()
	eventually(t, "a new snapshot is saved", func() bool { return n.Status().Saves > 0 })
	if status := n.Status(); status.DamagedSnapshots != 1 || status.SnapshotDamaged {
		t.Errorf("the status is %+v after one repair", status)
	}
	must(t, n.Close())
	n = startWith(t, options, vfs.Default, neverSave)
	expect(t, n, "$1 1", "zscore board x")
	must(t, n.Close())
}

func TestBackgroundCheckReplacesABadSnapshot(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"payload":        func(path string) error { return flipBitAt(path, -1) },
		"header":         func(path string) error { return flipBitAt(path, 20) },
		"cut":            func(path string) error { return os.Truncate(path, 100) },
		"file removed":   os.Remove,
		"folder removed": func(path string) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+".gone") },
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions()
			n, path := startOnSnapshot(t, &options, time.Millisecond)
			eventually(t, "the intact snapshot is checked", func() bool { return n.Status().SnapshotChecks > 2 })
			if status := n.Status(); status.DamagedSnapshots > 0 || status.Saves > 0 || status.LastGoodCheck.IsZero() {
				t.Errorf("the status is %+v with an intact snapshot", status)
			}
			must(t, damage(path))
			expectRepairAndRestart(t, n, options)
		})
	}
}

func TestDamagedSnapshotIsNeverReadOutWhole(t *testing.T) {
	options := testOptions()
	n, path := startOnSnapshot(t, &options, 0)
	must(t, flipBitAt(path, -1))
	meta, reader, err := n.storage.Snapshots.Open(filepath.Base(path))
	must(t, err)
	sent, err := io.Copy(io.Discard, reader)
	if !errors.Is(err, snapstore.ErrDamaged) || sent >= meta.Size {
		t.Errorf("%d of %d bytes were read, with %v", sent, meta.Size, err)
	}
	must(t, reader.Close())
	expectRepairAndRestart(t, n, options)
}

// receive stores a payload as Raft stores a snapshot from the leader.
func receive(n *Node, payload []byte) error {
	latest, _, _ := n.storage.Snapshots.Latest()
	sink, err := n.storage.Snapshots.Create(latest.Version, latest.Index+100, latest.Term, latest.Configuration, latest.ConfigurationIndex, nil)
	if err != nil {
		return err
	}
	if _, err := sink.Write(payload); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func TestReceivedSnapshotIsVerifiedBeforeItReplacesTheStoredOne(t *testing.T) {
	var fatal error
	options := testOptions()
	options.Fatal = func(err error) { fatal = err }
	n, path := startOnSnapshot(t, &options, 0)
	_, reader, err := n.storage.Snapshots.OpenLatest()
	must(t, err)
	payload, err := io.ReadAll(reader)
	must(t, errors.Join(err, reader.Close()))

	for offset := range payload {
		payload[offset] ^= 1
		if err := receive(n, payload); !errors.Is(err, snapstore.ErrDamaged) || fatal != nil {
			t.Fatalf("a flip at byte %d gave %v, and stopped the node with %v", offset, err, fatal)
		}
		payload[offset] ^= 1
	}

	// The first frame is a length, a checksum of the length and the header, and the header, which starts with the format.
	length, checksum, header := payload[:8], payload[8:12], payload[12:][:payload[0]]
	header[0] += 20
	table := crc32.MakeTable(crc32.Castagnoli)
	binary.LittleEndian.PutUint32(checksum, crc32.Update(crc32.Checksum(length, table), table, header))
	if err := receive(n, payload); err == nil || fatal == nil || !strings.Contains(fatal.Error(), "needs a newer rankd") {
		t.Errorf("a newer format gave %v, and stopped the node with %v", err, fatal)
	}

	if files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*")); len(files) != 1 || files[0] != path {
		t.Errorf("the snapshots are %q, want only %s", files, path)
	}
	expect(t, n, "$1 1", "zscore board x")
	must(t, n.Close())
}
