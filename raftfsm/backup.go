package raftfsm

import (
	"errors"
	"io"
)

// OpenSnapshot saves a snapshot that holds every write answered before, and opens it.
// With allowStale, a node that has no leader gives what it has. If the file is
// damaged, reading fails before its end.
func (n *Node) OpenSnapshot(allowStale bool) (data io.ReadCloser, sizeBytes int, err error) {
	if !n.ready.Load() {
		return nil, 0, ErrLoading
	}
	if err := n.CatchUp(); err != nil && !allowStale {
		return nil, 0, err
	}
	if err := n.Save(); err != nil {
		return nil, 0, err
	}
	latest, data, err := n.snapshots.OpenLatest()
	if err != nil {
		return nil, 0, err
	}
	return data, int(latest.Size), nil
}

// Seed makes a node that was opened on an empty folder a cluster of its own, with the
// data of a snapshot. Nothing is kept unless data is read to its end without an error.
func (n *Node) Seed(data io.Reader) error {
	const index, term = 2, 1 // as if the first entry had been followed by another
	if n.currentIdentity().Cluster != "" {
		return errors.New("the folder already holds a node")
	}
	sink, err := n.snapshots.Create(1, index, term, configurationOf([]Member{n.self}), 1, nil)
	if err != nil {
		return err
	}
	if _, err := io.Copy(sink, data); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	if err := n.log.SetUint64([]byte(termKey), term); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	if err := sink.Close(); err != nil {
		return err
	}
	return n.found([]Member{n.self})
}
