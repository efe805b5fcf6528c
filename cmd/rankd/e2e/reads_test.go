package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestReadsLogNothingAndNeedOnlyAMajority(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--election-timeout", "3000")
	c.join("--replica", "--election-timeout", "3000")
	leader := leaderOf(c.nodes)
	leader.awaitNewestLevel()
	leader.expectEventually("SET k v", "+OK")
	for _, n := range c.nodes {
		n.expectEventually("GET k", "v")
	}
	before := leader.status().LastIndex
	for _, paused := range c.except(leader) {
		must(t, paused.cmd.Process.Signal(syscall.SIGSTOP))
		for _, n := range c.except(paused) {
			for range 10 {
				n.expectEventually("GET k", "v")
			}
		}
		must(t, paused.cmd.Process.Signal(syscall.SIGCONT))
	}
	// The leader logs one entry of its own after it has started, which may come this late.
	if logged := leader.status().LastIndex - before; logged > 1 {
		t.Errorf("the reads logged %d entries", logged)
	}
}

// The old leader's election timeout is so long that it still believes that it leads. It keeps one
// voter of five and a replica on its side, which would be a majority if the replica counted.
func TestDeposedLeaderAndItsFollowersServeNoStaleRead(t *testing.T) {
	t.Parallel()
	patient := []string{"--election-timeout", "60000"}
	c := startCluster(t, 3)
	minority := []*node{c.join(patient...), c.join(patient...), c.join(append(patient, "--replica")...)}
	old := minority[0]
	c.awaitRoles(5, 1)
	eventually(t, "the patient node leads", func() bool {
		old.ask("RAFT TRANSFER " + old.name)
		return leaderOf(c.nodes) == old
	})
	old.expectEventually("SET k first", "+OK")
	for _, n := range minority {
		n.expectEventually("GET k", "first")
	}
	c.isolate(minority...)
	leaderOf(c.except(minority...)).expectEventually("SET k second", "+OK")

	var readers []*connection
	for _, n := range minority {
		reader := n.connect()
		reader.send("GET k\r\n")
		readers = append(readers, reader)
	}
	time.Sleep(200 * time.Millisecond) // A stale reply gets time to come. A slow machine cannot cause a failure.
	c.heal()
	for i, reader := range readers {
		if got := reader.receive().String(); got != "second" && !strings.HasPrefix(got, "-TRYAGAIN") {
			t.Errorf("%s read %q", minority[i].name, got)
		}
	}
}
