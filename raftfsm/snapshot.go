package raftfsm

import (
	"io"

	"rankd/engine"
	"rankd/engine/handover"
	"rankd/raftfsm/internal/saver"
)

var (
	// ErrSaving means that a snapshot is already being saved.
	ErrSaving = saver.ErrSaving
	// ErrLoading means that the node is not serving yet.
	ErrLoading = saver.ErrLoading
	// ErrNotPurged means that a snapshot was saved, and that deleted data may remain in the folder.
	ErrNotPurged = saver.ErrNotPurged
)

// StartSave starts a snapshot, or returns ErrSaving.
func (n *Node) StartSave() error { return n.storage.saver.Start() }

// Save returns once a snapshot holds every write that was answered before the call.
func (n *Node) Save() error {
	if n.serving.Load() {
		_ = n.CatchUp() // Without a leader, this node's own data is still worth saving.
	}
	return n.storage.saver.Save()
}

// SaveWithPurge is like Save, and then removes from the data folder every entry and every snapshot
// that the new snapshot replaces. No file then holds data that was deleted before the call. A follower
// that is down or far behind has to catch up from the snapshot.
//
// A node that cannot reach a leader saves and purges the data that it has. It returns ErrNotPurged if
// it knows of an erasure that it cannot finish.
func (n *Node) SaveWithPurge() error { return n.storage.saver.SaveWithPurge() }

func (n *Node) catchUpForPurge() error {
	_ = n.CatchUp() // Without a leader, this node's own data is still worth saving.
	return n.maintenance.sweeper.awaitBacklog()
}

// StartSaveWithPurge starts what SaveWithPurge does, or returns ErrSaving. Status gives the result.
func (n *Node) StartSaveWithPurge() error { return n.storage.saver.StartWithPurge() }

// OpenSnapshot saves a snapshot that holds every write answered before the call, and opens it.
// With allowStale, a node that has no leader gives the data that it has. If the file is
// damaged, reading fails before its end.
func (n *Node) OpenSnapshot(allowStale bool) (data io.ReadCloser, sizeBytes int, err error) {
	data, sizeBytes, _, err = n.OpenIndexedSnapshot(allowStale)
	return data, sizeBytes, err
}

// OpenIndexedSnapshot is like OpenSnapshot, and also gives the index of the last log entry that the snapshot covers.
func (n *Node) OpenIndexedSnapshot(allowStale bool) (data io.ReadCloser, sizeBytes int, index uint64, err error) {
	if !n.serving.Load() {
		return nil, 0, 0, ErrLoading
	}
	if err := n.CatchUp(); err != nil && !allowStale {
		return nil, 0, 0, err
	}
	// A backup must not hold a member whose erasure has been answered.
	if err := n.maintenance.sweeper.awaitBacklog(); err != nil && !allowStale {
		return nil, 0, 0, err
	}
	if err := n.Save(); err != nil {
		return nil, 0, 0, err
	}
	latest, data, err := n.storage.Snapshots.OpenLatest()
	if err != nil {
		return nil, 0, 0, err
	}
	return data, int(latest.Size), latest.Index, nil
}

// SnapshotSlots reads the whole of the stored snapshot. It returns the slot table in it, and the index of the last log entry that it covers.
func (n *Node) SnapshotSlots() (table *handover.Table, index uint64, err error) {
	latest, data, err := n.storage.Snapshots.OpenLatest()
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = data.Close() }() // The file was only read.
	table, err = engine.ReadSlots(data)
	return table, latest.Index, err
}

// Seed makes a node that was opened on an empty folder a cluster of its own, with the
// data of a snapshot. Nothing is kept unless data is read to its end without an error.
func (n *Node) Seed(data io.Reader) error {
	if err := n.cluster.Bootstrap.FoundFromSnapshot(data); err != nil {
		return err
	}
	return n.storage.saveSeededUsers()
}
