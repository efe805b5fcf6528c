package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestSortStoreLetsItsKeysCatchUpAndReplays(t *testing.T) {
	const hour = 3_600_000
	c := manyBoards(t)
	c.runAll("RPUSH ids 1 2 3; MSET w1 30 w2 10 w3 20; PEXPIREAT w1 3600001")
	c.advance(hour + 5)
	c.expect("SORT ids BY w* STORE b1999", "3")
	c.expect("LRANGE b1999 0 -1", `["1" "2" "3"]`)
	c.expect("ZCARD b1999:season:1", "2")
	c.expect("SORT b1998 ALPHA STORE empty", "0")
	c.expect("SORT b1997:season:1 BY nosort DESC", `["cheat" "a"]`)
	c.expect("SORT_RO b1996:season:1 BY nosort DESC", `["cheat" "a"]`)
	c.runAll("DEL ids b1999")
	c.expectReplayToAgree()
}

func TestSortReadsNoKeyThatIsOverdueByTheClock(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("RPUSH ids 1; SET name:1 Ada; PEXPIRE name:1 10")
	c.expect("SORT_RO ids GET name:*", `["Ada"]`)
	c.time += 20
	if got := c.run("SORT_RO ids GET name:*"); !got.items[0].null {
		t.Errorf("got %s", got)
	}
}

func TestSortWithoutStoreLogsNothing(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("RPUSH ids 2 1")
	entries := len(c.log)
	c.expect("SORT ids", `["1" "2"]`)
	if len(c.log) != entries {
		t.Errorf("the log has grown by %d entries", len(c.log)-entries)
	}
}

func TestTheTopOfABoardIsJoinedWithoutItsOtherRows(t *testing.T) {
	c := newLevel2Client(t)
	c.fill("board", 1000)
	c.runAll("HSET m999 name Ada; HSET m998 name Bo")
	lookups := func() int64 { return c.engine.hits.Load() + c.engine.misses.Load() }
	before := lookups()
	c.expect("SORT_RO board BY nosort DESC LIMIT 0 2 GET *->name", `["Ada" "Bo"]`)
	if got := lookups() - before; got != 3 {
		t.Errorf("the call looked up %d keys, want 3", got)
	}
}

func TestListWritesThatWouldPassTheMemoryLimitAreRefused(t *testing.T) {
	c := newLevel2Client(t)
	c.call("SET", "big:a", strings.Repeat("x", 1<<20))
	c.runAll("RPUSH few a a; RPUSH many" + strings.Repeat(" a", 100) + "; SORT many ALPHA LIMIT 0 12 GET big:* STORE heavy")
	c.leaveFreeBytes(5 << 20)
	for _, line := range []string{"SORT many ALPHA GET big:* STORE result", "COPY heavy result", "RPOP heavy 12", "LMPOP 2 missing heavy LEFT COUNT 12"} {
		expectPrefix(t, c.run(line), "-OOM")
	}
	// Only the dry run can see what the second call reads.
	got := c.exec(parseLines("RPUSH fresh" + strings.Repeat(" a", 100) + "; SORT fresh ALPHA GET big:* STORE result")...)
	expectPrefix(t, got.items[1], "-OOM")
	c.expect("EXISTS result", "0")
	c.expect("LLEN heavy", "12")
	c.expect("SORT few ALPHA GET big:* STORE result", "2")
}

func TestTheDestinationOfSortIsOneOfItsKeys(t *testing.T) {
	call := newLevel2Client(t).request(parseLine("SORT a GET store STORE b BY w* STORE c")).Calls[0]
	if keys, _ := call.Command.KeysOf(call.Args); fmt.Sprintf("%s", keys) != "[a c]" {
		t.Errorf("the keys are %s", keys)
	}
}

func TestSortRefusesPatternsThatWouldMultiplyItsWork(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.upgrade()
	c.runAll("RPUSH l 1")
	for patterns, isRefused := range map[string]bool{
		strings.Repeat(" GET #", 128): false, strings.Repeat(" GET #", 129): true,
		" BY *" + strings.Repeat("x", 1023): false, " BY *" + strings.Repeat("x", 1024): true, " GET *" + strings.Repeat("x", 1024): true,
	} {
		if got := c.run("SORT_RO l" + patterns).text; strings.Contains(got, "SORT takes at most") != isRefused {
			t.Errorf("%d bytes of patterns gave %q", len(patterns), got)
		}
	}
}
