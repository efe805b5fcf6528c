package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"rankd/engine"
	"rankd/engine/slot"
)

// countParts gives the number of a board's parts in each group.
func (s *shards) countParts(board string) (counts []int) {
	s.t.Helper()
	for _, c := range s.groups {
		var keys []engine.SpreadKey
		must(s.t, json.Unmarshal([]byte(s.groups[0].nodes[0].ask("SHARDING BOARDS "+c.name)), &keys))
		counts = append(counts, len(slices.DeleteFunc(keys, func(key engine.SpreadKey) bool { return string(key.Board) != board || key.Index < 0 })))
	}
	return counts
}

func TestSpreadPartsStayEvenAsGroupsComeAndGo(t *testing.T) {
	t.Parallel()
	s := startShards(t, 3, 1)
	s.spread()
	first, full := s.groups[0].nodes[0], s.keyIn("g1", "full")
	c := first.connect()
	c.run("LB.CREATE empty PARTS 16; LB.CREATE " + full)
	c.fill(full, 3000)
	c.run("LB.ALTER " + full + " PARTS 12")
	s.addGroup(1)
	first.clusterTool("rebalance")
	if got := fmt.Sprint(s.countParts("empty"), s.countParts(full)); got != "[4 4 4 4] [3 3 3 3]" {
		t.Errorf("after a rebalance the groups have these parts: %s", got)
	}
	expectContains(t, first.clusterTool("rebalance"), "No slot needs to move")
	first.clusterTool("drain", "g2")
	empty := s.countParts("empty")
	slices.Sort(empty)
	if got := fmt.Sprint(empty, s.countParts(full)); got != "[0 5 5 6] [4 0 4 4]" {
		t.Errorf("after a drain the groups have these parts: %s", got)
	}
	first.expectEventually("ZCARD "+full, ":3000")
	expectContains(t, first.clusterTool("verify"), "No part is missing or orphaned, among those of 2 spread boards")

	s.move(fmt.Sprint(slot.Of([]byte(full))), "g1")
	s.groups[2].nodes[0].kill()
	first.clusterTool("remove-group", "--force", "--yes", "g3")
	if output, succeeded := rankd(t, first.clusterArgs("verify")...); succeeded || !strings.Contains(output, fmt.Sprintf("%q lacks the parts", full)) {
		t.Errorf("with a group's parts lost, verify says: %s", output)
	}
	expectContains(t, first.tool("", "backup", filepath.Join(t.TempDir(), "backup")), "Warning: in this backup", "LB.ALTER with PARTS 12 repairs it")
}

// churnSpreadBoard spreads, rotates and deletes boards until it is stopped. Each board, and each archive, has all its rows or none.
func churnSpreadBoard(t *testing.T, n *node, rows int) (stop func()) {
	c, add := n.connect(), "ZADD churn"
	for i := range rows {
		add += fmt.Sprint(" ", i, " m", i)
	}
	var isStopped atomic.Bool
	var churning sync.WaitGroup
	churning.Go(func() {
		for !isStopped.Load() {
			for _, line := range []string{"LB.CREATE churn", add, "LB.ALTER churn PARTS 6", "LB.ROTATE churn", "DEL churn", "DEL {churn}:season:1"} {
				if replies, err := c.exchange([]string{line}); err != nil || strings.HasPrefix(replies[0], "-") {
					t.Errorf("%.40s: %v, %v", line, replies, err)
					return
				}
			}
		}
	})
	return func() {
		isStopped.Store(true)
		churning.Wait()
	}
}

func expectWholeBoards(t *testing.T, c *connection, rows int) {
	t.Helper()
	var got string
	eventually(t, "the boards answer", func() bool {
		got = fmt.Sprint(c.do("EXISTS churn"), c.do("ZCARD churn"), c.do("ZCARD {churn}:season:1"))
		return !strings.Contains(got, "-")
	})
	whole := strings.ReplaceAll(got, fmt.Sprint(":", rows), ":all")
	if !slices.Contains([]string{":0 :0 :0", ":1 :0 :0", ":1 :all :0", ":1 :0 :all", ":0 :0 :all"}, whole) {
		t.Errorf("the board's existence, its rows and those of its archive are %s", got)
	}
}

