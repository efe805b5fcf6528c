package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestBadOptionsAreNamedAndChangeNothing(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("ZADD plain 1 a; SET text x")
	before := c.dump()
	for line, want := range map[string]string{
		"LB.CREATE b ORDER up": "ORDER", "LB.CREATE b TIES": "TIES", "LB.CREATE b KEEP BEST KEEP SUM": "KEEP",
		"LB.CREATE plain CAP 0": "CAP", "LB.CREATE b ARCHIVE -1": "ARCHIVE", "LB.CREATE b RESET weekly": "RESET",
		"LB.CREATE b RESET @daily TZ Local": "TZ", "LB.CREATE b TZ UTC": "TZ", "LB.CREATE b COLOUR red": "COLOUR",
		"LB.CREATE text": "WRONGTYPE", "LB.SUBMIT b a nan": "float", "LB.SUBMIT b a 1 ID": "ID", `LB.SUBMIT b a 1 ID ""`: "ID",
		"LB.TOP plain -1": "COUNT", "LB.TOP plain 1 OFFSET x": "OFFSET", "LB.RANK plain a STYLE odd": "STYLE",
		"LB.AROUND plain a 9223372036854775807": "N ", "LB.AMONG plain 2 a": "nummembers", "LB.CUTOFF plain 0": "percent",
		"LB.ROTATE plain": "LB.CREATE", "LB.ROTATE b": "no such key", "LB.TOKENS WINDOW 0": "WINDOW", "LB.LOAD plain b": "no members",
	} {
		if got := c.run(line); got.marker != '-' || !strings.Contains(got.text, want) {
			t.Errorf("%s gave %s, want an error with %s", line, got, want)
		}
	}
	c.expectDump(before)
}

func TestRulesBelongToTheKey(t *testing.T) {
	inEachForm(t, func(t *testing.T, c *client) {
		const same, other = "LB.CREATE b TIES FIRST", "-ERR the board has other rules; see LB.INFO"
		c.runAll(same + ";" + same + "; ZADD b 1 a; ZPOPMIN b; ZADD next 1 z")
		c.expect("EXISTS b", "1")
		c.expect("ZMPOP 2 b next MIN", `["next" [["z" "1"]]]`)
		c.expect("BZPOPMIN b 0", "*-1")
		c.runAll("ZADD b 1 m 1 z 1 a; COPY b twin; RENAME twin renamed; MOVE renamed 1; ZRANGESTORE range b 0 -1; ZUNIONSTORE union 1 b; SELECT 1")
		c.expect("LB.CREATE renamed", other)
		c.expect("ZREVRANGE renamed 0 -1", `["m" "z" "a"]`)
		c.runAll("SELECT 0")
		c.expect("ZRANGEBYLEX range - +", `["a" "m" "z"]`)
		c.expect("ZRANGEBYLEX union - +", `["a" "m" "z"]`)
		for _, line := range []string{"ZRANGEBYLEX b - +", "ZLEXCOUNT b - +", "ZREMRANGEBYLEX b - +", "ZRANGE b - + BYLEX"} {
			c.expect(line, "-ERR lexical ranges need TIES MEMBER: this board orders equal scores by arrival")
		}
		for _, end := range []string{"DEL b", "PEXPIREAT b -1", "ZUNIONSTORE b 1 b", "ZRANGESTORE b b 0 0"} {
			c.runAll("DEL b;" + same + "; ZADD b 1 a")
			c.expect("LB.CREATE b", other)
			c.runAll(end)
			c.expect("LB.CREATE b", "+OK")
		}
	})
}

func TestSeasonsNeverOverwriteOrDeleteAnotherKey(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("LB.CREATE b ARCHIVE 1; SET b:season:1 mine; ZADD b 1 a")
	c.expect("LB.ROTATE b", `"b:season:2"`)
	c.runAll("COPY b twin; ZADD twin 1 a; LB.ROTATE twin")
	c.expect("EXISTS b:season:2", "1")
	c.runAll("DEL b:season:2; ZADD b:season:2 5 mine; ZADD b 1 a; LB.ROTATE b")
	c.expect("EXISTS b:season:1 b:season:2 b:season:3", "3")
	if info := c.run("LB.INFO b").String(); !strings.HasSuffix(info, `"season" 4 "next-reset" $-1 "archives" ["b:season:3"]]`) {
		t.Error(info)
	}
}

