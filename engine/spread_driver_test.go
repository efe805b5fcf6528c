package engine

import (
	"fmt"
	"strings"
	"testing"

	"rankd/engine/internal/command"
	"rankd/engine/internal/value/sets"
)

const everyMinute = `RESET "* * * * *"`

// The driver crashes after each number of calls in turn, and old steps keep arriving, among them the one that it was sending.
func TestSpreadChangesSurviveACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	const aMinutePasses = ""
	for _, scenario := range []struct{ name, rules, before, change string }{
		{"create", "", "", "LB.CREATE {b}new TIES FIRST PARTS 3"},
		{"convert", "TIES FIRST", "", "LB.ALTER {b}plain PARTS 3"},
		{"rotate", "TIES FIRST", "", "LB.ROTATE {b}"},
		{"rotate and prune", "ARCHIVE 1", "LB.ROTATE {b}", "LB.ROTATE {b}"},
		{"reset a window", "KEEP SUM WINDOW 2 ARCHIVE 1 " + everyMinute, "LB.ROTATE {b}", aMinutePasses},
		{"reorder and seal", "TIES LAST", "LB.ROTATE {b}", "LB.ALTER {b} ORDER ASC SEALED"},
		{"expire", "", "", "EXPIRE {b} 100"},
		{"delete", "", "LB.ROTATE {b}", "DEL {b}"},
		{"load", "TIES FIRST", "LB.CREATE {b}source TIES FIRST PARTSOF {b}", "LB.LOAD {b} {b}source"},
		{"restore", "", "LB.CREATE {b}source PARTSOF {b}", "LB.RESTORE {b}source {b}plain REPLACE 0 BOARD 1 0 0"},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			outcomes := map[bool]int{}
			for calls, hasDied := 0, true; hasDied; calls++ {
				c := newDrivenCluster(t, uint64(calls))
				c.both(fmt.Sprintf("LB.CREATE {b} %s PARTS 3; LB.CREATE {b}plain %[1]s", scenario.rules))
				c.fill("{b}", 6)
				c.fill("{b}plain", 4)
				if scenario.before != "" {
					c.both(scenario.before)
					c.fill("{b}", 6)
				}
				if strings.Contains(scenario.before, "source") {
					c.fill("{b}source", 6)
				}
				c.callsLeft, c.echoChance = calls, 0.2
				reply := "-UNKNOWN"
				if scenario.change == aMinutePasses {
					c.pass(60_000)
					_ = c.finishDue() // The crash fails it.
				} else {
					reply = c.change(scenario.change)
				}
				hasDied = c.hasDied
				c.expectNoMixture()
				c.recover()
				for _, late := range c.random.Perm(len(c.sent)) {
					c.deliver(c.sent[late], false)
				}
				c.expectNoMixture()
				c.recover()

				isDone := c.state() != c.modelState()
				if isDone || reply[0] != '-' {
					if want := c.runOnModel(scenario.change); reply[0] != '-' && reply != want || reply[0] == '-' && !strings.HasPrefix(reply, "-UNKNOWN") {
						t.Fatalf("after %d calls the change is done, and its reply is %s; want %s", calls, reply, want)
					}
				}
				c.expectModel()
				c.fill("{b}", 3)
				c.expectModel()
				outcomes[isDone]++
				if calls%8 == 0 {
					for _, g := range c.groups {
						g.expectReplayAgrees()
					}
				}
			}
			if changesData := scenario.change != aMinutePasses && scenario.name != "convert"; changesData && len(outcomes) != 2 {
				t.Errorf("the crashes did not fall on both sides of the commit: %v", outcomes)
			}
		})
	}
}

func (c *drivenCluster) orderEverywhere(lines string) {
	for line := range strings.SplitSeq(lines, ";") {
		sharedGroup{c.model, "g1"}.order(line)
		c.groups[0].order(line)
	}
	c.groups[1].follow(c.groups[0])
	c.groups[2].follow(c.groups[0])
}

func (c *drivenCluster) sweepEverywhere() {
	c.model.engine.Sweep(c.model.logOwn)
	for _, g := range c.groups {
		g.engine.Sweep(g.logOwn)
	}
}

