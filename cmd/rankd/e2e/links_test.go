package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"rankd/raftfsm"
)

// viewOf returns the status that this node, the leader, reports for another node.
func (n *node) viewOf(other *node) raftfsm.MemberStatus {
	for _, m := range n.status().Members {
		if m.Name == other.name {
			return m
		}
	}
	return raftfsm.MemberStatus{}
}

func (n *node) expectToLeadIn(term uint64) {
	n.t.Helper()
	if status := n.status(); !status.IsLeader() || status.Term != term {
		n.t.Fatalf("%s led in term %d, and now %q leads in term %d", n.name, term, status.Leader.Name, status.Term)
	}
}

// writeEntries makes one log entry for each write.
func (c *connection) writeEntries(n int) {
	for i := range n {
		c.expect(fmt.Sprint("SET counter ", i), "+OK")
	}
}

func (c *connection) setLarge(key string, sizeBytes int) {
	c.send(encode("SET", key, strings.Repeat("x", sizeBytes)))
	c.expectNext("+OK")
}

func TestFarVoterCatchesUpInFewRoundTripsAndStandsIn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	near, far, client, term := followers[0], followers[1], leader.connect(), leader.status().Term
	far.kill()
	client.writeEntries(1000)
	c.slowDown(far, 100*time.Millisecond, 0)
	far.spawn()

	// A slow machine can only make the test see fewer steps, so it cannot cause a failure.
	steps, last := map[uint64]bool{}, leader.status().LastIndex
	eventually(t, "the far voter has caught up", func() bool {
		has := leader.viewOf(far).MatchIndex
		steps[has] = true
		return has >= last
	})
	if len(steps) > 4 {
		t.Errorf("1000 entries took %d round trips", len(steps)-1)
	}
	near.kill()
	client.writeEntries(2)
	leader.expectToLeadIn(term)
}

func TestLeaderOutlastsASlowInstallOnItsOnlyFollower(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	late := followers[0]
	late.kill()
	leader.connect().setLarge("large", 4<<20)
	truncateLogs(c.except(late))
	leader = leaderOf(c.except(late))
	term := leader.status().Term
	c.slowDown(late, 0, 1<<20)
	late.spawn()
	eventually(t, "a snapshot is arriving", func() bool {
		paths, _ := filepath.Glob(filepath.Join(late.dir, "snapshots", "*.unfinished"))
		return len(paths) > 0
	})
	c.except(leader, late)[0].kill()
	leader.connect().writeEntries(1)
	leader.expectToLeadIn(term)
	late.expectEventually("STRLEN large", fmt.Sprint(":", 4<<20))
}

func TestBusyFollowerKeepsAnsweringTheLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, append([]string{"--lua-time-limit", "600000"}, slowElections...)...)
	leader, followers := c.roles()
	busy, term := followers[0], leader.status().Term
	cpu := func() float64 {
		seconds, _ := strconv.ParseFloat(busy.connect().info("used_cpu_user"), 64)
		return seconds
	}
	before := cpu()
	busy.connect().send("EVAL_RO \"while true do end\" 0\r\n")
	eventually(t, "the script spins", func() bool {
		time.Sleep(100 * time.Millisecond)
		return cpu() > before+0.5
	})
	followers[1].kill()

	// Each of these entries needs the busy follower's acknowledgement, and its queue has room for only
	// 128.
	leader.connect().writeEntries(300)
	leader.expectToLeadIn(term)
	busy.expectEventually("SCRIPT KILL", "+OK")
	busy.expectEventually("GET counter", "299")
}

func TestLogKeptForAFollowerThatIsDownIsBoundedByBytes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--election-timeout", "3000")
	leader, followers := c.roles()
	c.awaitRoles(3, 0)
	followers[0].kill()
	client := leader.connect()
	for range 48 {
		client.setLarge("large", 2<<20)
	}
	for _, n := range c.except(followers[0]) {
		// This takes a snapshot. SAVE would also purge the entries that are kept for followers.
		eventually(t, n.name+" takes a snapshot", func() bool { return n.ask("SNAPSHOT OPEN")[0] == ':' })
		eventually(t, n.name+" keeps under half of the 96 MiB of log", func() bool {
			tables, _ := filepath.Glob(filepath.Join(n.dir, "wal", "*", "*.sst"))
			var sizeBytes int64
			for _, path := range tables {
				if info, err := os.Stat(path); err == nil {
					sizeBytes += info.Size()
				}
			}
			return len(tables) > 0 && sizeBytes < 48<<20
		})
	}
	followers[0].start()
	expectEqualData(c.nodes)
}

func TestBothEndsSayWhyAJoinerCannotInstall(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	leader := c.nodes[0]
	leader.expectEventually("SET k v", "+OK")
	leader.expectEventually("SAVE", "+OK")
	joiner := c.plan("--join", leader.proxyAddress)
	c.isolate(joiner)
	joiner.spawn()
	snapshots := filepath.Join(joiner.dir, "snapshots")
	joiner.awaitLog("waiting to form or join")
	must(t, os.Remove(snapshots))
	must(t, os.WriteFile(snapshots, nil, 0o600))
	c.heal()

	const cause = "not a directory"
	joiner.awaitLog(cause)
	leader.awaitLog(cause)
	for range 50 { // Neither a heartbeat nor the next attempt may clear the error.
		expectContains(t, leader.viewOf(joiner).LastError, "cannot send a snapshot", cause)
		time.Sleep(10 * time.Millisecond)
	}
	must(t, os.Remove(snapshots))
	joiner.expectReady()
	eventually(t, "the error is cleared", func() bool { return leader.viewOf(joiner).LastError == "" })
	for _, n := range c.nodes {
		if lines := strings.Count(n.output(), cause); lines != 1 {
			t.Errorf("%s gave the cause %d times", n.name, lines)
		}
	}
}

func TestRaftLogsNoWarningInAHealthyCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--election-timeout", "3000")
	c.join("--replica", "--election-timeout", "3000")
	for _, n := range c.nodes[:3] {
		n.retryClusterCommand("transfer", n.name)
		n.expectEventually("SET k v", "+OK")
	}
	leaderOf(c.nodes).terminate()
	for _, n := range c.nodes {
		for line := range strings.Lines(n.output()) {
			// On a slow machine, the other nodes may rightly report that they cannot reach the stopped
			// node.
			if strings.Contains(line, "raft: ") || strings.Contains(line, "cannot send") && !n.running() {
				t.Errorf("%s logged %s", n.name, line)
			}
		}
	}
}
