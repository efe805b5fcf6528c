package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"rankd/engine"
	"rankd/raftfsm"
)

// trackInterval is how often a node looks for the changes that raise no event, such as those of members.
const trackInterval = 250 * time.Millisecond

func nodeOf(m raftfsm.Member) Node {
	return Node{ID: m.ID, Name: m.Name, RaftAddress: m.Address, ClientAddress: m.ClientAddress, Replica: m.Replica}
}

// trackLocal keeps up with this node's own group until the node stops.
func (g *Groups) trackLocal() {
	ticks := time.Tick(trackInterval)
	for {
		_, leaderChanged := g.node.Leader()
		_, slotsChanged := g.engine.WatchSlots()
		g.syncLocal()
		select {
		case <-leaderChanged:
		case <-slotsChanged:
		case <-ticks:
		case <-g.lifetime.Done():
			return
		}
	}
}

// syncLocal reads the state of this node's own group. It does not wait for the log.
func (g *Groups) syncLocal() {
	g.syncing.Lock()
	defer g.syncing.Unlock()
	// The leader is read first. It is this node only once all earlier entries have been applied, so the rest is then up to date.
	leader, _ := g.node.Leader()
	status, table := g.node.ClusterStatus(), g.engine.Slots()
	var stored storedDirectory
	if table != nil {
		var err error
		if stored, _, err = g.readStored(); err != nil {
			g.options.Stop(err)
			return
		}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.cluster = status.Cluster
	changed := g.setMembers(status)
	changed = g.setLeader(leader, status) || changed
	if table == nil {
		g.id = status.Cluster
	} else if table != g.table {
		g.table, g.name = table, table.Group
		changed = g.mergeClaims(trustedClaims(table)) || changed
		if stored.Installation == table.Installation {
			changed = g.mergeClaims(stored.Hints) || changed
		}
	}
	if table != nil && g.adopt(table.Installation, stored) {
		return
	}
	if changed {
		g.publish()
	}
}

// adopt merges the stored directory and this group's present members into the directory. It
// reports whether that has changed, and so has been published. g.mu must be held.
func (g *Groups) adopt(installation string, stored storedDirectory) bool {
	next, changed := g.directory, false
	if next.Installation != installation {
		next, changed = directory{Installation: installation}, true
		g.id = g.cluster
	}
	if stored.Installation == installation {
		var learned bool
		g.id = stored.Self
		next, learned = next.merge(stored.Groups...)
		changed = changed || learned
	}
	own := next.byID(g.id)
	if own.ID == "" {
		own = record{ID: g.id, Name: g.name, Cluster: g.cluster, First: true} // Every other group has been admitted with a record.
	}
	if g.leading != nil && own.Cluster == g.cluster && !own.Removed && !slices.Equal(own.Nodes, g.members) {
		own.Nodes = g.members
		own.Version++
		next, _ = next.merge(own)
		changed = true
	}
	if changed {
		g.setDirectory(next)
	}
	return changed
}

// setMembers needs g.mu to be held.
func (g *Groups) setMembers(status raftfsm.ClusterStatus) (changed bool) {
	var members []Node
	var up []string
	recorded := g.directory.byID(g.id).Nodes
	for _, m := range status.Members {
		n := nodeOf(m.Member)
		if m.ID == g.self.ID && len(status.Members) == 1 {
			n = g.self // Nobody updates the addresses in the configuration of a node on its own.
		}
		if address, said := g.clusterAddresses[m.ID]; said {
			n.ClusterAddress = address
		} else if i := slices.IndexFunc(recorded, func(r Node) bool { return r.ID == m.ID }); i >= 0 {
			n.ClusterAddress = recorded[i].ClusterAddress
		}
		members = append(members, n)
		if m.IsUp() {
			up = append(up, m.ID)
		}
	}
	if len(members) == 0 {
		return false
	}
	slices.SortFunc(members, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	maps.DeleteFunc(g.clusterAddresses, func(id, _ string) bool {
		return id != g.self.ID && !slices.ContainsFunc(members, func(n Node) bool { return n.ID == id })
	})
	maps.DeleteFunc(g.guards, func(id string, _ Guard) bool {
		_, isMember := g.clusterAddresses[id]
		return !isMember
	})
	changed = !slices.Equal(members, g.members)
	g.members = members
	if status.IsLeader() && !slices.Equal(up, g.own.up) {
		g.own.up, changed = up, true
	}
	return changed
}

// setLeader needs g.mu to be held.
func (g *Groups) setLeader(leader raftfsm.Member, status raftfsm.ClusterStatus) (changed bool) {
	leads := leader.ID == g.self.ID
	if g.leading != nil && (!leads || status.Term != g.term) {
		g.endLeading()
		g.leading = nil
	}
	if leads && g.leading == nil {
		g.leading, g.endLeading = context.WithCancel(g.lifetime)
		g.term = status.Term
	}
	if leader.ID != "" {
		g.own.heardAt = time.Now()
	}
	return g.own.set(nodeOf(leader), time.Since(g.own.heardAt) > leaderTimeout)
}

// leadership returns nil unless this node leads its group. The context ends when it stops leading.
func (g *Groups) leadership() context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.leading
}

// ownRecord describes this node's group with the members that it has now. g.mu must be held.
func (g *Groups) ownRecord() record {
	own := g.directory.byID(g.id)
	own.First = own.First || own.ID == "" // Every other group has been admitted with a record.
	own.ID, own.Name, own.Nodes = g.id, g.name, g.members
	return own
}

// keepStored logs the directory whenever this node leads and has heard something new. It also stops a node that has no place any more.
func (g *Groups) keepStored() {
	// Hints change with every move of any group, so they are logged only now and then.
	const hintsInterval = 5 * time.Second
	hintTicks := time.Tick(hintsInterval)
	for {
		changed := g.Changed()
		var retry <-chan time.Time
		if err := cmp.Or(g.storeIfNew(false), g.pauseIfOutdated()); err != nil {
			retry = time.After(trackInterval)
		}
		if err := g.confirmPlace(); err != nil {
			g.options.Stop(err)
			return
		}
		select {
		case <-changed:
		case <-retry:
		case <-hintTicks:
			_ = g.storeIfNew(true) // The next tick tries again.
		case <-g.lifetime.Done():
			return
		}
	}
}

func (g *Groups) storeIfNew(countsHints bool) error {
	if g.View() == nil || g.leadership() == nil {
		return nil
	}
	g.storing.Lock()
	defer g.storing.Unlock()
	stored, _, err := g.readStored()
	current := g.currentDirectory()
	_, isNew := stored.merge(current.Groups...)
	isNew = isNew || stored.Installation != current.Installation || countsHints && !slices.Equal(stored.Hints, g.View().claims)
	if err != nil || !isNew {
		return err
	}
	return g.store(engine.Always)
}

// checkPlace fails if the group has been removed, or if another cluster has taken its place.
func (g *Groups) checkPlace() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch own := g.directory.byID(g.id); {
	case own.Removed:
		return errRemoved("the group " + g.name)
	case own.ID != "" && own.Cluster != g.cluster:
		return fmt.Errorf("the group %s has been recovered or restored elsewhere, and this node belongs to its old cluster; start it with an empty folder and --join", g.name)
	}
	return nil
}
