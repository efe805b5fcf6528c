package e2e

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rankd/raftfsm"
)

// node is a cluster member: its command line, and the process that currently runs it.
type node struct {
	*process
	name, dir, clientPort     string
	raftAddress, proxyAddress string
	clusterPort               string // empty outside an installation of groups
	flags                     []string
	program                   string // empty for the binary under test
	cluster                   *cluster
}

func (n *node) spawn() {
	n.process = spawn(n.t, cmp.Or(n.program, binary), n.clientPort, n.dir, n.flags...)
	// Cleanups run in reverse order, so this one runs while every node is still up.
	n.t.Cleanup(n.cluster.finish)
}

func (n *node) start() {
	n.t.Helper()
	n.spawn()
	n.expectReady()
}

func (n *node) expectReady() {
	n.t.Helper()
	n.awaitReady()
	if !n.running() {
		n.t.Fatalf("%s did not start:\n%s", n.name, n.output())
	}
}

func (n *node) wipe() { must(n.t, os.RemoveAll(n.dir)) }

func (n *node) awaitLog(words string) {
	n.t.Helper()
	eventually(n.t, n.name+" logs "+words, func() bool { return strings.Contains(n.output(), words) })
}

// ask sends one command on a connection of its own.
func (n *node) ask(line string) string {
	n.t.Helper()
	c := n.connect()
	defer func() { _ = c.Close() }()
	return c.do(line).String()
}

// expectEventually repeats a command until it gets the wanted reply, because a busy machine can cause an
// election.
func (n *node) expectEventually(line, want string) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("%s answers %s with %s", n.name, line, want), func() bool { return n.ask(line) == want })
}

func (n *node) status() (status raftfsm.ClusterStatus) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(n.ask("RAFT STATUS")), &status))
	return status
}

// digest hashes the node's own copy of database 0. The result starts with the number of applied entries
// before and after the reads.
func (n *node) digest() string {
	c := n.connect()
	defer func() { _ = c.Close() }()
	c.do("READONLY")
	entries, hash := c.info("raft_applied_entries"), sha256.New()
	for _, key := range sorted(c.do("KEYS *"), 1).items {
		k := " " + key.text
		_, _ = fmt.Fprintln(hash, k, c.do("PEXPIRETIME"+k), c.do("GET"+k), c.do("ZRANGE"+k+" 0 -1 WITHSCORES"), c.do("SMEMBERS"+k), sorted(c.do("HGETALL"+k), 2))
	}
	return fmt.Sprintf("%s to %s: %x", entries, c.info("raft_applied_entries"), hash.Sum(nil))
}

type cluster struct {
	*network
	name     string // that of the group, or empty without sharding
	nodes    []*node
	finished bool
}

// slowElections keeps a slow machine from causing an election in a test that expects none.
var slowElections = []string{"--election-timeout", "1500"}

func newCluster(t testing.TB) *cluster { return newClusterOn(newNetwork(t)) }

func newClusterOn(w *network) *cluster {
	c, t := &cluster{network: w}, w.t
	t.Cleanup(func() {
		for _, n := range c.nodes {
			if t.Failed() {
				t.Logf("%s:\n%s", n.name, n.output())
			}
		}
	})
	return c
}

func startCluster(t testing.TB, size int, flags ...string) *cluster {
	t.Helper()
	c := planCluster(t, size, flags...)
	startAll(c.nodes)
	return c
}

func planCluster(t testing.TB, size int, flags ...string) *cluster {
	c := newCluster(t)
	c.planPeers(size, flags...)
	return c
}

func (c *cluster) planPeers(size int, flags ...string) {
	var peers []string
	for range size {
		n := c.plan(flags...)
		peers = append(peers, n.name+"="+n.proxyAddress)
	}
	for _, n := range c.nodes {
		n.flags = append(n.flags, "--peers", strings.Join(peers, ","))
	}
}

func startAll(nodes []*node) {
	for _, n := range nodes {
		n.spawn()
	}
	for _, n := range nodes {
		n.expectReady()
	}
}

// plan adds a node to the cluster without starting it.
func (c *cluster) plan(flags ...string) *node {
	n := &node{process: &process{t: c.t}, name: fmt.Sprint(c.name, "n", len(c.nodes)+1), dir: c.t.TempDir(), cluster: c}
	n.clientPort, n.raftAddress = freePort(c.t), "127.0.0.1:"+freePort(c.t)
	n.proxyAddress = c.startProxy(n.name, n.raftAddress)
	n.flags = append([]string{"--node-id", n.name, "--raft-addr", n.raftAddress, "--raft-advertise", n.proxyAddress}, flags...)
	if c.name != "" {
		n.clusterPort = freePort(c.t)
		n.flags = append(n.flags, "--cluster-port", n.clusterPort)
	}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *cluster) join(flags ...string) *node {
	n := c.plan(append([]string{"--join", c.nodes[0].proxyAddress}, flags...)...)
	n.start()
	return n
}