func TestTokensAreRefusedAtTheCapAndEndWithTheirBoard(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("LB.TOKENS CAP 2 WINDOW 10; LB.CREATE b KEEP SUM; LB.SUBMIT b a 1 ID x; LB.SUBMIT b a 1 ID y; RENAME b c; LB.SUBMIT c a 1 ID x")
	c.advance(10_000)
	c.expect("LB.SUBMIT c a 1 ID z", "-ERR the score was not submitted: 2 tokens are within their window, which is the cap; see LB.TOKENS")
	c.expect("ZSCORE c a", `"2"`)
	c.advance(10_001)
	c.runAll("LB.SUBMIT c a 1 ID x")
	c.expect("ZSCORE c a", `"3"`)
	c.runAll("DEL c; ZADD c 0 other; LB.SUBMIT c a 7 ID x")
	c.expect("ZSCORE c a", `"7"`)
	c.runAll("DEL c")
	held := c.engine.SizeBytes()
	if !c.engine.HasExpired(30_000) {
		t.Error("nothing asks for the tokens to be freed")
	}
	c.advance(30_000)
	if c.engine.SizeBytes() >= held || c.engine.HasExpired(1<<50) {
		t.Errorf("%d of %d bytes are still held", c.engine.SizeBytes(), held)
	}
}

func TestLoadKeepsTheRulesAndTheSourcesTies(t *testing.T) {
	for _, order := range []string{"ORDER DESC", "ORDER ASC"} {
		for ties, want := range map[string]string{"FIRST": "old m z a", "LAST": "m z a old"} {
			c := newClient(t, tinyLayout())
			stage := "LB.CREATE rows TIES FIRST " + order + "; ZADD rows 1 m 1 z 1 a;"
			expectOrder := func(want string) {
				t.Helper()
				var got []string
				for _, row := range c.run("LB.TOP b 9").items {
					got = append(got, row.items[1].text)
				}
				if strings.Join(got, " ") != want {
					t.Errorf("%s, TIES %s: got %s, want %s", order, ties, got, want)
				}
				c.expect("DBSIZE", "1")
				c.checkSize()
			}
			c.runAll("LB.CREATE b TIES " + ties + " " + order + "; ZADD b 1 old;" + stage + "LB.LOAD b rows")
			expectOrder(want)
			c.runAll(stage + "LB.LOAD b rows REPLACE; ZADD b 1 new")
			expectOrder(map[string]string{"FIRST": "m z a new", "LAST": "new m z a"}[ties])
		}
	}
}

func TestFlushingAllFreesTokensAndKeepsTheirLimits(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("LB.TOKENS CAP 1; LB.SUBMIT b a 1 ID x; SELECT 1; FLUSHDB")
	c.expect("LB.TOKENS", `["window" 600 "cap" 1 "held" 1]`)
	c.runAll("FLUSHALL")
	c.expect("LB.TOKENS", `["window" 600 "cap" 1 "held" 0]`)
}

func TestABoardPrunesOnlyItsOwnLivingArchives(t *testing.T) {
	c := newClient(t, tinyLayout())
	rotate := func(key string) { c.runAll("ZADD " + key + " 1 x; LB.ROTATE " + key) }
	c.runAll("LB.CREATE a ARCHIVE 2")
	rotate("a")
	c.runAll("RENAME a b; DEL a:season:1; LB.CREATE a")
	for _, key := range []string{"a", "b", "b"} {
		rotate(key)
	}
	c.runAll("DEL b:season:3")
	rotate("b")
	c.expect("EXISTS a:season:1 b:season:2 b:season:4", "3")

	before := c.engine.SizeBytes()
	for season := 2; season < 500; season++ {
		rotate("a")
		c.runAll(fmt.Sprint("DEL a:season:", season))
	}
	if grown := c.engine.SizeBytes() - before; grown > 500 {
		t.Errorf("deleted archives still take %d bytes", grown)
	}
}

func TestDowntimeOverAResetAndThenAnExpiryKeepsTheSeason(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("LB.CREATE late RESET @hourly; ZADD late 1 a; PEXPIREAT late 3700000; LB.CREATE early RESET @hourly; ZADD early 1 a; PEXPIREAT early 3500000")
	c.advance(4_000_000)
	c.expect("KEYS *", `["late:season:1"]`)
	c.expect("TTL late:season:1", "-1")
}

func TestTheOrderOfTiesAlwaysMatchesTheRule(t *testing.T) {
	inEachForm(t, func(t *testing.T, c *client) {
		c.runAll("LB.CREATE f TIES FIRST; ZADD f 10 a 10 z 9 late; LB.ROTATE f; ZINCRBY f:season:1 1 late")
		c.expect("ZREVRANGE f:season:1 0 -1", `["a" "z" "late"]`)
		c.expect("LB.CREATE f:season:1", "-ERR TIES must be FIRST or LAST: the sorted set orders equal scores by arrival")
		c.runAll("LB.CREATE m; ZADD m 10 old; LB.LOAD m f:season:1 REPLACE")
		c.expect("ZRANGEBYLEX m - +", `["a" "late" "z"]`)
	})
}