func TestSpreadBoardsChangeAsOrdinaryOnesDo(t *testing.T) {
	t.Parallel()
	changes := []string{
		"LB.ROTATE {b}", "LB.ROTATE {b} IFSEASON 2", "LB.ALTER {b} ORDER ASC", "LB.ALTER {b} ORDER DESC TIES LAST", "LB.ALTER {b} TIES FIRST",
		"LB.ALTER {b} TIES MEMBER", "LB.ALTER {b} KEEP SUM WINDOW 3", "LB.ALTER {b} WINDOW 2", "LB.ALTER {b} WINDOW NONE", "LB.ALTER {b} ARCHIVE 0",
		"LB.ALTER {b} ARCHIVE 2", "LB.ALTER {b} SEALED", "LB.ALTER {b} UNSEALED", "LB.ALTER {b} " + everyMinute, "LB.ALTER {b} RESET NONE",
		"LB.ALTER {b} FIELDS 1 a ASC", "LB.ALTER {b} FIELDS NONE", "LB.ALTER {b} BOGUS 1", "LB.CREATE {b} ORDER ASC", "EXPIRE {b} 100 NX", "EXPIRE {b} 200 GT",
		"PEXPIRE {b} x", "EXPIREAT {b} 1", "PERSIST {b}", "UNLINK {b}", "DEL {b}:season:1", "EXPIRE {b}:season:2 30", "LB.ROTATE {b}:season:1",
	}
	for seed := range uint64(12) {
		c := newDrivenCluster(t, seed)
		c.echoChance = 0.1
		for range 40 {
			if c.model.run("EXISTS {b}").String() == "0" {
				c.both("LB.CREATE {b} TIES FIRST PARTS 4")
			}
			switch choice := c.random.IntN(10); choice {
			case 0, 1:
				c.fill("{b}", 8)
			case 2:
				c.pass([]int{1, 45_000, 130_000}[c.random.IntN(3)])
			case 3:
				c.both("LB.CREATE {b}source TIES FIRST PARTSOF {b}")
				c.fill("{b}source", c.random.IntN(6))
				c.both("LB.LOAD {b} {b}source" + []string{"", " REPLACE"}[c.random.IntN(2)] + "; DEL {b}source")
			case 4: // The parts meet the change while they are behind on a ban and an erasure.
				c.orderEverywhere("LB.BAN m1; LB.ERASE m2")
				c.both(changes[c.random.IntN(9)])
				c.recover()
				c.sweepEverywhere()
				c.expectModel()
				c.orderEverywhere("LB.UNBAN m1")
				c.sweepEverywhere()
			default:
				c.both(changes[c.random.IntN(len(changes))])
			}
			c.recover()
			c.expectModel()
		}
		c.groups[1].expectReplayAgrees()
	}
}

func TestSpreadBoardEndsItsSeasonBeforeItExpires(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} " + everyMinute + " PARTS 3; EXPIRE {b} 50")
	c.fill("{b}", 5)
	c.groups[0].expect("TTL {b}", "50")
	c.pass(51_000)
	c.recover()
	c.expectModel()
	c.groups[0].expect("KEYS *", `["{b}:season:1"]`)
}

func TestSpreadRefusesWhatCannotBe(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3; LB.CREATE {b} PARTS 3; LB.CREATE {b}two PARTS 2; LB.CREATE {b}capped CAP 5")
	c.fill("{b}capped", 2)
	for line, want := range map[string]string{
		"LB.CREATE {b}new PARTS 1":             "-ERR PARTS must be a whole number from 2 to 1024",
		"LB.CREATE {b}new PARTS 1025":          "-ERR PARTS must be a whole number",
		"LB.CREATE {b}new PARTS 2 PARTSOF {b}": "-ERR PARTS contradicts PARTSOF",
		"LB.CREATE {b}new PARTSOF {b}capped":   "-ERR PARTSOF must name a spread board",
		"LB.CREATE {b}new PARTS 2 KEEP x":      "-ERR KEEP must be one of",
		"LB.CREATE {b}new CAP 5 PARTS 2":       "-SPREAD a board in PARTS cannot have a CAP",
		"LB.ALTER {b}new PARTS 2":              "-ERR no such key",
		"LB.ALTER {b}capped PARTS 2":           "-SPREAD a board in PARTS cannot have a CAP",
		"LB.ALTER {b} CAP 5":                   "-SPREAD a board in PARTS cannot have a CAP",
		"LB.ALTER {b} PARTS 4":                 "-SPREAD the board has 3 parts",
		"LB.LOAD {b} {b}two":                   "-SPREAD LB.LOAD needs two boards",
		"LB.LOAD {b} {b}capped":                "-SPREAD LB.LOAD needs two boards",
		"LB.LOAD {b}capped {b}":                "-SPREAD LB.LOAD needs two boards",
		"LB.LOAD {b} {b}":                      "-ERR source and destination",
		"LB.LOAD {b} elsewhere":                "-CROSSSLOT",
	} {
		c.expectChange(line, want)
	}
	c.expectModel()

	plain := newClient(t, tinyLayout())
	plain.upgrade()
	plain.expectPrefix("LB.CREATE b PARTS 2", "-ERR PARTS spreads a board over several groups")
	plain.expectPrefix("LB.TEMPLATE SET b* PARTS 2", "-ERR a template cannot have PARTS")
	plain.expect("DBSIZE", "0")
}