func TestSpreadBoardsComeBackWholeFromBackupsTakenWhileTheyChange(t *testing.T) {
	t.Parallel()
	const rows = 200
	s, archive, dir := startShards(t, 2, 1), t.TempDir(), t.TempDir()
	s.spread()
	first, steady := s.groups[0].nodes[0], s.keyIn("g2", "steady")
	follower := startArchive(t, archive, first.address())
	eventually(t, "both groups have a base", func() bool { return strings.Count(follower.output(), "took a base") >= 2 })
	c := first.connect()
	c.run("LB.CREATE " + steady + " PARTS 4")
	c.fill(steady, 50)
	c.run("LB.BAN 49; LB.ROTATE " + steady)
	c.fill(steady, 30)

	stop, backup := churnSpreadBoard(t, first, rows), filepath.Join(dir, "backup")
	first.tool("", "backup", backup)
	moment := markMoment()
	stop()
	for i, source := range [][]string{{backup}, {"--until", moment, archive}} {
		restore := func(name string, flags ...string) string {
			folder := filepath.Join(dir, fmt.Sprint(name, i))
			eventually(t, "the archive reaches the moment", func() bool {
				output, succeeded := rankd(t, slices.Concat([]string{"restore", "--dir", folder}, flags, source)...)
				if strings.Contains(output, "Warning") || !succeeded && !strings.Contains(output, "the archive ends before") {
					t.Fatal(output)
				}
				return succeeded
			})
			return folder
		}
		all := restore("all")
		restored := startRestored(t, filepath.Join(all, "g1"), filepath.Join(all, "g2")).groups[0].nodes[0]
		restored.expectEventually("ZCARD "+steady, ":30")
		expectContains(t, restored.clusterTool("verify"), "No part is missing")
		expectWholeBoards(t, restored.connect(), rows)

		expectWholeBoards(t, start(t, restore("key", "--key", "churn"), "--frozen").connect(), rows)
		alone := start(t, restore("alone", "--group", "g2", "--alone")).connect()
		alone.expect("ZREVRANK "+steady+" 0", ":29")
		alone.expect("ZCARD {"+steady+"}:season:1", ":49")
		alone.run("LB.UNBAN 49")
		alone.expect("ZCARD {"+steady+"}:season:1", ":50")
	}
}

func TestSpreadRestoreStopsBeforeAChangeThatOneGroupsArchiveLacks(t *testing.T) {
	t.Parallel()
	s, archive, early := startShards(t, 2, 1), t.TempDir(), t.TempDir()
	s.spread()
	first, board := s.groups[0].nodes[0], s.keyIn("g1", "board")
	c := first.connect()
	c.run("LB.CREATE " + board)
	c.fill(board, 100)
	follower := startArchive(t, archive, first.address())
	eventually(t, "both groups have a base", func() bool { return strings.Count(follower.output(), "took a base") >= 2 })
	restore := func(args ...string) (dir, output string, succeeded bool) {
		dir = filepath.Join(t.TempDir(), "new")
		output, succeeded = rankd(t, slices.Concat([]string{"restore", "--dir", dir}, args, []string{archive})...)
		return dir, output, succeeded
	}
	awaitArchive := func() {
		moment := markMoment()
		eventually(t, "the archive is current", func() bool {
			_, _, succeeded := restore("--until", moment)
			return succeeded
		})
	}
	awaitArchive()
	others := filepath.Join(archive, "groups")
	must(t, os.CopyFS(early, os.DirFS(others)))
	c.run("LB.ALTER " + board + " PARTS 4")
	awaitArchive()
	follower.terminate()
	must(t, os.RemoveAll(others))
	must(t, os.CopyFS(others, os.DirFS(early)))

	dir, output, succeeded := restore("--key", board)
	if _, moment, isTooFar := strings.Cut(output, "before that change, such as "); isTooFar { // The machine is slow.
		dir, output, succeeded = restore("--key", board, "--until", strings.TrimSpace(moment))
	} else {
		expectContains(t, output, "had reached only some groups, so the restore goes back")
	}
	if !succeeded {
		t.Fatal(output)
	}
	start(t, dir, "--frozen").connect().expect("ZCARD "+board, ":100")
}
