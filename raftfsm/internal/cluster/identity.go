package cluster

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"

	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
	"rankd/wal"
)

// These are keys of Raft's stable store. Raft itself keeps its term under termKey.
const (
	identityKey = "Identity"
	termKey     = "CurrentTerm"
)

// identityRecord is stored as JSON under identityKey.
type identityRecord struct {
	Node    string `json:"node"`
	Cluster string `json:"cluster"` // empty until the node has joined or founded a cluster
	// Founders is the first configuration. Only the node that has to write it to the log has it.
	Founders raft.Configuration `json:"founders,omitzero"`
	// Alone is set while no other node has confirmed that it shares this history.
	Alone bool `json:"alone,omitempty"`
	// Admitted is set once the node has been a member, so that it is not let back in after its removal.
	Admitted bool `json:"admitted,omitempty"`
	// LastRan is about when the node last ran, in Unix milliseconds. The first release does not keep it.
	LastRan int `json:"last_ran,omitempty"`
}

// Identity ties a data folder to one cluster. It is safe for concurrent use.
type Identity struct {
	store *wal.Store

	mu     sync.Mutex
	record identityRecord
	link   *peer.Link // admits only nodes of the recorded cluster; nil for a node on its own
}

func loadIdentity(store *wal.Store) (*Identity, error) {
	id := &Identity{store: store}
	stored, err := store.Get([]byte(identityKey))
	if err != nil || stored == nil {
		return id, errors.Join(err, id.update(func(r *identityRecord) { r.Node = rand.Text() }))
	}
	return id, json.Unmarshal(stored, &id.record)
}

// publishTo tells a link the ID of the cluster, both now and after each update.
func (id *Identity) publishTo(link *peer.Link) {
	id.mu.Lock()
	defer id.mu.Unlock()
	id.link = link
	link.SetCluster(id.record.Cluster)
}

func (id *Identity) current() identityRecord {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.record
}

// update returns once the change is durable.
func (id *Identity) update(change func(*identityRecord)) error {
	id.mu.Lock()
	defer id.mu.Unlock()
	change(&id.record)
	encoded, err := json.Marshal(id.record)
	if err == nil {
		err = id.store.Set([]byte(identityKey), encoded)
	}
	if err == nil && id.link != nil {
		id.link.SetCluster(id.record.Cluster)
	}
	return err
}

// LastRan returns about when the node last ran, in Unix milliseconds, or 0 if that is not known.
func (id *Identity) LastRan() int { return id.current().LastRan }

// SetLastRan stores the time that LastRan returns.
func (id *Identity) SetLastRan(now int) error {
	return id.update(func(r *identityRecord) { r.LastRan = now })
}

// NoteServing records that the node has started to serve as a member of its cluster.
func (id *Identity) NoteServing(now int) error {
	return id.update(func(r *identityRecord) {
		r.Admitted = true
		r.LastRan = now
	})
}
