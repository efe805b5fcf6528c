package groups

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"

	"rankd/engine"
	"rankd/engine/handover"
)

// record is what the directory says of one group. Its JSON is part of the stored format.
type record struct {
	ID   string `json:"id"` // the ID that the group's Raft cluster had when it joined
	Name string `json:"name"`
	// Cluster is the present ID of the group's Raft cluster. `cluster recover` and a restore change
	// it, and the group then raises Incarnation, which shuts out the nodes of the earlier cluster.
	Cluster     string `json:"cluster"`
	Incarnation int    `json:"incarnation,omitempty"`
	Version     int    `json:"version"` // raised by the group's leader with each change
	Nodes       []Node `json:"nodes,omitempty"`
	First       bool   `json:"first,omitempty"`   // the group has enabled sharding
	Leaving     bool   `json:"leaving,omitempty"` // the group takes no slots any more
	Removed     bool   `json:"removed,omitempty"`
}

// outranks orders the records of one group. Two leaders can give different records the same
// version. Their text then decides, and the real leader corrects the winner if it is wrong.
func (r record) outranks(other record) bool {
	if r.Removed != other.Removed {
		return r.Removed
	}
	order := cmp.Or(cmp.Compare(r.Incarnation, other.Incarnation), cmp.Compare(r.Version, other.Version))
	return order > 0 || order == 0 && !r.equals(other) && fmt.Sprint(r) > fmt.Sprint(other)
}

func (r record) equals(other record) bool {
	return r.ID == other.ID && r.Name == other.Name && r.Cluster == other.Cluster && r.Incarnation == other.Incarnation &&
		r.Version == other.Version && r.First == other.First && r.Leaving == other.Leaving && r.Removed == other.Removed && slices.Equal(r.Nodes, other.Nodes)
}

// directory lists all groups that an installation has had. Merging is commutative and idempotent,
// so directories converge however they travel. A directory that has been shared does not change.
type directory struct {
	Installation string   `json:"installation"`
	Groups       []record `json:"groups"` // sorted by ID
}

// storedDirectory is the directory in a group's log.
type storedDirectory struct {
	directory
	Self string `json:"self"` // the ID of that group
	// Cluster is the Raft cluster that has logged the directory. Any other one has got the data from a recovery or a restore.
	Cluster string `json:"cluster"`
	// Hints lets a node that restarts name the owner of a slot, even while that owner is down.
	Hints handover.Claims `json:"hints,omitempty"`
}

func (d directory) indexOf(id string) (int, bool) {
	return slices.BinarySearchFunc(d.Groups, id, func(r record, id string) int { return cmp.Compare(r.ID, id) })
}

// byID returns the zero record if there is no such group.
func (d directory) byID(id string) record {
	if i, found := d.indexOf(id); found {
		return d.Groups[i]
	}
	return record{}
}

// present returns the groups that have not been removed.
func (d directory) present() []record {
	return slices.DeleteFunc(slices.Clone(d.Groups), func(r record) bool { return r.Removed })
}

func (d directory) byName(name string) (record, bool) {
	if i := slices.IndexFunc(d.Groups, func(r record) bool { return r.Name == name && !r.Removed }); i >= 0 {
		return d.Groups[i], true
	}
	return record{}, false
}

func (d directory) merge(records ...record) (merged directory, changed bool) {
	d.Groups = slices.Clone(d.Groups)
	for _, r := range records {
		switch i, found := d.indexOf(r.ID); {
		case !found:
			d.Groups, changed = slices.Insert(d.Groups, i, r), true
		case r.outranks(d.Groups[i]):
			d.Groups[i], changed = r, true
		}
	}
	return d, changed
}

// digest lets two nodes see that they have the same directory without sending it.
func (d directory) digest() uint64 {
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(d) // Neither can fail.
	return hash.Sum64()
}

// learn merges records into this node's directory.
func (g *Groups) learn(records ...record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if merged, changed := g.directory.merge(records...); changed {
		g.setDirectory(merged)
	}
}

