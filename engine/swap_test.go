package engine

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestSwapMovesKeysDeadlinesSeasonsAndBans(t *testing.T) {
	const hour = 3_600_000
	f := newFeedReader(t, "")
	f.runAll("LB.TEMPLATE SET b* RESET @hourly; ZADD b 1 a 2 cheat; LB.BAN cheat; SET due 1 PX 5; SELECT 3; LB.BAN other; SELECT 0")
	f.next("")
	f.expectEvents("SWAPDB 0 0; SWAPDB 0 3", "rescan; rescan  db 3")
	f.expect("DBSIZE", "0")
	f.expect("LB.BANS 0", `["0" ["other"]]`)
	f.expect("LB.TEMPLATE DEL b*", "1")
	f.advance(hour)
	f.runAll("SELECT 3; LB.UNBAN cheat")
	f.expect("EXISTS due", "0")
	f.expect("ZRANGE b:season:1 0 -1", `["a" "cheat"]`)
	f.expectReplayToAgree()
}

func TestADryRunUndoesASwap(t *testing.T) {
	c := newLevel2Client(t)
	c.deferSweeps()
	c.runAll("ZADD z 1 a 2 cheat; LB.BAN cheat; SELECT 1; SET k 1; SELECT 0")
	before := c.digest(100)
	effects := c.dryRun(c.request(asScript(parseLines("SWAPDB 0 1; INCR k; SWAPDB 1 2; FLUSHDB; SWAPDB 0 2; ZADD z 3 b"))))
	if !maps.Equal(c.digest(100), before) {
		t.Error("the dry run has left a trace")
	}
	c.apply(effects)
	c.expect("ZRANGE z 0 -1", `["a" "cheat" "b"]`)
	c.expectReplayToAgree()
}

func TestASnapshotIgnoresLaterSwapsAndKeepsEarlierOnesForWatches(t *testing.T) {
	for swapAt := 1; swapAt < 30; swapAt += 2 {
		c, restored := newLevel2Client(t), newClient(t, tinyLayout())
		c.fill("large", 30)
		c.runAll("SET a 0; SET b 0; SELECT 5; SET a 5; HSET h f 5; SELECT 9; SET a 9; WATCH a; SWAPDB 9 10; SWAPDB 9 10; SELECT 0")
		want := c.digest(100)
		data, err := c.saveWhile(1, func(writes int) error {
			if writes == swapAt {
				c.runAll("SWAPDB 0 5; INCR a; DEL h; SWAPDB 5 9; SELECT 9; ZREM large m29; INCR b; SELECT 5; FLUSHDB")
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		restored.restore(data)
		if !maps.Equal(restored.digest(100), want) {
			t.Fatalf("with a swap at step %d, the snapshot holds\n%s", swapAt, restored.dump())
		}
		restored.watches = c.watches
		if got := restored.exec(argv{"SET", "a", "x"}); !got.null {
			t.Fatalf("the watch of a swapped key gave %s", got)
		}
	}
}

func TestTheBacklogFollowsASwapAtAnyPointOfASweep(t *testing.T) {
	for swapAt := 1; swapAt <= 2; swapAt++ {
		c := newLevel2Client(t)
		for _, db := range []string{"1", "0"} {
			commands := []argv{{"SELECT", db}}
			for i := range 300 {
				commands = append(commands, argv{"ZADD", fmt.Sprint("z", i), "1", "from" + db, "2", "gone"})
			}
			c.pipeline(commands...)
		}
		c.runAll("LB.ERASE gone")
		entries := 0
		c.engine.Sweep(func(request Request) bool {
			entries++
			if entries == swapAt {
				c.runAll("SWAPDB 0 1; LB.ERASE from1 MATCH z1*")
			}
			c.apply(c.prepare(&Batch{Requests: []*Request{&request}, Time: c.time}))
			return true
		})
		c.restore(c.save(100))
		c.sweep()
		if _, latest := c.engine.Backlog(); latest != 0 || entries < swapAt {
			t.Fatalf("a sweep of %d entries has left the backlog %d", entries, latest)
		}
		for i := range 300 {
			name, want := fmt.Sprint("z", i), `[+OK ["from0"] +OK ["from1" "gone"]]`
			if name[1] == '1' {
				want = `[+OK ["from0"] +OK ["gone"]]`
			}
			if got := fmt.Sprint(c.pipeline(parseLines("SELECT 1; ZRANGE " + name + " 0 -1; SELECT 0; ZRANGE " + name + " 0 -1")...)); got != want {
				t.Fatalf("with a swap before entry %d, %s gives %s", swapAt, name, got)
			}
		}
		c.expectReplayToAgree()
	}
}

func TestAPrecomputationFromBeforeASwapIsNotMistakenForTheResult(t *testing.T) {
	for seed, write := range longWrites {
		s := newLongScenario(t, seed)
		for _, key := range s.run("KEYS *").texts() {
			s.call("COPY", key, key, "DB", "2")
		}
		s.runAll("ZADD a 3 later; ZADD tied 3 later; ZADD capped 99 later; SADD s later; LB.MSUBMIT 2 week later 1 cup later 3,3")
		p := s.engine.Precompute(0, s.request(write).Calls[0])
		p.Build()
		s.runAll("SWAPDB 0 2")
		s.call(write...)
		p.Close()
		s.expectEqualToReplay(fmt.Sprintf("%q", write))
	}
}

func TestTheMemoryLimitFollowsKeysThroughASwap(t *testing.T) {
	c := newClientNearItsLimit(t, 10<<20)
	commands := parseLines("SWAPDB 0 1; SELECT 1")
	for i := range 25 {
		commands = append(commands, argv{"COPY", "a", fmt.Sprint("copy", i)})
	}
	if got := c.exec(commands...); !strings.Contains(got.String(), "OOM") {
		t.Errorf("the copies gave %s", got)
	}
}
