package raftfsm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// identity ties a data folder to one cluster. It is stored as JSON beside the term.
type identity struct {
	Node    string `json:"node"`
	Cluster string `json:"cluster"` // empty until the node has found or founded one
	// Founders is the first configuration, on the node that has to write it.
	Founders raft.Configuration `json:"founders,omitzero"`
	// Alone says that no other node has vouched for this history.
	Alone bool `json:"alone,omitempty"`
	// Admitted says that the node has been a member, so that it is not let back in once removed.
	Admitted bool `json:"admitted,omitempty"`
	// LastRan is about when the node last ran, in Unix milliseconds. The first release does not keep it.
	LastRan int `json:"last_ran,omitempty"`
}

const identityKey, termKey = "Identity", "CurrentTerm"

func (n *Node) loadIdentity() error {
	stored, err := n.log.Get([]byte(identityKey))
	if err != nil || stored == nil {
		return errors.Join(err, n.changeIdentity(func(id *identity) { id.Node = rand.Text() }))
	}
	return json.Unmarshal(stored, &n.identity)
}

func (n *Node) currentIdentity() identity {
	n.identityMu.Lock()
	defer n.identityMu.Unlock()
	return n.identity
}

func (n *Node) changeIdentity(change func(*identity)) error {
	n.identityMu.Lock()
	defer n.identityMu.Unlock()
	change(&n.identity)
	encoded, err := json.Marshal(n.identity)
	if err == nil {
		err = n.log.Set([]byte(identityKey), encoded)
	}
	if err == nil && n.link != nil {
		n.link.SetCluster(n.identity.Cluster)
	}
	return err
}

// writeFirstEntry starts the log of a founder. raft.BootstrapCluster cannot be
// repeated after a crash between its two writes, and this can.
func (n *Node) writeFirstEntry() error {
	founders := n.currentIdentity().Founders
	if last, err := n.lastIndex(); err != nil || last > 0 || founders.Servers == nil {
		return err
	}
	return n.writeConfiguration(1, 1, founders)
}

func (n *Node) lastIndex() (uint64, error) {
	latest, _, _ := n.snapshots.Latest()
	last, err := n.log.LastIndex()
	return max(last, latest.Index), err
}

func (n *Node) writeConfiguration(index, term uint64, members raft.Configuration) error {
	if err := n.log.SetUint64([]byte(termKey), term); err != nil {
		return err
	}
	return n.log.StoreLog(&raft.Log{Index: index, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members)})
}

// Position is how far a stopped node's log reaches. The later term, and then the
// later index, has more.
type Position struct{ Term, Index uint64 }

// Position may be called between Open and Recover.
func (n *Node) Position() (Position, error) {
	last, err := n.lastIndex()
	if err != nil || last == 0 {
		return Position{}, cmp.Or(err, fmt.Errorf("%s holds no data", n.Dir))
	}
	var entry raft.Log
	err = n.raftLog.GetLog(last, &entry)
	return Position{entry.Term, last}, err
}

// Secede makes an opened node the only member of a new cluster, in which its
// whole log counts as committed. The old members are strangers to it.
func (n *Node) Secede() error {
	last, errLast := n.Position()
	term, errTerm := n.log.GetUint64([]byte(termKey))
	if err := errors.Join(errLast, errTerm); err != nil {
		return err
	}
	// In this order a crash leaves a node that can reach nobody, and not a second leader.
	if err := n.changeIdentity(func(id *identity) { id.Cluster, id.Alone = rand.Text(), true }); err != nil {
		return err
	}
	return n.writeConfiguration(last.Index+1, term+1, configurationOf([]Member{n.self}))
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
