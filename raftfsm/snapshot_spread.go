package raftfsm

import "rankd/engine"

// SnapshotSpreadKeys is like SnapshotSlots, for the heads and parts of spread boards.
func (n *Node) SnapshotSpreadKeys() (keys []engine.SpreadKey, index uint64, err error) {
	latest, data, err := n.storage.Snapshots.OpenLatest()
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = data.Close() }() // The file was only read.
	keys, err = engine.ReadSpreadKeys(data)
	return keys, latest.Index, err
}
