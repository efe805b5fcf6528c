package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rankd/engine/slot"
)

func (n *node) clusterArgs(args ...string) []string {
	return append([]string{"cluster", args[0], "--addr", n.address()}, args[1:]...)
}

func TestRebalanceEvensMemoryAndDrainEmptiesAGroup(t *testing.T) {
	t.Parallel()
	s := startShards(t, 3, 1)
	n := s.groups[2].nodes[0]
	c := n.connect()
	const boards, members = 12, 500
	for i := range boards {
		c.fill(fmt.Sprint("board", i), members)
	}
	expectKeys := func(want ...int) {
		t.Helper()
		for i, group := range s.status().Groups {
			if group.Keys != want[i] {
				t.Errorf("%s has %d keys, want %d", group.Name, group.Keys, want[i])
			}
		}
	}

	expectContains(t, n.clusterTool("rebalance", "--dry-run"), "1/2: g1 to g2", "2/2: g1 to g3", "g3 would have")
	expectKeys(boards, 0, 0)
	expectContains(t, n.clusterTool("rebalance"), "2/2: g1 to g3", "g3 has")
	expectKeys(4, 4, 4)
	expectContains(t, n.clusterTool("rebalance"), "No slot needs to move")

	expectContains(t, n.clusterTool("drain", "g1"), "g1 has 0 slots")
	expectKeys(0, 6, 6)
	expectContains(t, n.clusterTool("move", "--slots", "0-16383", "--to", "g1"), "g1 has 16384 slots with 12 keys")
	for i := range boards {
		c.expect(fmt.Sprint("ZCARD board", i), fmt.Sprint(":", members))
	}

	expectFailure(t, `there is no group "g9"`, "", n.clusterArgs("drain", "g9")...)
	expectFailure(t, `there is no group "g9"`, "", n.clusterArgs("move", "--slots", "1", "--to", "g9")...)
	expectFailure(t, "slots go from 0 to 16383", "", n.clusterArgs("move", "--slots", "0-16384", "--to", "g2")...)
}

func TestAnInterruptedMoveIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	source, target := s.groups[0].nodes[0], s.groups[1].nodes[0]
	source.connect().expect("SETRANGE large 4000000 x", ":4000001")
	args := source.clusterArgs("move", "--slots", fmt.Sprint(slot.Of([]byte("large"))), "--to", "g2")

	s.stallAfter(target.name, 1<<20)
	tool := spawnProgram(t, binary, args...)
	eventually(t, "the move has begun", func() bool { return groupIn(source.shardingStatus(), "g1").Moving })
	must(t, tool.cmd.Process.Signal(os.Interrupt))
	if code := tool.wait(); code != 1 || !strings.Contains(tool.output(), "interrupted") {
		t.Fatalf("the interrupted run exits with %d:\n%s", code, tool.output())
	}
	s.heal()
	expectContains(t, runTool(t, "", binary, args...), "g2 has 1 slot with 1 key")
	target.connect().expect("STRLEN large", ":4000001")
}
