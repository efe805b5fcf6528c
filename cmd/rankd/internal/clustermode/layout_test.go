package clustermode

import (
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

// groupOf makes a group whose first node leads. Each node is given by its cluster address.
func groupOf(addresses ...string) *groups.Group {
	group := &groups.Group{Name: "g2", ID: "id", Slots: slot.Range(0, slot.Count-1)}
	for i, address := range addresses {
		group.Nodes = append(group.Nodes, groups.Node{ID: string(rune('a' + i)), ClusterAddress: address, Up: true})
	}
	group.Leader = group.Nodes[0]
	return group
}

func TestClientsAreSentToANodeThatCanServeThem(t *testing.T) {
	const noPort = "CLUSTERDOWN no running node of the group g2 has a cluster port"
	for name, c := range map[string]struct {
		group  *groups.Group
		change func(*groups.Group)
		want   string
	}{
		"the leader":            {groupOf("a:1", "b:2"), nil, "MOVED 7 a:1"},
		"IPv6":                  {groupOf("[::1]:1"), nil, "MOVED 7 ::1:1"},
		"a leader with no port": {groupOf("", "b:2", "c:3"), func(g *groups.Group) { g.Nodes[1].Up = false }, "MOVED 7 c:3"},
		"an election":           {groupOf("a:1", "b:2"), func(g *groups.Group) { g.Leader, g.Nodes[0].Up = groups.Node{}, false }, "MOVED 7 b:2"},
		"no port":               {groupOf("", ""), nil, noPort},
		"no port that is up":    {groupOf("", "b:2"), func(g *groups.Group) { g.Nodes[1].Up = false }, noPort},
		"a group that is down":  {groupOf("a:1"), func(g *groups.Group) { g.Down = true }, "CLUSTERDOWN the group g2 is down"},
	} {
		if c.change != nil {
			c.change(c.group)
		}
		if got := Redirect(7, c.group); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		info := NewLayout(nil, c.group, c.group.Nodes[0]).Info()
		if strings.Contains(info, "cluster_state:ok") != strings.HasPrefix(c.want, "MOVED") {
			t.Errorf("%s: CLUSTER INFO is %q", name, info)
		}
	}
}

func TestNodesWithoutAClusterPortAreNotListed(t *testing.T) {
	group := groupOf("", "b:2", "c:3")
	group.Nodes[2].Up = false
	b, c := nodeID(group, group.Nodes[1]), nodeID(group, group.Nodes[2])
	want := b + " b:2@0 myself,master - 0 0 0 connected 0-16383\n" + c + " c:3@0 slave,fail " + b + " 0 0 0 disconnected\n"
	if got := NewLayout(nil, group, group.Nodes[1]).Nodes(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
