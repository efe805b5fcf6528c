package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

func slotsOf(key []byte) *slot.Set { return new(slot.Range(slot.Of(key), slot.Of(key))) }

// These two commands do to the tokens of one key's slot what a move does.
var (
	importTokensCommand = control("test.import-tokens", 3, command.Upkeep, func(x *executor, args [][]byte) error {
		x.ctx.Out.OK()
		return leaderboard.ImportTokens(x.ctx.Space, slotsOf(args[1]), args[2])
	})
	dropTokensCommand = control("test.drop-tokens", 2, command.Upkeep, func(x *executor, args [][]byte) error {
		leaderboard.DropTokens(x.ctx.Space, slotsOf(args[1]))
		return nil
	})
)

// tokenWindowCommand takes the seconds as one byte. Under sharding, LB.TOKENS does not reach the engine.
var tokenWindowCommand = control("test.token-window", 2, command.Upkeep, func(x *executor, args [][]byte) error {
	leaderboard.SetTokenLimits(x.ctx.Space, leaderboard.TokenLimits{WindowSeconds: int(args[1][0]), Cap: 1000})
	return nil
})

func (c *client) importTokens(key string, records []byte) string {
	request := Request{Calls: []Call{importTokensCommand.call([]byte(key), records)}, Out: &resp.Writer{LimitBytes: c.limitBytes}}
	c.logOwn(request)
	return decodeReplies(request.Out.Buffer)[0].String()
}

func (c *client) dropTokens(key string) {
	c.logOwn(Request{Calls: []Call{dropTokensCommand.call([]byte(key))}, Out: new(resp.Writer)})
}

// copyTokens calls between after each step.
func (c *client) copyTokens(key string, target *client, stepBytes int, between func()) {
	c.t.Helper()
	var walk leaderboard.TokenWalk
	for done := false; !done; {
		var records []byte
		records, done = walk.Next(c.engine.space, slotsOf([]byte(key)), nil, stepBytes)
		if got := target.importTokens(key, records); got != "+OK" {
			c.t.Fatalf("the import gave %s", got)
		}
		if !done {
			between()
		}
	}
}

// counts reports whether a submission to a plain sorted set took effect. The token goes by the key's name.
func (c *client) counts(key, id string) bool {
	c.call("DEL", key)
	c.call("LB.MSUBMIT", "1", key, "m", "1", "ID", id)
	return c.call("EXISTS", key).text == "1"
}

func (c *client) heldTokens() int { return leaderboard.CountTokens(c.engine.space) }

func TestTokensOfASlotTravelAndAreDroppedAsInAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		groups := [2]*client{newShardedClient(t), newShardedClient(t)}
		owner, deadlines, now := map[string]int{}, map[[2]string]int{}, 1
		groups[0].time, groups[1].time = now, now
		drawKey := func() string { return []string{"a", "b", "c"}[random.IntN(3)] }
		submit := func() {
			key, id := drawKey(), fmt.Sprint(random.IntN(8))
			c := groups[owner[key]]
			window := []int{5, 60}[random.IntN(2)]
			c.logOwn(Request{Calls: []Call{tokenWindowCommand.call([]byte{byte(window)})}, Out: new(resp.Writer)})
			deadline, isKnown := deadlines[[2]string{key, id}]
			isNew := !isKnown || deadline < now
			if got := c.counts(key, id); got != isNew {
				t.Fatalf("the token %s of %s counted: %v", id, key, got)
			}
			if isNew {
				deadlines[[2]string{key, id}] = now + 1000*window
			}
			now += random.IntN(1000)
			groups[0].time, groups[1].time = now, now
		}
		for range 4 {
			for range 4 {
				submit()
			}
			key := drawKey()
			source, target, writes := groups[owner[key]], groups[1-owner[key]], 3
			source.copyTokens(key, target, 1+random.IntN(60), func() {
				if writes > 0 {
					writes--
					source.dropTokens("elsewhere") // This sifts the store under the walk.
					submit()
				}
			})
			source.dropTokens(key)
			owner[key] = 1 - owner[key]
			if random.IntN(3) == 0 {
				target.restore(target.save(64))
			}
		}
		live := 0
		for _, deadline := range deadlines {
			if deadline >= now {
				live++
			}
		}
		for _, c := range groups {
			for c.advance(now); c.engine.HasExpired(now); {
				c.advance(now)
			}
			c.expectReplayAgrees()
		}
		if held := groups[0].heldTokens() + groups[1].heldTokens(); held != live {
			t.Fatalf("the groups hold %d tokens, want %d", held, live)
		}
	})
}

