package groups

import (
	"context"
	"slices"
	"time"

	"rankd/engine/handover"
)

// peer is what this node has heard of one group's leader. Groups.mu guards it.
type peer struct {
	id       string
	lifetime context.Context
	stop     context.CancelFunc

	leader  Node // zero if none is known
	down    bool
	heardAt time.Time
	up      []string // the IDs of the members that answer the leader
	// calls ends soon after the leader is replaced, and at once when the group goes down.
	calls    context.Context
	endCalls context.CancelFunc
	// reported says that the group has answered since this node started, and that this node has merged its directory.
	reported   bool
	refreshing chan struct{} // nil unless a Refresh is under way, at whose end it is closed
}

func (g *Groups) newPeer(id string) *peer {
	p := &peer{id: id, heardAt: time.Now()}
	p.lifetime, p.stop = context.WithCancel(g.lifetime)
	p.calls, p.endCalls = context.WithCancel(p.lifetime)
	return p
}

// startPeer needs g.mu to be held.
func (g *Groups) startPeer(id string) *peer {
	p := g.newPeer(id)
	p.down = g.node.Cluster.Listener == nil || len(g.directory.byID(id).Nodes) == 0 // A restore forgets all addresses.
	if g.node.Cluster.Listener != nil && g.lifetime.Err() == nil {
		g.workers.Go(func() { g.watchOther(p) })
	}
	return p
}

func (p *peer) set(leader Node, down bool) (changed bool) {
	isSame := leader.ID == p.leader.ID && leader.RaftAddress == p.leader.RaftAddress
	if isSame && down == p.down {
		return false
	}
	if down {
		p.endCalls()
	} else {
		time.AfterFunc(answerGrace, p.endCalls)
	}
	p.calls, p.endCalls = context.WithCancel(p.lifetime)
	p.leader, p.down = leader, down
	return true
}

// describe joins a group's record with what has been heard of the group.
func (p *peer) describe(r record) *Group {
	group := &Group{Name: r.Name, ID: r.ID, Nodes: slices.Clone(r.Nodes), Leader: p.leader, Down: p.down, IsFirst: r.First, Leaving: r.Leaving}
	group.Leader.Up = p.leader.ID != ""
	for i := range group.Nodes {
		n := &group.Nodes[i]
		n.Up = !p.down && (n.ID == p.leader.ID || slices.Contains(p.up, n.ID))
		if n.ID == p.leader.ID {
			group.Leader = *n
		}
	}
	return group
}

// peerOf returns nil if there is no such group. g.mu must be held.
func (g *Groups) peerOf(name string) *peer {
	if name == g.name {
		return g.own
	}
	if v := g.View(); v != nil {
		if group := v.Group(name); group != nil {
			return g.peers[group.ID]
		}
	}
	return nil
}

// mergeClaims needs g.mu to be held.
func (g *Groups) mergeClaims(claims handover.Claims) (changed bool) {
	if len(claims) == 0 {
		return false
	}
	merged := g.claims.Merge(claims)
	changed = !slices.Equal(merged, g.claims)
	g.claims = merged
	return changed
}

const claimsMethod Method[struct{}, handover.Claims] = "groups.claims"

func (g *Groups) answerClaims(context.Context, Caller, struct{}) (handover.Claims, error) {
	return trustedClaims(g.engine.Slots()), nil
}

// trustedClaims leaves out the claims of a group that has yet to compare them with the others'.
func trustedClaims(table *handover.Table) handover.Claims {
	if table == nil || table.Paused {
		return nil
	}
	return table.Claims
}

// Refresh asks groups for the owners of slots, and returns once the view has their answers or ctx has ended.
// With no names it asks all groups. Calls that overlap share their questions.
func (g *Groups) Refresh(ctx context.Context, names ...string) {
	v := g.View()
	if v == nil {
		return
	}
	var answers []chan struct{}
	for _, group := range v.Groups {
		if !group.Down && (len(names) == 0 || slices.Contains(names, group.Name)) {
			answers = append(answers, g.startRefresh(group.Name))
		}
	}
	for _, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
}

func (g *Groups) startRefresh(name string) (answered chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.peerOf(name)
	if p != nil && p.refreshing != nil {
		return p.refreshing
	}
	answered = make(chan struct{})
	if p == nil {
		close(answered)
		return answered
	}
	p.refreshing = answered
	go func() {
		defer close(answered)
		claims, _ := claimsMethod.Ask(p.lifetime, g, name, struct{}{}) // After a failure the hints stay as they are.
		g.mu.Lock()
		defer g.mu.Unlock()
		p.refreshing = nil
		if g.mergeClaims(claims) {
			g.publish()
		}
	}()
	return answered
}