// hasQuorum makes a read that needs a majority of the node's own group.
func (n *node) hasQuorum() bool {
	n.t.Helper()
	if n.clusterPort == "" {
		return n.ask("EXISTS nothing") == ":0"
	}
	c := (&process{t: n.t, port: n.clusterPort}).connect()
	defer func() { _ = c.Close() }()
	return strings.HasPrefix(c.do("DBSIZE").String(), ":")
}

// leaderOf waits until one of the nodes leads and can reach a majority, and returns that node.
func leaderOf(nodes []*node) (leader *node) {
	nodes[0].t.Helper()
	eventually(nodes[0].t, "there is a leader", func() bool {
		i := slices.IndexFunc(nodes, func(n *node) bool {
			return n.running() && strings.HasPrefix(n.ask("ROLE"), "[master") && n.hasQuorum() && strings.HasPrefix(n.ask("ROLE"), "[master")
		})
		if i >= 0 {
			leader = nodes[i]
		}
		return i >= 0
	})
	return leader
}

// roles returns the leader and the others.
func (c *cluster) roles() (*node, []*node) {
	c.t.Helper()
	leader := leaderOf(c.nodes)
	return leader, c.except(leader)
}

func (c *cluster) except(left ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return slices.Contains(left, n) })
}

// isolate cuts the links between these nodes and the rest, in both directions.
func (c *cluster) isolate(side ...*node) {
	for _, a := range side {
		for _, b := range c.except(side...) {
			c.cut(a.name, b.name)
			c.cut(b.name, a.name)
		}
	}
}

// awaitRoles waits until the leader lists exactly this many voters and replicas, and all of them are up.
func (c *cluster) awaitRoles(voters, replicas int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(voters, " voters and ", replicas, " replicas are up"), func() bool {
		status, up := leaderOf(c.nodes).status(), map[string]int{}
		for _, m := range status.Members {
			up[status.RoleOf(m)] += oneIf(m.IsUp() && m.MatchIndex > 0)
		}
		return up["leader"]+up["voter"] == voters && up["replica"] == replicas && len(status.Members) == voters+replicas
	})
}

// finish runs at the end of every cluster test. It heals the network and verifies that the nodes hold the
// same data.
func (c *cluster) finish() {
	if !c.finished && !c.t.Failed() && !c.t.Skipped() {
		c.finished = true
		c.heal()
		c.verify()
	}
}

// verify runs `rankd cluster verify`, which must compare all the members that serve.
func (c *cluster) verify() {
	c.t.Helper()
	serving := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool {
		return !n.running() || !strings.Contains(n.output(), "ready to accept connections")
	})
	if len(serving) == 0 && c.name != "" {
		return // The test has left this group down, or has removed it.
	} else if len(serving) == 0 {
		c.t.Fatal("no node is left to verify")
	}
	var output string
	defer func() {
		if c.t.Failed() {
			c.t.Log(output)
		}
	}()
	eventually(c.t, "the cluster is verified", func() bool {
		printed, _ := exec.Command(binary, "cluster", "verify", "--addr", serving[0].address(), "--group", c.name).CombinedOutput()
		output = string(printed)
		if strings.Contains(output, "the nodes differ") {
			c.t.Fatal("the nodes differ")
		}
		return !slices.ContainsFunc(serving, func(n *node) bool { return !regexp.MustCompile(`(?m)^` + n.name + ` +\d+ `).MatchString(output) })
	})
}

func expectEqualData(nodes []*node) {
	t := nodes[0].t
	t.Helper()
	eventually(t, "the nodes have applied the same entries", func() bool {
		var digests []string
		for _, n := range nodes {
			if n.ask("EXISTS nothing") != ":0" {
				return false
			}
			digests = append(digests, n.digest())
		}
		entries, _, _ := strings.Cut(digests[0], " ")
		if slices.ContainsFunc(digests, func(d string) bool { return !strings.HasPrefix(d, entries+" to "+entries+":") }) {
			return false
		}
		if len(slices.Compact(digests)) > 1 {
			t.Fatalf("the nodes differ after %s entries", entries)
		}
		return true
	})
}

// truncateLogs truncates the logs of the running nodes, so that an absent node has to catch up from a
// snapshot.
func truncateLogs(others []*node) {
	leader := leaderOf(others)
	for i := range 140 {
		leader.expectEventually(fmt.Sprint("SET filler ", i), "+OK")
	}
	// A new leader does not know the absent node's position, and so keeps no entries for it.
	for term := leader.status().Term; leaderOf(others).status().Term == term; {
		leader.ask("RAFT TRANSFER")
	}
	for _, n := range others {
		n.expectEventually("SAVE", "+OK")
	}
}
