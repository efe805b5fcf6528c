package e2e

import (
	"crypto/tls"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/testcert"
)

func (n *node) clusterCommand(args ...string) (output string, succeeded bool) {
	return rankd(n.t, slices.Concat([]string{"cluster"}, args, []string{"--addr", n.address()})...)
}

func (n *node) retryClusterCommand(args ...string) {
	n.t.Helper()
	eventually(n.t, strings.Join(args, " ")+" works", func() bool {
		output, succeeded := n.clusterCommand(args...)
		return succeeded || strings.Contains(output, "there is no node")
	})
}

func TestSingleNodeGrowsIntoAClusterAndShrinks(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	first := c.plan()
	alone := start(t, first.dir)
	alone.connect().fill("board", 50_000)
	alone.connect().expect("SAVE", "+OK")
	alone.terminate()
	first.start()
	second, third, replica := c.join(), c.join(), c.join("--replica")
	c.awaitRoles(3, 1)
	expectEqualData(c.nodes)

	replica.retryClusterCommand("transfer", "n1")
	status, _ := third.clusterCommand("status")
	expectContains(t, strings.Join(strings.Fields(status), " "), "n1 leader up", "n2 voter up", "n4 replica up", replica.address())
	if output, succeeded := first.clusterCommand("transfer", "n4"); succeeded || output != "rankd: n4 has no vote\n" {
		t.Errorf("a transfer to a replica gave %q", output)
	}

	second.retryClusterCommand("remove", "n1")
	first.awaitLog("it was removed from the cluster")
	first.terminate()
	first.spawn()
	first.awaitLog("it was removed from the cluster")
	expectContains(t, first.ask("ZADD board 1 intruder"), "-LOADING")
	first.terminate()
	launch(t, binary, first.dir).expectRefusal("belongs to a cluster")
	first.wipe()
	first.spawn()
	first.wait()
	first.expectRefusal("give --join")
	c.awaitRoles(2, 1)
	second.expectEventually("ZCARD board", ":50000")
}

func TestWipedNodesNeitherVoteNorStartAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.nodes[0].expectEventually("SET score 1", "+OK")
	expectEqualData(c.nodes)
	survivor, wiped := c.nodes[2], c.nodes[:2]
	for _, n := range c.nodes {
		n.kill()
	}
	for _, n := range wiped {
		n.wipe()
		n.spawn()
	}
	wiped[0].awaitLog("does not answer")
	survivor.spawn()
	for _, n := range wiped {
		n.awaitLog("n3 knows no leader")
		expectContains(t, n.ask("SET score 2"), "-LOADING")
	}
	if _, succeeded := survivor.clusterCommand("status"); succeeded {
		t.Error("status succeeded without a leader")
	}

	survivor.terminate()
	if output, succeeded := rankd(t, "cluster", "recover", "--dir", survivor.dir); succeeded || !strings.Contains(output, "are lost") {
		t.Fatalf("recover without --yes gave:\n%s", output)
	}
	if output, succeeded := rankd(t, "cluster", "recover", "--dir", survivor.dir, "--yes"); !succeeded {
		t.Fatal(output)
	}
	survivor.start()
	for _, n := range wiped {
		n.expectReady()
		n.expectEventually("GET score", "1")
	}
	c.awaitRoles(3, 0)
}

func TestNodeOfAnotherClusterIsKeptOut(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leader, followers := c.roles()
	leader.expectEventually("SET owner us", "+OK")
	victim := followers[0]
	victim.kill()
	victim.wipe()
	other := start(t, victim.dir)
	other.connect().expect("SET owner them", "+OK")
	other.terminate()
	victim.spawn()
	victim.wait()
	victim.expectRefusal("another cluster")

	strangers := startCluster(t, 2)
	strangers.nodes[0].expectEventually("SET owner them", "+OK")
	strangers.finish()
	strangers.nodes[0].kill()
	strangers.nodes[1].kill()
	victim.dir = strangers.nodes[0].dir
	victim.spawn()
	victim.awaitLog("waiting for a leader")
	expectContains(t, victim.ask("GET owner"), "-LOADING")
	leader.expectEventually("GET owner", "us")
}

