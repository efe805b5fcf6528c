package groups

import (
	"context"

	"rankd/engine/slot"
	"rankd/raftfsm"
)

// Status describes all groups. It is the JSON of SHARDING STATUS.
type Status struct {
	Installation string        `json:"installation"`
	Self         string        `json:"self"` // the group of the node that was asked
	Home         string        `json:"home"`
	Groups       []GroupStatus `json:"groups"`
	// Unowned has the slots that are in no group's Slots. A slot is there for a moment at the end of its move.
	Unowned slot.Set `json:"unowned"`
}

// GroupStatus is what a group's leader says of the group.
type GroupStatus struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Error says why the group has not answered. Of the other fields only Nodes and Slots are then set, to what was last heard.
	Error  string `json:"error,omitempty"`
	Leader string `json:"leader"`
	Nodes  []Node `json:"nodes"`

	Slots  slot.Set `json:"slots"` // those that are served or frozen
	Frozen slot.Set `json:"frozen"`
	Staged slot.Set `json:"staged"`

	Keys      int `json:"keys"`
	Bytes     int `json:"bytes"` // of the data
	MaxMemory int `json:"maxmemory"`

	// These list the nodes that are up, by whether they let clients in without a password.
	OpenNodes    []string `json:"open_nodes,omitempty"`
	GuardedNodes []string `json:"guarded_nodes,omitempty"`

	Paused bool                  `json:"paused"` // the group has come back from older data, and serves nothing until all others have answered
	Moving bool                  `json:"moving"` // the group takes part in a move
	Raft   raftfsm.ClusterStatus `json:"raft"`
	Moves  []MoveStatus          `json:"moves"`
}

// MoveStatus describes a move.
type MoveStatus struct {
	ID     string   `json:"id"`
	Source string   `json:"source"`
	Target string   `json:"target"`
	Step   string   `json:"step"`
	Slots  slot.Set `json:"slots"`
	// Keys and Bytes count what has been sent. The totals are 0 if they are not known.
	Keys       int    `json:"keys"`
	Bytes      int    `json:"bytes"`
	TotalKeys  int    `json:"total_keys"`
	TotalBytes int    `json:"total_bytes"`
	Failure    string `json:"failure,omitempty"`
}

const statusMethod Method[struct{}, GroupStatus] = "groups.status"

// DescribeMoves sets the source of this group's moves in the status. It must be called before the node recovers.
func (g *Groups) DescribeMoves(describe func() []MoveStatus) { g.describeMoves = describe }

// DescribeMaxMemory is like DescribeMoves, for the setting maxmemory.
func (g *Groups) DescribeMaxMemory(describe func() int) { g.maxMemory = describe }

// Status asks the leaders of all groups. It is zero while sharding is off.
func (g *Groups) Status(ctx context.Context) Status {
	v := g.View()
	if v == nil {
		return Status{}
	}
	s := Status{Installation: v.Installation, Self: v.Self.Name, Groups: make([]GroupStatus, len(v.Groups)), Unowned: slot.Range(0, slot.Count-1)}
	g.forEachGroup(v.Groups, func(i int, group *Group) {
		answer, err := statusMethod.Query(ctx, g, group.Name, struct{}{})
		if err != nil {
			answer = GroupStatus{Name: group.Name, ID: group.ID, Error: err.Error(), Nodes: group.Nodes, Slots: group.Slots}
		}
		s.Groups[i] = answer
	})
	for _, group := range s.Groups {
		s.Unowned = s.Unowned.Without(group.Slots)
		if group.Slots.Has(0) {
			s.Home = group.Name
		}
	}
	return s
}

func (g *Groups) answerStatus(context.Context, Caller, struct{}) (GroupStatus, error) {
	local := g.Local()
	s := GroupStatus{
		Name: local.Name, ID: local.ID, Leader: g.self.Name, Nodes: local.Nodes,
		Keys: g.countKeys(), Bytes: g.engine.SizeBytes(), Raft: g.node.ClusterStatus(),
	}
	if table := g.engine.Slots(); table != nil {
		s.Slots, s.Moving, s.Paused = table.Owned(), table.Move != nil, table.Paused
		s.Frozen = s.Slots.Without(table.Served)
		if table.IsTarget() {
			s.Staged = table.Move.Slots.Without(s.Slots)
		}
	}
	s.OpenNodes, s.GuardedNodes = g.sortByGuard(local.Nodes)
	if g.maxMemory != nil {
		s.MaxMemory = g.maxMemory()
	}
	s.Moves = g.Moves()
	return s, nil
}
