package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

// shards is an installation of several groups. All of its nodes are behind the proxies of one network.
type shards struct {
	*network
	groups []*cluster
	flags  []string
}

// startShards starts groups named g1, g2 and so on, with nodes named g1n1, g1n2 and so on. The first group owns all slots.
func startShards(t testing.TB, count, nodesEach int, flags ...string) *shards {
	t.Helper()
	s := &shards{network: newNetwork(t), flags: flags}
	first := s.planGroup(nodesEach)
	startAll(first.nodes)
	first.nodes[0].expectEventually("SHARDING ENABLE", "+OK")
	var others []*node
	for range count - 1 {
		others = append(others, s.planGroup(nodesEach).nodes...)
	}
	startAll(others)
	s.awaitGroups()
	return s
}

// planGroup adds a group to the installation without starting it.
func (s *shards) planGroup(size int, flags ...string) *cluster {
	c := newClusterOn(s.network)
	c.name = fmt.Sprint("g", len(s.groups)+1)
	if len(s.groups) > 0 {
		flags = append([]string{"--group", c.name, "--meet", s.groups[0].nodes[0].proxyAddress}, flags...)
	}
	c.planPeers(size, slices.Concat(s.flags, flags)...)
	s.groups = append(s.groups, c)
	return c
}

// addGroup starts another group, which owns no slots.
func (s *shards) addGroup(size int) *cluster {
	s.t.Helper()
	c := s.planGroup(size)
	startAll(c.nodes)
	s.awaitGroups()
	return c
}

func (s *shards) all() (nodes []*node) {
	for _, c := range s.groups {
		nodes = append(nodes, c.nodes...)
	}
	return nodes
}

func running(nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.cmd == nil || !n.running() })
}

func (n *node) shardingStatus() (status groups.Status) {
	n.t.Helper()
	if reply := n.ask("SHARDING STATUS"); json.Unmarshal([]byte(reply), &status) != nil {
		n.t.Fatalf("%s answers SHARDING STATUS with %s", n.name, reply)
	}
	return status
}

func (s *shards) status() groups.Status {
	s.t.Helper()
	return running(s.all())[0].shardingStatus()
}

func groupIn(status groups.Status, name string) groups.GroupStatus {
	if i := slices.IndexFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Name == name }); i >= 0 {
		return status.Groups[i]
	}
	return groups.GroupStatus{Error: "there is no such group"}
}

// awaitGroups waits until each running node reaches every group that has a running node.
func (s *shards) awaitGroups() {
	s.t.Helper()
	for _, n := range running(s.all()) {
		eventually(s.t, n.name+" reaches all groups", func() bool {
			status := n.shardingStatus()
			return !slices.ContainsFunc(s.groups, func(c *cluster) bool { return len(running(c.nodes)) > 0 && groupIn(status, c.name).Error != "" })
		})
	}
}

// isolate cuts the links between these nodes and all other nodes of all groups, in both directions.
func (s *shards) isolate(side ...*node) {
	(&cluster{network: s.network, nodes: s.all()}).isolate(side...)
}

// move gives slots of one group to another, and waits until every running node has seen the move end.
func (s *shards) move(slots, target string) {
	s.t.Helper()
	var moved slot.Set
	must(s.t, moved.UnmarshalText([]byte(slots)))
	for _, n := range running(s.all()) {
		eventually(s.t, fmt.Sprintf("%s sees %s at %s", n.name, slots, target), func() bool {
			status := n.shardingStatus()
			owner := groupIn(status, target)
			if moved.Without(owner.Slots.Without(owner.Frozen)).Len() == 0 {
				return !slices.ContainsFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Moving })
			}
			if reply := n.ask("SHARDING MOVE " + slots + " " + target); strings.HasPrefix(reply, "-ERR unknown") {
				s.t.Fatal(reply)
			}
			return false
		})
	}
}

// spread gives each group an even range of the slots, all of which the first group must own.
func (s *shards) spread() {
	s.t.Helper()
	for i, c := range s.groups[1:] {
		s.move(fmt.Sprint((i+1)*slot.Count/len(s.groups), "-", (i+2)*slot.Count/len(s.groups)-1), c.name)
	}
}

// keyIn returns a key that starts with prefix, and whose slot the group owns now.
func (s *shards) keyIn(group, prefix string) string {
	s.t.Helper()
	owned := groupIn(s.status(), group).Slots
	for i := range 100 * slot.Count {
		if key := fmt.Sprint(prefix, i); owned.Has(slot.Of([]byte(key))) {
			return key
		}
	}
	s.t.Fatalf("%s owns no key that starts with %s", group, prefix)
	return ""
}