func TestManyTokensAreCopiedAndSiftedInSteps(t *testing.T) {
	const perKey = 3000
	source, target := newShardedClient(t), newShardedClient(t)
	var commands []argv
	for i := range 2 * perKey {
		commands = append(commands, argv{"LB.MSUBMIT", "1", []string{"a", "b"}[i%2], "m", "1", "ID", fmt.Sprint(i)})
	}
	source.pipeline(commands...)
	source.copyTokens("a", target, 1<<20, func() { source.dropTokens("elsewhere") })
	source.copyTokens("a", target, 1<<20, func() {})
	source.dropTokens("a")
	saved, err := source.saveWhile(1<<10, func(int) error {
		source.advance(0)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	restored := newClient(t, board.DefaultLayout())
	restored.restore(saved)
	if !restored.counts("a", "5998") || restored.counts("b", "5999") || target.counts("a", "5998") {
		t.Error("a dropped token still holds, or another does not")
	}
	for source.engine.HasExpired(1) {
		source.advance(1)
	}
	if source.heldTokens() != perKey || target.heldTokens() != perKey {
		t.Errorf("the source holds %d tokens and the target %d, want %d each", source.heldTokens(), target.heldTokens(), perKey)
	}
	source.expectReplayAgrees()
}

func TestATokenNeverMatchesABoardOfAnotherGroupWithTheSameSerial(t *testing.T) {
	source, target := newShardedClient(t), newShardedClient(t)
	source.runAll("LB.CREATE a KEEP SUM; LB.SUBMIT a m 5 ID t")
	target.runAll("LB.CREATE b KEEP SUM")
	source.copyTokens("a", target, 1<<20, func() {})
	target.runAll("LB.SUBMIT b m 7 ID t; LB.SUBMIT b m 7 ID t")
	target.expect("ZSCORE b m", `"7"`)
}

func TestTokensFromBeforeShardingHoldAndGoToEveryTarget(t *testing.T) {
	const create = "LB.CREATE a KEEP SUM"
	source, target := newClient(t, board.DefaultLayout()), newShardedClient(t)
	source.runAll(create + "; LB.SUBMIT a m 1 ID level1; LB.SUBMIT a m 2 ID level1b")
	source.upgrade()
	source.runAll("LB.SUBMIT a m 4 ID level2")
	source.enableSharding()
	target.runAll(create) // The board gets the same serial, as it would by a move.
	source.copyTokens("a", target, 1, func() {})
	for _, id := range []string{"level1", "level1b", "level2"} {
		target.expect("LB.SUBMIT a m 8 ID "+id, source.run("LB.SUBMIT a m 8 ID "+id).String())
	}
	source.expect("ZSCORE a m", `"7"`)
	target.expect("ZCARD a", "0")
}

func TestAFlushKeepsOnlyTheTokensOfSlotsThatAreNotServed(t *testing.T) {
	c := newShardedClient(t)
	c.counts("a", "t")
	c.counts("b", "t")
	c.giveSlot("b", "g2")
	c.changeTable(func(table *handover.Table) {
		table.Move = &handover.Move{MoveID: handover.MoveID{Source: "g2"}, Target: "g1", Slots: *slotsOf([]byte("b")), Phase: handover.Staging}
	})
	c.runAll("FLUSHALL")
	c.thaw()
	c.giveSlot("b", "g1")
	if !c.counts("a", "t") || c.counts("b", "t") {
		t.Error("the flush kept a token of a served slot, or dropped a staged one")
	}
	c.runAll("FLUSHALL")
	if c.heldTokens() != 0 {
		t.Errorf("%d tokens are left", c.heldTokens())
	}
	c.expectReplayAgrees()
}

func TestMalformedTokensAreRefusedWhole(t *testing.T) {
	source, target := newShardedClient(t), newShardedClient(t)
	source.counts("a", "1")
	source.counts("a", "2")
	records, _ := new(leaderboard.TokenWalk).Next(source.engine.space, slotsOf([]byte("a")), nil, 1<<20)
	if target.importTokens("a", records[:len(records)-1]) == "+OK" || target.importTokens("b", records) == "+OK" || target.heldTokens() != 0 {
		t.Errorf("the target took %d tokens", target.heldTokens())
	}
}