func TestSpreadChangeDoesNothingWhileAGroupIsDown(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3; LB.CREATE {b}source PARTSOF {b}; LB.CREATE {b}plain")
	c.fill("{b}", 8)
	c.fill("{b}source", 8)
	c.fill("{b}plain", 8)
	for _, line := range []string{"LB.ROTATE {b}", "DEL {b}", "LB.LOAD {b} {b}source", "LB.CREATE {b}new PARTS 3", "LB.ALTER {b}plain PARTS 3"} {
		c.down["g3"] = true
		c.expectChange(line, "-CLUSTERDOWN")
		c.expectNoMixture()
		for _, name := range []string{"{b}", "{b}source"} {
			taken := 0
			for i := range 12 {
				if c.write(fmt.Sprint("ZINCRBY ", name, " 1 m", i)) {
					taken++
				}
			}
			if taken == 0 {
				t.Fatalf("after %s the other groups take no write to %s", line, name)
			}
		}
		c.down["g3"] = false
		c.recover()
		c.expectModel()
	}
}

func TestSpreadChangesTakeTheirPrecomputations(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	for _, g := range c.groups {
		g.engine.longCost = 1
	}
	c.both("LB.CREATE {b} TIES FIRST KEEP SUM WINDOW 2 " + everyMinute + " PARTS 2; LB.CREATE {b}all PARTSOF {b}; LB.CREATE {b}source PARTSOF {b}")
	expectTaken := func(what string) {
		t.Helper()
		if len(c.prepared) != 2 || !c.prepared[0].Close() || !c.prepared[1].Close() {
			t.Fatalf("%s made %d precomputations, and did not take one for each part", what, len(c.prepared))
		}
		c.prepared = nil
		c.expectModel()
	}
	for _, name := range []string{"{b}", "{b}all", "{b}source"} {
		c.fill(name, 60)
	}
	for _, line := range []string{"LB.ALTER {b} TIES LAST", "LB.ROTATE {b}", "LB.LOAD {b}all {b}source"} {
		c.both(line)
		expectTaken(line)
	}
	c.pass(45_000)
	for _, g := range c.groups {
		for _, turn := range g.engine.NearTurns(c.model.time) {
			if err := c.Prepare([]Call{turn.Call}); err != nil || turn.Call.Command.Name != command.RotateName {
				t.Fatal(turn, err)
			}
		}
	}
	c.pass(10_000)
	c.recover()
	expectTaken("a scheduled turn")
}

func TestSpreadBoardFollowsARewindOfTheClock(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.pass(3_600_000)
	c.both("LB.CREATE {b} " + everyMinute + " PARTS 3")
	c.fill("{b}", 5)
	for _, g := range append([]*client{c.model}, c.groups[0].client, c.groups[1].client, c.groups[2].client) {
		g.time = drivenStart
		g.runAll("CLOCK REWIND")
	}
	c.recover()
	c.expectModel()
	c.pass(60_000)
	c.recover()
	c.expectModel()
	c.groups[0].expect("EXISTS {b}:season:1", "1")
}

func TestSpreadLoadKeepsARowThatIsUnbannedMeanwhile(t *testing.T) {
	t.Parallel()
	for calls, hasDied := 0, true; hasDied; calls++ {
		c := newDrivenCluster(t, 1)
		c.both("LB.CREATE {b} PARTS 3; LB.CREATE {b}source PARTSOF {b}")
		c.write("ZADD {b} 1 cheat")
		c.fill("{b}source", 5)
		c.orderEverywhere("LB.BAN cheat")
		c.callsLeft = calls
		c.change("LB.LOAD {b} {b}source")
		hasDied = c.hasDied
		c.orderEverywhere("LB.UNBAN cheat")
		c.recover()
		if !strings.Contains(c.state(), "{b}source") {
			c.runOnModel("LB.LOAD {b} {b}source")
		}
		c.expectModel()
	}
}

