package groups

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"rankd/engine/handover"
	"rankd/raftfsm"
)

const (
	watchMethod = "groups.watch"

	// With 100 groups of three nodes, a leader sends 750 heartbeats a second, and a node gets 250.
	heartbeatInterval = 400 * time.Millisecond
	// After silenceTimeout a watcher looks for another leader. The group is down only after leaderTimeout.
	silenceTimeout = 3 * heartbeatInterval
	// A search for a leader starts again after searchTimeout, with the nodes that the directory has by then.
	searchTimeout = 2 * time.Second
	// A watcher asks the nodes of a group that is down less often than those that hold an election.
	downRetryInterval = 250 * time.Millisecond
)

// report is what a leader sends to a watcher. It leaves out what has not changed, so a heartbeat is little more than the digest.
type report struct {
	Digest  uint64          `json:"d"`           // of the leader's directory
	Guarded bool            `json:"g,omitempty"` // the leader lets no client in without a password
	Nodes   []Node          `json:"nodes,omitempty"`
	Claims  handover.Claims `json:"claims,omitempty"`
}

// serveWatch sends reports for as long as this node leads.
func (g *Groups) serveWatch(ctx context.Context, from Caller, conn net.Conn) {
	if from.GroupID == g.Local().ID {
		g.mu.Lock()
		g.clusterAddresses[from.nodeID], g.guards[from.nodeID] = from.clusterAddress, from.guard
		g.mu.Unlock()
		g.syncLocal()
	}
	encoder, heartbeats := json.NewEncoder(conn), time.Tick(heartbeatInterval)
	var sent report
	for isDue := true; ; {
		changed := g.Changed()
		g.mu.Lock()
		current := report{Digest: g.digest, Nodes: g.Local().Nodes, Claims: trustedClaims(g.table)}
		g.mu.Unlock()
		current.Guarded = g.guard() != Open
		next := current.without(sent)
		if isDue || next.Digest != sent.Digest || next.Nodes != nil || len(next.Claims) > 0 {
			if err := encoder.Encode(next); err != nil {
				return
			}
			sent = current
		}
		select {
		case <-changed:
			isDue = false
		case <-heartbeats:
			isDue = true
		case <-ctx.Done():
			return
		}
	}
}

func (r report) without(sent report) report {
	if slices.Equal(r.Nodes, sent.Nodes) {
		r.Nodes = nil
	}
	if slices.Equal(r.Claims, sent.Claims) {
		r.Claims = nil
	}
	return r
}

// watchOther follows the leaders of another group, until that group is removed or this node stops.
func (g *Groups) watchOther(p *peer) {
	for p.lifetime.Err() == nil {
		leader, conn := g.findLeader(p)
		if conn == nil {
			continue
		}
		// A leader that is merely silent keeps its calls until another is found or the group is down, since the fault may be this node's.
		if err := g.readReports(p.lifetime, p, leader, conn, ""); !errors.Is(err, os.ErrDeadlineExceeded) {
			g.setPeer(p, Node{}, nil)
			Sleep(p.lifetime, retryInterval)
		}
	}
}

// watchOwn follows the leaders of this node's group. They learn this node's cluster port and Guard from that, and tell which members are up.
func (g *Groups) watchOwn() {
	var local *Group
	isWanted := func() bool {
		local = g.Local()
		return local.Leader.ID != "" && local.Leader.ID != g.self.ID && (g.View() != nil || g.self.ClusterAddress != "")
	}
	for g.await(g.lifetime, isWanted) {
		g.mu.Lock()
		ctx := g.own.calls
		g.mu.Unlock()
		label, guard := g.label(local.ID, watchMethod), g.guard()
		label.Set("guard", string(guard))
		if conn, err := g.node.DialGroup(ctx, local.Leader.RaftAddress, label); err == nil {
			_ = g.readReports(ctx, g.own, local.Leader, conn, guard) // Raft says who leads next.
		}
		if !Sleep(g.lifetime, downRetryInterval) {
			return
		}
	}
}

// attempt is the outcome of asking one node for a watch.
type attempt struct {
	node Node
	conn net.Conn
	err  error
}

