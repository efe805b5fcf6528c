package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// rawReply runs a call on a copy of its arguments.
func (c *client) rawReply(call Call) []byte {
	c.t.Helper()
	request := c.request()
	request.Calls = []Call{{Command: call.Command, Args: resp.CloneArgs(call.Args)}}
	c.send(request)
	return request.Out.Buffer
}

func (c *client) splitLine(b *SpreadBoard, line string) (call *Call, pieces []PartCall, refusal string) {
	call = &c.request(parseLine(line)).Calls[0]
	pieces, refusal = new(Splitter).Split(c.engine, b, call, c.time*1000)
	return call, pieces, refusal
}

// runOnParts does what a router does with a call for members.
func (c *client) runOnParts(b *SpreadBoard, line string) string {
	c.t.Helper()
	call, pieces, refusal := c.splitLine(b, line)
	if refusal != "" {
		return "-" + refusal
	}
	var replies [][]byte
	for _, piece := range pieces {
		replies = append(replies, c.rawReply(piece.Call))
	}
	merged := c.request()
	b.MergeReplies(merged, call, pieces, replies)
	return decodeReplies(merged.Out.Buffer)[0].String()
}

// mergedRows lists the rows of some keys in one order, without their ties.
func (c *client) mergedRows(keys ...[]byte) (rows []string) {
	var entries []board.Entry
	for _, name := range keys {
		for entry := range sets.Board(new(c.engine.space.Find(0, name))).All() {
			entries = append(entries, entry.Clone())
		}
	}
	slices.SortFunc(entries, board.Compare)
	for _, entry := range entries {
		rows = append(rows, fmt.Sprintf("%s=%v%q", entry.Member, entry.Score, entry.Detail))
	}
	return rows
}

func drawMemberLine(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	member := func() string { return fmt.Sprint(" m", random.IntN(24)) }
	score := func() string { return " " + pick("1", "1", "2", "2", "3", "0", "-1", "2.5", "1", "2", "3", "inf") }
	repeat := func(item func() string) (items string) {
		for range 1 + random.IntN(6) {
			items += item()
		}
		return items
	}
	switch random.IntN(12) {
	case 0, 1, 2:
		return "ZADD b" + pick("", "", "", " NX", " XX CH", " GT CH", " INCR", " NX XX") + repeat(func() string { return score() + member() }) + pick("", "", "", "", " x y", " 1")
	case 3, 4:
		return "ZINCRBY b" + pick(score(), score(), " nx", " x") + member()
	case 5:
		return "ZREM b" + repeat(member)
	case 6:
		return "ZMSCORE b" + repeat(member)
	case 7:
		return "ZSCORE b" + member()
	case 8:
		return "LB.SETDATA b" + member() + pick(" x", " y")
	case 9:
		return "ZREMRANGEBYSCORE b " + pick("(3 +inf", "-1 0", "x 1")
	}
	return "LB.SUBMIT b" + member() + score() + " NORANK" + pick("", " DATA d", " ID t1", " ID t2", " IFSEASON 2", " NORANK")
}

func TestSpreadCallsForMembersEqualThoseOnAnOrdinaryBoard(t *testing.T) {
	for seed, withRules := range []string{"", "TIES FIRST KEEP SUM", "ORDER ASC TIES LAST KEEP LATEST", "TIES FIRST KEEP SUM WINDOW 3"} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		spread, ordinary := newShardedClient(t), newClient(t, board.DefaultLayout())
		ordinary.upgrade()
		ordinary.runAll("LB.CREATE b " + withRules)
		b := spread.plantBoard("b", withRules)
		for step := range 600 {
			spread.resp3, ordinary.resp3 = step%2 == 0, step%2 == 0
			line := drawMemberLine(random)
			if got, want := spread.runOnParts(b, line), ordinary.run(line).String(); got != want {
				t.Fatalf("%s: %s\n got %s\nwant %s", withRules, line, got, want)
			}
			if got, want := spread.mergedRows(b.Keys...), ordinary.mergedRows(b.Name); !slices.Equal(got, want) {
				t.Fatalf("%s: after %s the rows are\n%v\nwant\n%v", withRules, line, got, want)
			}
		}
		spread.expectReplayAgrees()
	}
}

func TestSpreadTiesStayAboveTheOffsetAndInOrderWhenTheClockGoesBack(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "ORDER ASC TIES FIRST")
	c.time = 5000
	const oldTie = 9_000_000
	c.plantParts(b, rules.Spread{Phase: rules.Serving, TieOffset: rules.TieOffsetAbove(oldTie, c.time)})
	c.runOnParts(b, fmt.Sprintf(`LB.STAGE b MORE 2 y 1 %d "" "" z 1 %d "" "" BOARD 1 0 0 ORDER ASC TIES FIRST`, oldTie, oldTie-1))
	c.runOnParts(b, "ZADD b 1 d 1 c")
	c.time = 1000
	c.runOnParts(b, "ZADD b 1 b 1 a")
	if got := strings.ReplaceAll(strings.Join(c.mergedRows(b.Keys...), ""), `=1""`, ""); got != "zydcba" {
		t.Errorf("the order is %s", got)
	}
}