// setDirectory also starts and ends the watches of other groups. g.mu must be held.
func (g *Groups) setDirectory(d directory) {
	g.directory, g.digest = d, d.digest()
	g.noteMerged(g.digest)
	for _, r := range d.Groups {
		switch p := g.peers[r.ID]; {
		case r.ID == g.id:
		case p == nil && !r.Removed:
			g.peers[r.ID] = g.startPeer(r.ID)
		case p != nil && r.Removed:
			p.stop()
			delete(g.peers, r.ID)
		}
	}
	g.publish()
}

// noteMerged needs g.mu to be held.
func (g *Groups) noteMerged(digest uint64) {
	const maxMerged = 64
	g.merged = append(g.merged[max(0, len(g.merged)-maxMerged):], digest)
}

func (g *Groups) currentDirectory() directory {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.directory
}

// storedCache spares a node the decoding of a directory that it has read before.
type storedCache struct {
	mu        sync.Mutex
	directory storedDirectory
	version   int
}

// readStored returns the directory in this group's log, as of the latest entry that this node has applied.
func (g *Groups) readStored() (stored storedDirectory, version int, err error) {
	cache := &g.stored
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if version, data := g.engine.Directory(cache.version); data != nil {
		if err := json.Unmarshal(data, &stored); err != nil {
			return stored, 0, fmt.Errorf("the stored directory of groups cannot be read: %w", err)
		}
		cache.directory, cache.version = stored, version
	}
	return cache.directory, cache.version, nil
}

// store logs this node's directory with further records, and learns those only once they are logged. g.storing must be held.
func (g *Groups) store(condition engine.DirectoryCondition, records ...record) error {
	g.mu.Lock()
	next := storedDirectory{directory: g.directory, Self: g.id, Hints: g.claims}
	g.mu.Unlock()
	next.directory, _ = next.merge(records...)
	if err := g.logDirectory(condition, next); err != nil {
		return err
	}
	g.learn(records...)
	return nil
}

// logDirectory needs g.storing to be held.
func (g *Groups) logDirectory(condition engine.DirectoryCondition, next storedDirectory) error {
	stored, version, err := g.readStored()
	if err != nil {
		return err
	}
	if stored.Installation == next.Installation {
		next.directory, _ = next.merge(stored.Groups...)
	}
	next.Cluster = g.node.ClusterStatus().Cluster
	data, _ := json.Marshal(next) // It cannot fail.
	_, err = g.Log(engine.EditDirectoryCall(version, condition, data))
	return err
}

// exchangeMethod gives a node the caller's records, and returns the node's own.
const exchangeMethod Method[[]record, []record] = "groups.exchange"

func (g *Groups) answerExchange(_ context.Context, _ Caller, records []record) ([]record, error) {
	g.learn(records...)
	return g.currentDirectory().Groups, nil
}

// exchange merges directories with the node at an address. Only a leader has news of its own to give.
func (g *Groups) exchange(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	var own []record
	if g.leadership() != nil {
		own = g.currentDirectory().Groups
	}
	theirs, err := exchangeMethod.askAt(ctx, g, address, own)
	g.learn(theirs...)
	return err
}

// CopyDirectory logs all that another group knows of groups. A new home needs that, to keep their names unique.
func (g *Groups) CopyDirectory(ctx context.Context, from string) error {
	records, err := directoryMethod.Ask(ctx, g, from, struct{}{})
	if err != nil {
		return err
	}
	g.learn(records...)
	return g.storeIfNew(false)
}

// directoryMethod gives the records in a group's log.
const directoryMethod Method[struct{}, []record] = "groups.directory"

func (g *Groups) answerDirectory(context.Context, Caller, struct{}) ([]record, error) {
	stored, _, err := g.readStored()
	return stored.Groups, err
}

// exchangeWithAll merges directories with the leaders of the other groups that are up.
func (g *Groups) exchangeWithAll(ctx context.Context) {
	g.forEachGroup(g.View().Groups, func(_ int, group *Group) {
		if !group.IsLocal && group.Leader.ID != "" {
			_ = g.exchange(ctx, group.Leader.RaftAddress) // The watches make up for a failure.
		}
	})
}
