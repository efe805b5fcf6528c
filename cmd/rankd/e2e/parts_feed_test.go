package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestSpreadBoardsReachASinkExactly(t *testing.T) {
	t.Parallel()
	s, dir := startShards(t, 3, 1), t.TempDir()
	s.spread()
	n1, _, n3 := s.firstNodes()
	c, output, rows := n1.connect(), filepath.Join(dir, "events"), " 1 "+strings.Join(memberOfEachPart(6), " 1 ")
	c.run("LB.FEED ON MATCH b?; LB.CREATE b0 PARTS 6 ARCHIVE 2 TIES FIRST; LB.CREATE b1 ARCHIVE 1; LB.CREATE b2 PARTS 3 KEEP SUM WINDOW 2")
	c.run("ZADD b0" + rows + "; LB.ROTATE b0; ZADD b0" + rows + "; ZADD b1" + rows + "; LB.BAN m1")
	sink := spawnProgram(t, "sh", "-c", `exec "$@" >>"$0"`, output, binary, "sink", "jsonl", "--addr", n3.address(), "--cursor-file", filepath.Join(dir, "cursor"))
	expectExactCopy := func() {
		t.Helper()
		expectCopyOf(t, c.readShardedBoards, func() boardCopy {
			lines, _ := os.ReadFile(output) // The file may not exist yet.
			return replayJSON(t, string(lines))
		})
	}
	eventually(t, "the sink has scanned", func() bool { return strings.Contains(sink.output(), "the scan is done") })
	expectExactCopy()

	stop := churnBoards(t, n3, []string{"b0", "b1", "b2"})
	eventually(t, "b1 is spread", func() bool { return c.do("LB.ALTER b1 PARTS 4").kind != '-' })
	s.swapSlots()
	eventually(t, "several seasons have ended", func() bool {
		season, _ := strconv.Atoi(fieldsOf(c.do("LB.INFO b1"))["season"])
		return season > 4
	})
	stop()
	expectExactCopy()

	c.run("LB.CREATE b3 PARTS 3; ZADD b3 1 a 2 b 3 c 4 d; ZADD b1 1 a 2 b 3 c 4 d; DEL b1; LB.CREATE b1; ZADD b1 5 a; PEXPIRE b3 1")
	eventually(t, "b3 has expired", func() bool { return c.do("EXISTS b3").String() == ":0" })
	expectExactCopy()
	if log := sink.output(); strings.Contains(log, "gap") {
		t.Errorf("the sink has met a gap:\n%s", log)
	}
}