func TestSpreadZAddOfABannedMemberChangesNoPart(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.upgrade()
	c.runAll("LB.BAN cheat")
	c.enableSharding()
	b := c.plantBoard("b", "")
	for _, line := range []string{"ZADD b 1 a 1 b 1 c 1 d 1 cheat", "ZADD b 1 cheat"} {
		if got := c.runOnParts(b, line); !strings.HasPrefix(got, "-BANNED") || c.mergedRows(b.Keys...) != nil {
			t.Errorf("%s gave %s, and left %v", line, got, c.mergedRows(b.Keys...))
		}
	}
}

func TestSpreadSplitNeedNotWaitForTheBans(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.upgrade()
	c.runAll("LB.BAN cheat")
	c.enableSharding()
	b, splitter := c.plantBoard("b", ""), Splitter{NeverWaits: true}
	call := &c.request(parseLine("ZADD b 1 a 1 cheat")).Calls[0]
	c.engine.mu.Lock()
	_, whileLocked := splitter.Split(c.engine, b, call, 1)
	c.engine.mu.Unlock()
	if _, later := splitter.Split(c.engine, b, call, 1); whileLocked != SplitWouldWait || !strings.HasPrefix(later, "BANNED") {
		t.Errorf("the refusals are %q and then %q", whileLocked, later)
	}
}

func TestSpreadWriteThatSomePartsRefusedCannotBeRetried(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	for _, test := range []struct{ line, replies, want string }{
		{"ZREM b x y", "-TRYAGAIN a,-TRYAGAIN b", "-TRYAGAIN a"},
		{"ZREM b x y", ":1,-TRYAGAIN b", "-" + errPartlyDone + "TRYAGAIN b"},
		{"ZREM b x y", "-TRYAGAIN a,-UNKNOWN b", "-" + errPartlyDone + "TRYAGAIN a"},
		{"ZMSCORE b x y", "*0,-TRYAGAIN b", "-TRYAGAIN b"},
	} {
		var replies [][]byte
		for reply := range strings.SplitSeq(test.replies, ",") {
			replies = append(replies, []byte(reply+"\r\n"))
		}
		request := c.request(parseLine(test.line))
		b.MergeReplies(request, &request.Calls[0], make([]PartCall, 2), replies)
		if got := string(request.Out.Buffer); got != test.want+"\r\n" {
			t.Errorf("%s with %s gave %s", test.line, test.replies, got)
		}
	}
}

func TestSpreadSplitOfOneMemberAllocatesNothing(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	var splitter Splitter
	for _, call := range c.request(parseLines("ZINCRBY b 1 m; ZADD b GT 1 m; ZSCORE b m; LB.SUBMIT b m 1 NORANK")...).Calls {
		if n := testing.AllocsPerRun(10, func() {
			splitter.Reset()
			splitter.Split(c.engine, b, &call, 1)
		}); n > 0 {
			t.Errorf("%s takes %v allocations", call.Command.Name, n)
		}
	}
}

// refusingGuard refuses every call, and says which.
type refusingGuard struct{ noGuard }

func (refusingGuard) CheckCall(_ User, _ Caller, call *Call, _ Place) error {
	return fmt.Errorf("NOPERM %s %s", call.Command.Name, call.Args[1:])
}

func TestSpreadRightsAreCheckedAgainUnderTheBoardsName(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	c.engine.SetGuard(refusingGuard{})
	for line, want := range map[string]string{"ZINCRBY b 1 m": "-NOPERM zincrby [b 1 m]", "ZSCORE b m": "-NOPERM zscore [b m]"} {
		_, pieces, _ := c.splitLine(b, line)
		request := c.request()
		request.Calls = []Call{{Command: pieces[0].Call.Command, Args: resp.CloneArgs(pieces[0].Call.Args)}}
		request.User = User{ID: DefaultUserID, Version: 99}
		if got := c.send(request)[0].String(); got != want {
			t.Errorf("%s gave %s", line, got)
		}
	}
}

func TestSubmitWithNoRankGivesNullRanks(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.expectPrefix("LB.SUBMIT b m 1 NORANK", "-ERR the option 'norank' of 'lb.submit' needs feature level 2")
	c.upgrade()
	c.runAll("LB.CREATE b CAP 1")
	for _, test := range [][2]string{{"m 5 NORANK", "5 1"}, {"m 4 NORANK", "5 0"}, {"n 1 NORANK", "1 0"}, {"n 6 NORANK ID t", "6 1"}, {"n 9 ID t", "6 1"}} {
		score, changed, _ := strings.Cut(test[1], " ")
		c.expect("LB.SUBMIT b "+test[0], fmt.Sprintf(`["score" %q "rank" $-1 "previous-rank" $-1 "changed" %s]`, score, changed))
	}
}
