package groups

// Every node serves the keys of all groups, but --requirepass holds for one node only. This file finds the nodes that lack it.

import (
	"slices"
	"time"
)

// Guard says how a node treats the user default.
type Guard string

const (
	// Open lets clients in without a password.
	Open Guard = "open"
	// ByFlag means that only --requirepass keeps them from having all rights.
	ByFlag Guard = "flag"
	// ByUsers means that the stored users keep them out or limit them, as they do on every node.
	ByUsers Guard = "users"
)

const openRejection = "the installation needs a password and this node has none, so it would serve all groups' keys to anyone; give --requirepass"

// DescribeGuard is like DescribeMoves, for this node's Guard.
func (g *Groups) DescribeGuard(describe func() Guard) { g.guard = describe }

// warnOfOpenNode is called on an open node whenever a leader says that it needs a password.
func (g *Groups) warnOfOpenNode(leader Node) {
	if g.View() == nil || g.node.Status().Loading { // A node that is loading may lack the latest users.
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.warnedOpenAt) > time.Minute {
		g.warnedOpenAt = time.Now()
		g.options.Logger.Warn("this node serves the keys of all groups without a password, though another node needs one; give it --requirepass",
			"other", leader.ClientAddress)
	}
}

// sortByGuard names this group's nodes that are up, by whether they let clients in without a password. Only the leader knows.
func (g *Groups) sortByGuard(nodes []Node) (open, guarded []string) {
	own := g.guard()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.guards[g.self.ID] = own
	for id := range g.guards {
		switch i := slices.IndexFunc(nodes, func(n Node) bool { return n.ID == id }); {
		case i < 0 || !nodes[i].Up:
		case g.guards[id] == Open:
			open = append(open, nodes[i].Name)
		default:
			guarded = append(guarded, nodes[i].Name)
		}
	}
	slices.Sort(open)
	slices.Sort(guarded)
	return open, guarded
}