func TestMembersChangeOnlyOnTheMajoritySide(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	old, others := c.roles()
	c.awaitRoles(3, 0)
	c.isolate(old)
	if output, succeeded := old.clusterCommand("remove", others[0].name); succeeded {
		t.Fatalf("a minority removed a node: %s", output)
	}
	newcomer := c.plan("--join", others[0].proxyAddress)
	c.isolate(old)
	newcomer.start()
	newcomer.expectEventually("SET score 1", "+OK")
	c.heal()
	c.awaitRoles(4, 0)
	expectEqualData(c.nodes)
}

func TestDivergentFollowerCatchesUp(t *testing.T) {
	t.Parallel()
	for _, bySnapshot := range []bool{false, true} {
		c := startCluster(t, 3)
		old, others := c.roles()
		writer := old.connect()
		c.isolate(old)
		if r := writer.do("SET divergent 1"); r.kind != '-' {
			t.Fatalf("a leader without a majority answered %s", r)
		}
		// Killing the old leader keeps its delayed messages from arriving once the network heals.
		old.kill()
		leaderOf(others).expectEventually("SET score 1", "+OK")
		if bySnapshot {
			truncateLogs(others)
		}
		c.heal()
		old.start()
		old.expectEventually("MGET divergent score", "[nil 1]")
		expectEqualData(c.nodes)
		if n := strings.Count(old.output(), "loading a snapshot"); n != oneIf(bySnapshot) {
			t.Errorf("it loaded %d snapshots", n)
		}
	}
}

func TestCrashDuringAnInstallAndADamagedDisk(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	victim := followers[0]
	victim.kill()
	leader.connect().fill("board", 100_000)
	truncateLogs(c.except(victim))
	c.stallAfter(victim.name, 500_000)
	victim.spawn()
	eventually(t, "a snapshot is arriving", func() bool {
		paths, _ := filepath.Glob(filepath.Join(victim.dir, "snapshots", "*.unfinished"))
		return len(paths) > 0
	})
	victim.kill()
	c.heal()
	victim.start()
	victim.expectEventually("ZCARD board", ":100000")

	victim.terminate()
	paths, _ := filepath.Glob(filepath.Join(victim.dir, "snapshots", "*.snapshot"))
	content, err := os.ReadFile(paths[0])
	must(t, err)
	content[len(content)/2] ^= 1
	must(t, os.WriteFile(paths[0], content, 0o600))
	victim.spawn()
	victim.wait()
	victim.expectRefusal("damaged")
	victim.wipe()
	victim.start()
	c.awaitRoles(3, 0)
	expectEqualData(c.nodes)
}

func TestOnlyHoldersOfTheCredentialsReachTheNodes(t *testing.T) {
	t.Parallel()
	ours, theirs, c := testcert.New(t), testcert.New(t), newCluster(t)
	plan := func(own testcert.Credentials, flags ...string) *node {
		n := c.plan(append(flags, "--raft-cert-file", own.CertFile, "--raft-key-file", own.KeyFile, "--raft-ca-cert-file", ours.CertFile)...)
		n.proxyAddress = strings.Replace(n.raftAddress, "127.0.0.1", "localhost", 1) // The proxy cannot read TLS.
		n.flags[slices.Index(n.flags, "--raft-advertise")+1] = n.proxyAddress
		return n
	}
	first := plan(ours)
	first.flags = append(first.flags, "--peers", "n1="+first.proxyAddress)
	first.start()
	second, stranger := plan(ours, "--join", first.proxyAddress), plan(theirs, "--join", first.proxyAddress)
	second.start()
	second.expectEventually("SET score 1", "+OK")
	stranger.spawn()
	stranger.awaitLog("does not answer")
	stranger.kill()
	stranger.setFlag("--raft-cert-file", "")
	stranger.setFlag("--raft-key-file", "")
	stranger.setFlag("--raft-ca-cert-file", "")
	stranger.spawn()
	stranger.awaitLog("this one needs --raft-cert-file")
	stranger.kill()
	c.awaitRoles(2, 0)
	first.expectEventually("GET score", "1")
	second.expectEventually("GET score", "1")

	for _, certificates := range [][]tls.Certificate{nil, theirs.Client.Certificates} {
		socket, err := tls.Dial("tcp", first.raftAddress, &tls.Config{RootCAs: ours.Client.RootCAs, Certificates: certificates})
		must(t, err)
		_, _ = io.WriteString(newConnection(t, socket), "POST /status HTTP/1.0\r\nHost: rankd.invalid\r\n\r\n")
		if answer, _ := io.ReadAll(socket); len(answer) > 0 {
			t.Errorf("a stranger got %q", answer)
		}
	}
}
