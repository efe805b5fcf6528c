package groups

import (
	"cmp"
	"slices"

	"rankd/engine/handover"
	"rankd/engine/slot"
)

// Node is a member of a group.
type Node struct {
	ID             string `json:"id"`
	Name           string `json:"name"`
	RaftAddress    string `json:"raft_address"`
	ClientAddress  string `json:"client_address"`
	ClusterAddress string `json:"cluster_address,omitempty"` // empty without --cluster-port
	Replica        bool   `json:"replica,omitempty"`
	Up             bool   `json:"up,omitempty"` // the node answers its leader
}

// Group is one Raft group as this node sees it. It never changes.
type Group struct {
	// A name can be used again after its group has been removed. An ID cannot.
	Name, ID string
	Nodes    []Node
	Leader   Node // zero if no leader is known
	IsLocal  bool // this node is a member
	IsFirst  bool // the group has enabled sharding
	Leaving  bool // the group is being removed, and must take no slots
	// Down says that no leader has been reached for longer than an election takes, or that no node accepts connections.
	Down  bool
	Slots slot.Set // a hint
}

// View is the installation as this node sees it at one moment. It never changes. The owners
// of slots are hints: only a group's own table says what the group serves.
type View struct {
	Installation string
	Self         *Group
	Groups       []*Group // sorted by name, and with Self

	claims handover.Claims
	owners *[slot.Count]uint16 // an index into Groups plus 1, or 0 if the owner is not known
}

// Owner returns the group that is thought to own a slot, or nil.
func (v *View) Owner(n int) *Group {
	if i := v.owners[n]; i != 0 {
		return v.Groups[i-1]
	}
	return nil
}

// Epoch returns the highest epoch of a slot that this node has heard of.
func (v *View) Epoch(n int) int { return v.claims.Of(n).Epoch }

// Claims returns, for each slot, the claim of the highest epoch that this node has heard of.
func (v *View) Claims() handover.Claims { return v.claims }

// Home returns the group that is thought to own slot 0, or nil.
func (v *View) Home() *Group { return v.Owner(0) }

// Group returns the group of that name, or nil.
func (v *View) Group(name string) *Group {
	if i, found := v.indexOf(name); found {
		return v.Groups[i]
	}
	return nil
}

func (v *View) indexOf(name string) (int, bool) {
	return slices.BinarySearchFunc(v.Groups, name, func(g *Group, name string) int { return cmp.Compare(g.Name, name) })
}

// assignSlots completes a view that has its groups and its claims.
func (v *View) assignSlots() {
	slices.SortStableFunc(v.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	v.owners = new([slot.Count]uint16)
	for _, claim := range v.claims {
		if i, found := v.indexOf(claim.Owner); found {
			v.Groups[i].Slots.AddRange(claim.First, claim.Last)
			for n := claim.First; n <= claim.Last; n++ {
				v.owners[n] = uint16(i + 1)
			}
		}
	}
}

// publish makes a new view of the present state. g.mu must be held.
func (g *Groups) publish() {
	local := g.own.describe(g.ownRecord())
	local.IsLocal = true
	if g.directory.Installation == "" {
		local.Slots = slot.Range(0, slot.Count-1)
	} else {
		v := &View{Installation: g.directory.Installation, Self: local, Groups: []*Group{local}, claims: g.claims}
		for _, r := range g.directory.Groups {
			if p := g.peers[r.ID]; p != nil {
				v.Groups = append(v.Groups, p.describe(r))
			}
		}
		v.assignSlots()
		g.view.Store(v)
	}
	g.local.Store(local)
	g.signalChange()
}

// signalChange wakes all who wait on Changed. g.mu must be held.
func (g *Groups) signalChange() {
	next := make(chan struct{})
	close(*g.changed.Swap(&next))
}
