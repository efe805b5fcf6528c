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

// node is one member's command line, and the process that runs it now.
type node struct {
	*process
	name, dir, clientPort string
	raftAddress, front    string
	flags                 []string
	program               string // empty for the one under test
	cluster               *cluster
}

func (n *node) spawn() {
	n.process = spawn(n.t, cmp.Or(n.program, binary), n.clientPort, n.dir, n.flags...)
	// Cleanups run last to first, so this one comes while every node is still there.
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

// insist repeats a command until it gets a reply, as a busy machine can cause an election.
func (n *node) insist(line, want string) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("%s answers %s with %s", n.name, line, want), func() bool { return n.ask(line) == want })
}

func (n *node) status() (status raftfsm.ClusterStatus) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(n.ask("RAFT STATUS")), &status))
	return status
}

// digest hashes all that the node itself holds in database 0, with the number of entries behind it.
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
	nodes    []*node
	finished bool
}

// steady keeps a slow machine from causing an election in a test that expects none.
var steady = []string{"--election-timeout", "1500"}

func newCluster(t testing.TB) *cluster {
	c := &cluster{network: newNetwork(t)}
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
	var peers []string
	for range size {
		n := c.plan(flags...)
		peers = append(peers, n.name+"="+n.front)
	}
	for _, n := range c.nodes {
		n.flags = append(n.flags, "--peers", strings.Join(peers, ","))
	}
	return c
}

func startAll(nodes []*node) {
	for _, n := range nodes {
		n.spawn()
	}
	for _, n := range nodes {
		n.expectReady()
	}
}

// plan adds a node, which has yet to be started.
func (c *cluster) plan(flags ...string) *node {
	n := &node{process: &process{t: c.t}, name: fmt.Sprint("n", len(c.nodes)+1), dir: c.t.TempDir(), cluster: c}
	n.clientPort, n.raftAddress = freePort(c.t), "127.0.0.1:"+freePort(c.t)
	n.front = c.front(n.name, n.raftAddress)
	n.flags = append([]string{"--node-id", n.name, "--raft-addr", n.raftAddress, "--raft-advertise", n.front}, flags...)
	c.nodes = append(c.nodes, n)
	return n
}

func (c *cluster) join(flags ...string) *node {
	n := c.plan(append([]string{"--join", c.nodes[0].front}, flags...)...)
	n.start()
	return n
}

// leaderOf waits for one of some nodes to lead, with a majority behind it.
func leaderOf(nodes []*node) (leader *node) {
	nodes[0].t.Helper()
	eventually(nodes[0].t, "there is a leader", func() bool {
		i := slices.IndexFunc(nodes, func(n *node) bool {
			return n.running() && strings.HasPrefix(n.ask("ROLE"), "[master") && n.ask("EXISTS nothing") == ":0" && strings.HasPrefix(n.ask("ROLE"), "[master")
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

// isolate cuts some nodes off from the rest, both ways.
func (c *cluster) isolate(side ...*node) {
	for _, a := range side {
		for _, b := range c.except(side...) {
			c.cut(a.name, b.name)
			c.cut(b.name, a.name)
		}
	}
}

// awaitRoles waits for the leader to list these members, and all of them as up.
func (c *cluster) awaitRoles(voters, replicas int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(voters, " voters and ", replicas, " replicas are up"), func() bool {
		status, up := leaderOf(c.nodes).status(), map[string]int{}
		for _, m := range status.Members {
			up[status.RoleOf(m)] += count(m.IsUp() && m.MatchIndex > 0)
		}
		return up["leader"]+up["voter"] == voters && up["replica"] == replicas && len(status.Members) == voters+replicas
	})
}

// finish ends every test of a cluster.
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
	if len(serving) == 0 {
		c.t.Fatal("no node is left to verify")
	}
	var output string
	defer func() {
		if c.t.Failed() {
			c.t.Log(output)
		}
	}()
	eventually(c.t, "the cluster is verified", func() bool {
		printed, _ := exec.Command(binary, "cluster", "verify", "--addr", serving[0].address()).CombinedOutput()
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

// truncateLogs leaves a node that is away nothing but a snapshot to catch up from.
func truncateLogs(others []*node) {
	leader := leaderOf(others)
	for i := range 140 {
		leader.insist(fmt.Sprint("SET filler ", i), "+OK")
	}
	// A new leader knows nothing of the absent node, and so keeps nothing for it.
	for term := leader.status().Term; leaderOf(others).status().Term == term; {
		leader.ask("RAFT TRANSFER")
	}
	for _, n := range others {
		n.insist("SAVE", "+OK")
	}
}
