package snapstore

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// syncEveryBytes keeps each sync short. One sync of gigabytes at the end would
// hold up the log's syncs on the same disk.
const syncEveryBytes = 4 << 20

var (
	errCancelled = errors.New("the snapshot was cancelled")
	errFinished  = errors.New("the snapshot is already finished")
)

// sink writes one snapshot under a temporary name.
type sink struct {
	store *Store
	path  string

	mu            sync.Mutex
	header        header
	file          vfs.File // nil once closed or cancelled
	buffer        *bufio.Writer
	checker       io.WriteCloser
	unsyncedBytes int
	err           error // the first failure, which is final: after a failed sync, a later sync proves nothing
}

// Create starts a snapshot. The new snapshot replaces the current snapshot when its sink is
// closed, unless its payload is damaged. The sink has to check the payload, because Raft loads
// a snapshot from the leader only after closing the sink, when the good snapshot is gone.
func (s *Store) Create(version raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	if version != raftVersion {
		return nil, fmt.Errorf("unsupported snapshot version %d", version)
	}
	pending := header{meta: raft.SnapshotMeta{
		Version:            version,
		ID:                 snapshotID(index),
		Index:              index,
		Term:               term,
		Configuration:      configuration.Clone(),
		ConfigurationIndex: configurationIndex,
	}}
	placeholder, err := pending.encode()
	if err != nil {
		return nil, err
	}
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	path := s.path(fmt.Sprintf("%d-%d%s", index, s.sinksCreated.Add(1), unfinishedSuffix))
	s.startWriting(path)
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		s.stopWriting(path)
		return nil, err
	}
	k := &sink{store: s, path: path, header: pending, file: file, buffer: bufio.NewWriterSize(file, bufferBytes), checker: s.opts.NewChecker()}
	_, k.err = k.buffer.Write(placeholder)
	return k, nil
}

func (k *sink) ID() string { return k.header.meta.ID }

func (k *sink) Write(data []byte) (written int, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.file == nil {
		return 0, cmp.Or(k.err, errFinished)
	}
	if k.err == nil {
		_, err := k.checker.Write(data)
		k.err = k.refuseOn(err)
	}
	for written < len(data) && k.err == nil {
		// A longer piece would bypass the buffer, and a vfs.File may alter what it is given.
		n := min(len(data)-written, bufferBytes, syncEveryBytes-k.unsyncedBytes)
		n, k.err = k.buffer.Write(data[written:][:n])
		written += n
		k.unsyncedBytes += n
		if k.err == nil && k.unsyncedBytes == syncEveryBytes {
			k.err = k.file.SyncData()
			k.unsyncedBytes = 0
		}
	}
	k.header.meta.Size += int64(written)
	return written, k.err
}

// refuseOn reports and returns the checker's error, if there is an error.
func (k *sink) refuseOn(checkErr error) error {
	err := asDamage(checkErr)
	if err != nil {
		k.store.opts.OnRefusal(err)
	}
	return err
}

// Close makes the snapshot durable. Later calls return the same result.
func (k *sink) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.file == nil {
		return k.err
	}
	defer k.store.stopWriting(k.path)
	if k.err == nil {
		k.err = k.finalize()
	}
	k.err = cmp.Or(k.err, k.file.Close())
	k.file = nil
	if k.err == nil {
		k.err = k.store.publish(k.path, k.header)
	}
	if k.err != nil {
		_ = k.store.remove(k.path) // After a failure, the next start removes the file.
	}
	return k.err
}

// finalize fills in the header, now that the payload's size is known, and syncs.
func (k *sink) finalize() error {
	if err := k.refuseOn(k.checker.Close()); err != nil {
		return err
	}
	if err := k.buffer.Flush(); err != nil {
		return err
	}
	k.header.savedAt = time.Now()
	encoded, err := k.header.encode()
	if err != nil {
		return err
	}
	if _, err := k.file.WriteAt(encoded, 0); err != nil {
		return err
	}
	return k.file.Sync()
}

// Cancel discards the snapshot, unless it is already closed.
func (k *sink) Cancel() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.file == nil {
		return nil
	}
	defer k.store.stopWriting(k.path)
	_ = k.file.Close() // The contents of the file no longer matter.
	k.file = nil
	k.err = cmp.Or(k.err, errCancelled)
	return k.store.remove(k.path)
}
