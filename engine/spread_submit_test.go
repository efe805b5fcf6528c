package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/resp"
)

// startSubmits has the parts do some submissions.
func (c *client) startSubmits(b *SpreadBoard, lines ...string) *SubmitRun {
	run := b.NewSubmitRun(c.resp3)
	for _, line := range lines {
		_, pieces, _ := c.splitLine(b, line)
		run.Add(pieces[0], c.rawReply(pieces[0].Call))
	}
	return run
}

// finishSubmits counts the other parts, stores the ranks and returns the replies.
func (c *client) finishSubmits(b *SpreadBoard, run *SubmitRun) (replies []string) {
	c.t.Helper()
	batch := NewSpreadBatch(b)
	run.AddTo(batch)
	for parts := batch.Round(); len(parts) > 0; parts = batch.Round() {
		if err := batch.Take(parts, c.rawReply(batch.Call(parts))); err != nil {
			c.t.Fatalf("counting: %v", err)
		}
	}
	run.Finish(batch)
	for i, store := range run.TokenCalls() {
		run.TakeTokenReply(i, c.rawReply(store.Call))
	}
	for i := range run.submits {
		replies = append(replies, decodeReplies(run.Reply(i))[0].String())
	}
	return replies
}

func TestSpreadPipelinedSubmitsGetTheRanksOfAnOrdinaryBoard(t *testing.T) {
	for seed, withRules := range []string{"", "TIES FIRST KEEP SUM", "ORDER ASC TIES LAST KEEP LATEST", "FIELDS 2 a DESC b ASC TIES FIRST KEEP LATEST"} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		spread, ordinary := newShardedClient(t), newClient(t, board.DefaultLayout())
		ordinary.upgrade()
		ordinary.runAll("LB.CREATE b " + withRules)
		b := spread.plantBoard("b", withRules)
		for step := range 100 {
			spread.resp3, ordinary.resp3 = step%2 == 0, step%2 == 0
			var lines []string
			for range 1 + random.IntN(12) {
				line := fmt.Sprintf("LB.SUBMIT b m%d %d", random.IntN(5+step/2), random.IntN(5)-1)
				if strings.Contains(withRules, "FIELDS") {
					line += fmt.Sprint(",", random.IntN(2))
				}
				lines = append(lines, line+[]string{"", "", " ID t", " DATA d", " ID u", " IFSEASON 5"}[random.IntN(6)])
			}
			for i, got := range spread.finishSubmits(b, spread.startSubmits(b, lines...)) {
				if want := ordinary.run(lines[i]).String(); got != want {
					t.Fatalf("%s: call %d of %q\n got %s\nwant %s", withRules, i, lines, got, want)
				}
			}
		}
		spread.expectReplayAgrees()
	}
}

func TestSpreadResendGetsRanksIfTheFirstCallNeverStoredThem(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "KEEP SUM")
	c.runOnParts(b, "ZADD b 9 a 8 b 7 c 6 d 1 m")
	const line, want = "LB.SUBMIT b m 7.5 ID t", `["score" "8.5" "rank" 2 "previous-rank" 5 "changed" 1]`
	abandoned := c.startSubmits(b, line)
	if got := c.finishSubmits(b, c.startSubmits(b, line))[0]; got != want {
		t.Errorf("the resend got %s", got)
	}
	c.runOnParts(b, "ZADD b 20 e 20 f 20 g 20 h")
	if got := c.finishSubmits(b, abandoned)[0]; got != want {
		t.Errorf("the first call, which ended later, got %s", got)
	}
}

func TestSpreadStoredRanksSurviveASiftingOfTheTokens(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	const line = "LB.SUBMIT b m 1 ID t"
	run := c.startSubmits(b, line)
	run.submits[0].ranked.Rank = 7
	// The ranks are stored while the first outcome is in a retired store.
	c.logOwn(Request{Calls: []Call{dropTokensCommand.call([]byte("other")), run.TokenCalls()[0].Call}, Out: new(resp.Writer)})
	c.advance(1)
	if got := c.finishSubmits(b, c.startSubmits(b, line))[0]; !strings.Contains(got, `"rank" 7`) {
		t.Errorf("the resend got %s", got)
	}
}

func TestSpreadSubmitHasNoRanksFromAnotherOrder(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	run := c.startSubmits(b, "LB.SUBMIT b m 1")
	c.runAll("LB.CREATE other ORDER ASC")
	for _, key := range b.Keys {
		c.plant(key, []byte("other"), rules.Spread{Layout: b.Layout, IsPart: true, Phase: rules.Serving, Version: 2})
	}
	if got := c.finishSubmits(b, run)[0]; got != `["score" "1" "rank" $-1 "previous-rank" $-1 "changed" 1]` {
		t.Errorf("the reply is %s", got)
	}
}

func TestSpreadHeadAnswersResendsFromBeforeTheSpreading(t *testing.T) {
	c := newShardedClient(t)
	c.runAll("LB.CREATE b")
	first := c.run("LB.SUBMIT b m 1 ID t").String()
	c.runAll("ZREM b m")
	layout := c.plantBoard("other", "").Layout
	c.plant([]byte("b"), []byte("b"), rules.Spread{Layout: layout, Phase: rules.Settled, OldTokensEnd: 600_000})
	request := c.request(parseLine("ZCARD b"))
	c.send(request)
	b := ReadStandIn(request.Out.Buffer).Board([]byte("b"))
	for _, test := range []struct {
		line string
		now  int
		want string
	}{{"m 5 ID t", 600_000, first}, {"m 5 ID u", 0, "$-1"}, {"m x ID t", 0, "$-1"}, {"m 5", 0, ""}, {"m 5 ID t", 600_001, ""}} {
		got := ""
		if ask, mustAsk := b.OldTokenCall(&c.request(parseLine("LB.SUBMIT b " + test.line)).Calls[0], test.now); mustAsk {
			got = decodeReplies(c.rawReply(ask))[0].String()
		}
		if got != test.want {
			t.Errorf("%s at %d gave %q, want %q", test.line, test.now, got, test.want)
		}
	}
}

func TestSpreadRanksAreStoredWhileThePartsAreFenced(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	run := c.startSubmits(b, "LB.SUBMIT b m 1 ID t")
	batch := NewSpreadBatch(b)
	run.AddTo(batch)
	for parts := batch.Round(); len(parts) > 0; parts = batch.Round() {
		if err := batch.Take(parts, c.rawReply(batch.Call(parts))); err != nil {
			t.Fatal(err)
		}
	}
	run.Finish(batch)
	c.plantParts(b, rules.Spread{Phase: rules.Fenced})
	run.TakeTokenReply(0, c.rawReply(run.TokenCalls()[0].Call))
	c.plantParts(b, rules.Spread{Phase: rules.Serving})
	c.finishSubmits(b, c.startSubmits(b, "LB.SUBMIT b x 2", "LB.SUBMIT b y 2", "LB.SUBMIT b z 2"))
	first := decodeReplies(run.Reply(0))[0].String()
	if resent := c.finishSubmits(b, c.startSubmits(b, "LB.SUBMIT b m 1 ID t"))[0]; resent != first {
		t.Errorf("the resend gave %s, want %s", resent, first)
	}
}
