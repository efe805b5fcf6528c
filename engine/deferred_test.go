package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// manyBoards makes more boards than one entry resets or one ban reaches at once. All reset at hour 1.
func manyBoards(t *testing.T) *client {
	c := newLevel2Client(t)
	c.runAll("LB.TEMPLATE SET b* RESET @hourly")
	var commands []argv
	for i := range 2000 {
		commands = append(commands, argv{"ZADD", fmt.Sprintf("b%04d", i), "1", "a", "2", "cheat"})
	}
	c.pipeline(commands...)
	return c
}

func TestBoardsThatResetTogetherDoSoInStepsAndLookReset(t *testing.T) {
	const hour = 3_600_000
	c := manyBoards(t)
	c.runAll("PEXPIREAT b1995 3600001; WATCH b1996")
	c.advance(hour + 5)
	if keys := c.engine.space.Len(0); keys != 1999+256 {
		t.Errorf("one entry has left %d keys", keys)
	}
	if got := c.exec(argv{"SET", "watched", "x"}); !got.null {
		t.Errorf("the reset of a watched board gave %s", got)
	}
	c.expect("ZCARD b1999", "0")
	c.expect("ZCARD b1998:season:1", "2")
	if got := fmt.Sprint(c.pipeline(parseLines("ZADD b1997 5 late; ZCARD b1994; ZCARD b1997:season:1; ZCARD b1997; SET k v")...)); got != "[1 0 2 1 +OK]" {
		t.Errorf("the pipeline gave %s", got)
	}
	c.runAll("SELECT 1; SET k v; COPY k b1993 DB 0 REPLACE; SELECT 0")
	c.expect("ZCARD b1993:season:1", "2")
	c.expect("DBSIZE", "4000")
	c.expect("EXISTS b1995 b1995:season:1", "1")
	c.expectReplayToAgree()
}

func TestAnErasureSparesRowsThatComeAfterIt(t *testing.T) {
	c := manyBoards(t)
	c.runAll("ZADD plain 1 cheat; SADD set cheat; ZADD other 1 cheat")
	c.pipeline(parseLines("LB.ERASE cheat MATCH [bp]*; ZADD b0001 7 cheat; ZUNIONSTORE b0002 1 set; RENAME other b0003; RENAME b0004 away")...)
	c.engine.Sweep(func(request Request) bool {
		c.runAll("LB.BAN cheat; LB.UNBAN cheat") // This keeps the erasure in the backlog.
		c.apply(c.prepare(&Batch{Requests: []*Request{&request}, Time: c.time}))
		return true
	})
	if _, latest := c.engine.Backlog(); latest == 0 {
		t.Error("the sweep has dropped later changes")
	}
	c.sweep()
	if _, latest := c.engine.Backlog(); latest != 0 {
		t.Error("the sweep has left a backlog")
	}
	var holders []string
	for _, key := range c.run("KEYS *").texts() {
		if score := c.call("ZSCORE", key, "cheat"); score.marker == '$' && !score.null {
			holders = append(holders, key)
		}
	}
	if slices.Sort(holders); fmt.Sprint(holders) != "[b0001 b0002 b0003]" {
		t.Errorf("the member is on %q", holders)
	}
	c.expectReplayToAgree()
}

func TestALargeBoardCatchesUpWithManyBansOnce(t *testing.T) {
	c := newLevel2Client(t)
	c.deferSweeps()
	c.runAll("LB.CREATE b")
	c.fill("b", 1000)
	for i := range 300 {
		c.runAll(fmt.Sprint("LB.BAN m", 990+i))
	}
	entries := len(c.log)
	c.expect("ZCARD b", "990")
	c.expect("ZREVRANK b m989", "0")
	if logged := len(c.log) - entries; logged != 1 {
		t.Errorf("two reads logged %d entries", logged)
	}
}

func TestAScheduledTurnTakesItsPrecomputation(t *testing.T) {
	const hour = 3_600_000
	s := newLongScenario(t, 1)
	s.runAll("LB.ALTER week RESET @hourly")
	if turns := s.engine.NearTurns(hour / 2); len(turns) != 0 {
		t.Errorf("%d turns are near half an hour before", len(turns))
	}
	turns := s.engine.NearTurns(hour - 1000)
	if len(turns) != 1 || turns[0].Time != hour {
		t.Fatalf("the turns are %v", turns)
	}
	p := s.engine.Precompute(turns[0].DB, turns[0].Call)
	s.lock.between = s.submit
	p.Build()
	s.lock.between = nil
	s.submit()
	s.advance(hour)
	if wasTaken := p.Close(); !wasTaken {
		t.Error("the result was not used")
	}
	s.expectEqualToReplay("the turn")
}

func TestInfoListsNoArchiveThatAnErasureEmpties(t *testing.T) {
	c := newLevel2Client(t)
	c.deferSweeps()
	c.runAll("LB.CREATE b; ZADD b 1 gone; LB.ROTATE b; ZADD b 1 stays; LB.ROTATE b; LB.ERASE gone")
	if info := c.run("LB.INFO b"); !strings.Contains(info.String(), `"archives" ["b:season:2"]`) {
		t.Error(info)
	}
}
