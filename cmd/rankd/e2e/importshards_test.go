package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestImportAndExportCoverAllGroups(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	s.spread()
	n := s.groups[0].nodes[0]
	here, board := n.connect(), s.keyIn("g2", "file")

	const large = 50_001 // Such a board is exported from a snapshot.
	var file strings.Builder
	for i := range large {
		fmt.Fprintf(&file, "p%d,%d\n", i, i)
	}
	here.run("LB.CREATE " + board + " TIES FIRST")
	n.tool(file.String()+"p0,1\n", "import", "--key", board, "--keep", "sum")
	if lines := strings.Split(strings.TrimSpace(n.tool("", "export", "--key", board)), "\n"); len(lines) != large+1 || !strings.Contains(lines[1], "p50000") {
		t.Errorf("the export has %d lines, and starts with %q", len(lines), lines[:min(3, len(lines))])
	}
	here.run("DEL " + board)

	source := start(t, t.TempDir())
	there := source.connect()
	everyType(there)
	there.run("LB.CREATE ladder ARCHIVE 3; ZADD ladder 1 a; LB.ROTATE ladder; RENAME ladder league; ZADD league 2 b; LB.ROTATE league")
	there.run("SELECT 1; SET other 1")
	n.expectImportFailure([]string{"--from", source.url()}, "only database 0")
	there.run("FLUSHDB; SELECT 0")
	expectContains(t, n.tool("", "import", "--from", source.url(), "--verify"), fmt.Sprint("Verified ", everyTypeKeys+3))
	expectContains(t, here.do("LB.INFO league").String(), "{league}:season:1", "{league}:season:2")
	here.expect("ZRANGE {league}:season:1 0 -1", "[a]")

	back := start(t, t.TempDir())
	expectContains(t, back.tool("", "import", "--from", n.url(), "--verify"), fmt.Sprint("Verified ", everyTypeKeys+3))
}

func TestImportFollowsRedisIntoAllGroups(t *testing.T) {
	t.Parallel()
	there := startFollowedRedis(t, "yes")
	s := startShards(t, 2, 1)
	s.spread()
	n := s.groups[1].nodes[0]
	here := n.connect()
	there.write(keysOfEachType + "\nSAVE")
	snapshot := filepath.Join(there.do("CONFIG GET dir").items[1].text, "dump.rdb")
	n.expectImportFailure([]string{snapshot}, "only database 0", "nothing was imported")
	there.write("SELECT 3\nFLUSHDB\nSELECT 0\nSAVE")
	n.tool("", "import", snapshot)
	expectSameKeys(there.connection, here, "*", 0)

	var drops atomic.Bool
	address := startReplyDropper(t, n.address(), &drops)
	importer := there.follow(address, "--replace")
	there.awaitApplied(importer)
	there.write("MSET a 1 b 2 c 3\nDEL a b\nSMOVE set other a\nRENAME c {c}d")
	const rounds, counters = 12, 100
	for round := range rounds {
		drops.Store(round%2 == 0)
		there.write(fmt.Sprintf(`EVAL "for i = 1, %d do redis.call('INCR', 'n' .. i) end" 0`, counters))
		switch round {
		case 3, 7:
			// The kill comes when some slots have this round, and the position may not.
			eventually(t, "the round has begun", func() bool { return here.do("GET n1").text == fmt.Sprint(round+1) })
			importer.kill()
			importer = there.follow(address)
		case 5:
			s.move("0-2000", "g2")
		}
	}
	there.awaitApplied(importer)
	importer.terminate()
	expectSameKeys(there.connection, here, "*", 0)
	here.expect("KEYS rankd:import:*", "[rankd:import:position]")
	if syncs := there.info("sync_full"); syncs != "1" {
		t.Errorf("the source has sent %s snapshots, want 1", syncs)
	}

	there.write("RENAME list elsewhere")
	expectStop(there.follow(n.address(), "--resume"), `"list"`, "hash tag")
	there.write("FLUSHALL\nSELECT 1\nSET k v")
	expectStop(there.follow(n.address(), "--exclude", "list", "--exclude", "elsewhere"), "only database 0")
}