func TestSpreadBoardCannotHaveALongName(t *testing.T) {
	t.Parallel()
	const refusal = "-SPREAD the name of a spread board can have at most 4096 bytes"
	c, longest := newDrivenCluster(t, 1), "{b}"+strings.Repeat("x", 4093)
	c.both("LB.CREATE " + longest + " PARTS 2; LB.CREATE " + longest + "plain")
	c.expectChange("LB.CREATE "+longest+"x PARTS 2", refusal)
	c.expectChange("LB.ALTER "+longest+"plain PARTS 2", refusal)
	c.expectChange("LB.RESTORE "+longest+" "+longest+"x NX 0 BOARD 1 0 0", refusal)
	c.expectModel()
}

func TestSpreadArchiveDoesNotKeepAnOrdinaryBoardFromPruning(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3")
	c.fill("{b}", 5)
	c.both("LB.ROTATE {b}; DEL {b}")
	g := c.groups[0]
	g.runAll("LB.STAGE {b}staging NEW 0 BOARD 2 0 0 ARCHIVE 1; LB.RESTORE {b}staging {b} NX 1 {b}:season:1 BOARD 2 0 0 ARCHIVE 1")
	g.runAll("ZADD {b} 1 m; LB.ROTATE {b}; ZADD {b} 1 m; LB.ROTATE {b}")
	g.expect("EXISTS {b}:season:2", "0")
	g.expect("EXISTS {b}:season:1 {b}:season:3", "2")
}

func TestSpreadBoardRefusesPaddedRules(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3; LB.ALTER {b} MIN 1." + strings.Repeat("0", 100))
	c.expectChange("LB.ALTER {b} MIN 2."+strings.Repeat("0", 5000), "-SPREAD the rules are too long")
	c.expectModel()
}

func TestSpreadLoadIsRefusedOnceTiesWouldOverflow(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} TIES FIRST PARTS 3; LB.CREATE {b}source TIES FIRST PARTSOF {b}")
	c.fill("{b}", 5)
	c.fill("{b}source", 5)
	head := c.groups[0].engine.space.Find(0, []byte("{b}"))
	spread := *sets.Config(&head).Spread
	spread.TieOffset = 1<<61 - 1
	sets.SetSpread(&head, &spread)
	c.expectChange("LB.LOAD {b} {b}source", "-SPREAD the board has no room left")
	c.groups[0].expect("EXISTS {b}source", "1")
}

func TestSpreadBoardsAreSearchedInSteps(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	for i := range 400 {
		c.expectChange(fmt.Sprint("LB.CREATE {b}", i, " PARTS 4"), "+OK")
	}
	e, steps, keys := c.groups[0].engine, 0, 0
	e.stepLock = &interleavingLock{e.stepLock, func() { steps++ }}
	for range e.walkSpreadKeys {
		keys++
	}
	if want := len(e.SpreadKeys()); keys != want || steps < 2 {
		t.Errorf("the walk met %d of %d keys in %d steps", keys, want, steps)
	}
}

func TestSpreadArchiveWaitsForAResetThatIsDue(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} " + everyMinute + " PARTS 3")
	c.fill("{b}", 5)
	g := c.groups[0]
	g.expectVerdicts(map[string]string{"ZCARD {b}:season:1": "0"})
	c.pass(60_000)
	g.runAll("SET {b}time 1")
	g.expectVerdicts(map[string]string{
		"ZCARD {b}:season:1; EXISTS {b}:season:1; ZADD {b}:season:1 1 m": "waits waits waits",
		"MULTI; ZCARD {b}:season:1":                                      "-SPREAD",
		"ZCARD {b}:season:0; ZCARD {b}other:season:1":                    "0 0",
	})
	c.recover()
	g.expectVerdicts(map[string]string{"ZCARD {b}:season:1; ZCARD {b}:season:2": "spread 0"})
}

func TestSpreadingAdoptsAPlainSortedSetButNoArchive(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.groups[0].runAll("ZADD {b} 1 a 2 b")
	c.model.runAll("ZADD {b} 1 a 2 b; LB.CREATE {b} KEEP SUM")
	c.expectChange("LB.ALTER {b} KEEP SUM PARTS 3", "+OK")
	c.expectModel()
	c.groups[0].runAll("LB.CREATE {b}old; ZADD {b}old 1 a; LB.ROTATE {b}old; SET {b}text 1")
	c.expectChange("LB.ALTER {b}old:season:1 PARTS 3", "-ERR the sorted set has no rules")
	c.expectChange("LB.ALTER {b}text PARTS 3", "-WRONGTYPE")
	c.expectChange("LB.ALTER {b}missing PARTS 3", "-ERR")
}