// findLeader asks all nodes of a group at once, and again and again, so that one that hangs holds up no other.
// Only the leader accepts. findLeader returns no connection if none has done so within searchTimeout.
func (g *Groups) findLeader(p *peer) (Node, net.Conn) {
	ctx, cancel := context.WithTimeout(p.lifetime, searchTimeout)
	defer cancel()
	changed := g.Changed()
	nodes, attempts := g.currentDirectory().byID(p.id).Nodes, make(chan attempt)
	for _, n := range nodes {
		go g.keepAsking(ctx, p, n, attempts)
	}
	g.mu.Lock()
	// If this process has been paused, the group still gets some time to answer.
	giveUp := time.After(max(time.Until(p.heardAt.Add(leaderTimeout)), silenceTimeout))
	g.mu.Unlock()
	gone, failure := map[string]bool{}, errors.New("no node answers")
	for {
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.node, a.conn
			}
			failure = fmt.Errorf("%s: %w", a.node.Name, a.err)
			timeout, isNetError := errors.AsType[net.Error](a.err)
			gone[a.node.ID] = !raftfsm.IsRefusal(a.err) && (!isNetError || !timeout.Timeout())
			if !slices.ContainsFunc(nodes, func(n Node) bool { return !gone[n.ID] }) && ctx.Err() == nil {
				g.setPeer(p, Node{}, failure)
			}
		case <-giveUp:
			g.setPeer(p, Node{}, failure)
		case <-changed:
			changed = g.Changed()
			if !slices.Equal(nodes, g.currentDirectory().byID(p.id).Nodes) {
				return Node{}, nil
			}
		case <-ctx.Done():
			return Node{}, nil
		}
	}
}

func (g *Groups) keepAsking(ctx context.Context, p *peer, n Node, attempts chan<- attempt) {
	for {
		conn, err := g.node.DialGroup(ctx, n.RaftAddress, g.label(p.id, watchMethod))
		select {
		case attempts <- attempt{n, conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // Nothing was sent.
			}
		}
		pause := retryInterval
		g.mu.Lock()
		if p.down {
			pause = downRetryInterval
		}
		g.mu.Unlock()
		if err == nil || !Sleep(ctx, pause) {
			return
		}
	}
}

// setPeer takes the reason for which the group is down, or nil.
func (g *Groups) setPeer(p *peer, leader Node, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	wasDown, down := p.down, failure != nil
	if p.lifetime.Err() != nil || !p.set(leader, down) {
		return
	}
	if name := g.directory.byID(p.id).Name; down && !wasDown {
		g.options.Logger.Warn("a group is down", "group", name, "because", failure)
	} else if wasDown && !down {
		g.options.Logger.Info("a group is up again", "group", name, "leader", leader.Name)
	}
	g.publish()
}

// readReports takes in a leader's reports until the stream fails or ctx ends, and closes the stream.
// If the leader has been told a Guard, it also ends when that changes, so that the next stream tells the new one.
func (g *Groups) readReports(ctx context.Context, p *peer, leader Node, conn net.Conn, told Guard) error {
	conn = closeWith(ctx, conn)
	defer func() { _ = conn.Close() }() // The stream was only read.
	decoder := json.NewDecoder(conn)
	var previous uint64
	for {
		var r report
		_ = conn.SetReadDeadline(time.Now().Add(silenceTimeout)) // If this fails, the read fails too.
		if err := decoder.Decode(&r); err != nil {
			return err
		}
		guard := g.guard()
		if told != "" && guard != told {
			return nil
		}
		if r.Guarded && guard == Open {
			g.warnOfOpenNode(leader)
		}
		needsExchange := g.takeReport(p, r, r.Digest == previous)
		if p != g.own {
			g.setPeer(p, leader, nil)
		}
		// One exchange at a time is enough, because all leaders soon have the same directory. The next heartbeat tries again.
		if needsExchange && g.exchanging.CompareAndSwap(false, true) {
			go g.catchUpWith(p, leader, r.Digest)
		}
		previous = r.Digest
	}
}

// takeReport reports whether the two directories need to be merged.
func (g *Groups) takeReport(p *peer, r report, isRepeated bool) (needsExchange bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	changed := g.mergeClaims(r.Claims)
	if p != g.own {
		p.heardAt = time.Now()
	}
	if r.Nodes != nil {
		p.up, changed = nil, true
		for _, n := range r.Nodes {
			if n.Up {
				p.up = append(p.up, n.ID)
			}
			if p == g.own && n.ID != g.self.ID {
				g.clusterAddresses[n.ID] = n.ClusterAddress
			}
		}
	}
	isKnown := r.Digest == 0 || g.digest == 0 || slices.Contains(g.merged, r.Digest)
	if isKnown && !p.reported {
		p.reported, changed = true, true
	}
	if changed {
		g.publish()
	}
	// A leader that stays behind may be unable to reach this group, whose addresses may have changed. So this group's leader tells it.
	return !isKnown || r.Digest != g.digest && isRepeated && g.leading != nil
}

func (g *Groups) catchUpWith(p *peer, leader Node, digest uint64) {
	defer g.exchanging.Store(false)
	if err := g.exchange(g.lifetime, leader.RaftAddress); err != nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.noteMerged(digest)
	p.reported = true
	g.signalChange()
}
