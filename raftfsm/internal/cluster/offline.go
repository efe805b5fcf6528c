package cluster

// This file has the operations that write to the log and the snapshots while Raft is not running.

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
)

// LastEntry returns the term and the index of the last entry in the log or the snapshot.
func (s Stores) LastEntry() (term, index uint64, err error) {
	index, err = s.lastIndex()
	if err != nil || index == 0 {
		return 0, 0, cmp.Or(err, fmt.Errorf("%s holds no data", s.Dir))
	}
	var entry raft.Log
	err = s.Log.GetLog(index, &entry)
	return entry.Term, index, err
}

func (s Stores) lastIndex() (uint64, error) {
	latest, _, _ := s.Snapshots.Latest()
	last, err := s.WAL.LastIndex()
	return max(last, latest.Index), err
}

// writeFirstEntry starts the log of the node that founds a cluster. Unlike
// raft.BootstrapCluster, it can be repeated after a crash between its two writes.
func (s Stores) writeFirstEntry(founders raft.Configuration) error {
	if last, err := s.lastIndex(); err != nil || last > 0 || founders.Servers == nil {
		return err
	}
	return s.writeConfiguration(1, 1, founders)
}

func (s Stores) writeConfiguration(index, term uint64, members raft.Configuration) error {
	if err := s.WAL.SetUint64([]byte(termKey), term); err != nil {
		return err
	}
	return s.WAL.StoreLog(&raft.Log{Index: index, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)})
}

// ForceNewCluster makes this node the only member of a new cluster, in which its whole log counts as committed.
func (b *Bootstrap) ForceNewCluster() error {
	_, lastIndex, errLast := b.stores.LastEntry()
	term, errTerm := b.stores.WAL.GetUint64([]byte(termKey))
	if err := errors.Join(errLast, errTerm); err != nil {
		return err
	}
	// The identity changes before the configuration. A crash between the two then leaves
	// a node that can reach no other node, and not a second leader of the old cluster.
	err := b.identity.update(func(r *identityRecord) {
		r.Cluster = rand.Text()
		r.Alone = true
	})
	if err != nil {
		return err
	}
	return b.stores.writeConfiguration(lastIndex+1, term+1, configurationOf([]Member{b.self}))
}

// FoundFromSnapshot makes an empty folder a cluster of one node, with the data of a snapshot.
func (b *Bootstrap) FoundFromSnapshot(data io.Reader) error {
	// The snapshot looks as if it covered the first configuration and one more entry.
	const configurationIndex, index, term = 1, 2, 1
	if b.identity.current().Cluster != "" {
		return errors.New("the folder already holds a node")
	}
	members := []Member{b.self}
	sink, err := b.stores.Snapshots.Create(1, index, term, configurationOf(members), configurationIndex, nil)
	if err != nil {
		return err
	}
	if _, err := io.Copy(sink, data); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	if err := b.stores.WAL.SetUint64([]byte(termKey), term); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	if err := sink.Close(); err != nil {
		return err
	}
	return b.found(members)
}

func configurationOf(members []Member) (configuration raft.Configuration) {
	for _, m := range members {
		server := raft.Server{ID: m.RaftID(), Address: m.RaftAddress()}
		if m.Replica {
			server.Suffrage = raft.Nonvoter
		}
		configuration.Servers = append(configuration.Servers, server)
	}
	return configuration
}
