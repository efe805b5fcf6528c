package engine

import (
	"strings"
	"testing"

	"rankd/engine/internal/leaderboard"
)

func newLevel2Client(t *testing.T) *client {
	c := newClient(t, tinyLayout())
	c.upgrade()
	return c
}

func TestBadGameCommandsAreNamedAndChangeNothing(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll(`ZADD plain 1 a; SET text x; LB.CREATE cup FIELDS 2 a DESC b ASC KEEP SUM SEALED MAX 9223372036854775807,9
		; LB.SUBMIT cup old 1,1; LB.ROTATE cup; LB.SUBMIT cup a 9223372036854775807,1; LB.TEMPLATE SET f:* FIELDS 1 a ASC; LB.BAN cheat`)
	before := c.dump()
	for line, want := range map[string]string{
		"LB.CREATE b FIELDS 5": "FIELDS", "LB.CREATE b FIELDS 2 a DESC": "FIELDS", "LB.CREATE b FIELDS 1 a UP": "FIELDS",
		"LB.CREATE b FIELDS 2 a ASC a ASC": "different names", "LB.CREATE b FIELDS 1 a ASC ORDER DESC": "ORDER", "LB.CREATE plain FIELDS 1 a ASC": "FIELDS",
		"LB.CREATE b WINDOW 7": "KEEP SUM", "LB.CREATE b KEEP SUM WINDOW 367": "WINDOW", "LB.CREATE b KEEP SUM WINDOW 2 CAP 5": "CAP",
		"LB.CREATE b MIN 2 MAX 1": "MIN", "LB.CREATE b MAX x": "MAX", "LB.CREATE b SEALED UNSEALED": "SEALED", `LB.CREATE b RESET "0 x * * *"`: "hour",
		"LB.ALTER b CAP 1": "no such key", "LB.ALTER plain CAP 1": "LB.CREATE", "LB.ALTER cup FIELDS NONE MAX NONE": "has members",
		"LB.ALTER cup ORDER ASC": "FIELDS", "LB.ALTER cup TZ UTC": "RESET", `LB.TEMPLATE SET "" CAP 1`: "pattern", "LB.TEMPLATE SET * CAP 0": "CAP",
		"LB.SUBMIT cup a 1": "2 signed", "LB.SUBMIT cup a 1,2,3": "2 signed", "LB.SUBMIT cup a 1.5,2": "2 signed", "LB.SUBMIT cup a 1,0": "overflow",
		"LB.SUBMIT cup a 0,10": "MAX", "LB.SUBMIT cup a 0,0 IFSEASON 1": "season 2", "LB.SUBMIT b a 1 IFSEASON 1": "WRONGSEASON", "LB.SUBMIT f:1 cheat 1": "BANNED",
		"LB.SUBMIT b a 1 DATA " + strings.Repeat("x", 4097): "4096", "LB.SETDATA plain a " + strings.Repeat("x", 4097): "4096",
		"LB.MSUBMIT 0 b a 1": "numrows", "LB.MSUBMIT 2 b a 1": "numrows", "LB.MSUBMIT 2 b a 1 b a 2": "rows 1 and 2",
		"LB.MSUBMIT 2 f:1 a 1 text a 1": "WRONGTYPE", "LB.MSUBMIT 2 plain a 5 cup a 1,0": "(row 2)",
		"ZADD cup 1 a": "LB.SUBMIT", "ZINCRBY f:1 1 a": "LB.SUBMIT", "ZUNIONSTORE cup 1 plain": "LB.SUBMIT", "ZRANGESTORE f:1 plain 0 -1": "LB.SUBMIT",
		"RENAME plain f:1": "LB.SUBMIT", "COPY plain f:1": "LB.SUBMIT", "LB.LOAD cup plain": "FIELDS", "LB.LOAD f:1 plain": "FIELDS", "ZLEXCOUNT cup - +": "FIELDS",
		"ZREM cup:season:1 old": "SEALED", "ZPOPMIN cup:season:1": "SEALED", "ZMPOP 2 none cup:season:1 MAX": "SEALED", "BZPOPMAX cup:season:1 0": "SEALED",
		"ZREMRANGEBYRANK cup:season:1 0 -1": "SEALED", "LB.SUBMIT cup:season:1 a 1,1": "SEALED", "LB.LOAD cup:season:1 cup": "SEALED",
		"ZDIFFSTORE cup:season:1 1 none": "SEALED", "RENAME plain cup:season:1": "SEALED", "COPY cup cup:season:1 REPLACE": "SEALED",
		"LB.CREATE cup:season:1 FIELDS 2 a DESC b ASC": "SEALED", "LB.PAGE cup nonsense 1": "cursor", "LB.PAGE cup 0 0": "COUNT", "LB.BANS x": "cursor",
		"LB.ERASE a MATCH": "MATCH", "LB.CREATE b FIELDS 5 a ASC b ASC c ASC d ASC e ASC": "1 to 4", "LB.ALTER cup:season:1 UNSEALED": "on its board",
		"COPY cup:season:1 f:1": "template",
	} {
		if got := c.run(line); got.marker != '-' || !strings.Contains(got.text, want) {
			t.Errorf("%.80s gave %s, want an error with %s", line, got, want)
		}
	}
	c.expectDump(before)
}

func TestLevel1RefusesNewRulesAndKeepsItsTokens(t *testing.T) {
	c := newClient(t, tinyLayout())
	for _, args := range parseLines(`LB.CREATE b SEALED; LB.CREATE b CAP 5 FIELDS 1 a ASC; LB.CREATE b CAP NONE; LB.CREATE b RESET "0 0 * * 7"
		; LB.SUBMIT b a 1 DATA x; LB.ROTATE b IFSEASON 1; LB.AMONG b 1 a WITHDATA; LB.BAN a`) {
		if got := c.call(args...); !strings.Contains(got.text, "needs feature level 2") {
			t.Errorf("%q gave %s", args, got)
		}
	}
	const submit, first = "LB.SUBMIT b a 5 ID data", `["score" "5" "rank" 1 "previous-rank" $-1 "changed" 1]`
	c.runAll("LB.CREATE b KEEP SUM; ZADD b 1 cheat; LB.ROTATE b; LB.AMONG b 1 withdata")
	c.expect(submit, first)
	c.upgrade()
	c.expect(submit, first)
	c.runAll("LB.SUBMIT b a 1 ID new; LB.BAN cheat")
	c.expect("LB.TOKENS", `["window" 600 "cap" 5000000 "held" 2]`)
	c.expect("ZCARD b:season:1", "0")
	c.expect("ZADD b:season:1 1 cheat", "-"+leaderboard.ErrBanned.Error())
	c.runAll("LB.UNBAN cheat")
	c.expect("ZCARD b:season:1", "1")
	c.expectReplayToAgree()
}

func TestEveryWayToCreateABoardUsesItsTemplate(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll(`LB.TEMPLATE SET t:* KEEP SUM RESET @hourly; LB.TEMPLATE SET t:long:* KEEP LATEST; FLUSHALL; SELECT 1; ZADD t:moved 30 a; SELECT 0`)
	c.advance(5 * 3_600_000)
	c.runAll(`ZADD t:zadd 30 a; ZINCRBY t:incr 30 a; LB.SUBMIT t:submit a 30; LB.MSUBMIT 1 t:multi a 30; ZADD s 30 a; ZUNIONSTORE t:union 1 s
		; ZRANGESTORE t:range s 0 -1; COPY s t:copy; RENAME s t:renamed; ZADD s 30 a; LB.LOAD t:load s; SELECT 1; MOVE t:moved 0; SELECT 0
		; LB.CREATE t:create CAP 5; ZADD t:create 30 a; ZADD t:none XX 1 a
		; LB.CREATE w SEALED TIES FIRST; ZADD w 30 a; LB.ROTATE w; DEL w; COPY w:season:1 t:archive; RENAME w:season:1 t:last`)
	keys := c.run("KEYS *").texts()
	for _, key := range keys {
		expectPrefix(t, c.run("LB.SUBMIT "+key+" a 20"), `["score" "50"`)
		if info := c.run("LB.INFO " + key).String(); !strings.Contains(info, `"season" 1 "next-reset" 21600000`) {
			t.Errorf("%s: %s", key, info)
		}
	}
	if len(keys) != 13 {
		t.Errorf("the keys are %q", keys)
	}
	c.runAll("ZADD t:long:1 30 a; ZADD t:x:season:3 30 a")
	expectPrefix(t, c.run("LB.SUBMIT t:long:1 a 20"), `["score" "20"`)
	expectPrefix(t, c.run("LB.SUBMIT t:x:season:3 a 20"), `["score" "30"`)
	c.expectReplayToAgree()
}

func TestAlteringKeepsTheSeasonTheTokensAndTheZone(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("LB.CREATE b KEEP SUM RESET @daily TZ Asia/Tokyo; LB.ROTATE b; LB.SUBMIT b a 5 ID x; PEXPIREAT b 99000000; LB.ALTER b RESET @weekly MIN 0; LB.SUBMIT b a 5 ID x")
	c.expect("ZSCORE b a", `"5"`)
	info := c.run("LB.INFO b").String()
	if !strings.Contains(info, `"tz" "Asia/Tokyo"`) || !strings.HasSuffix(info, `"season" 2 "next-reset" 226800000 "archives" [] "min" "0" "expires-at" 99000000]`) {
		t.Error(info)
	}
}

func TestFieldsKeepEveryDigit(t *testing.T) {
	inEachForm(t, func(t *testing.T, c *client) {
		c.upgrade()
		c.runAll("LB.CREATE b FIELDS 1 coins DESC; LB.SUBMIT b z 9007199254740992; LB.SUBMIT b a 9007199254740993; LB.SUBMIT b low -9223372036854775808")
		c.expect("LB.TOP b 3 STYLE DENSE", `[[1 "a" "9007199254740993"] [2 "z" "9007199254740992"] [3 "low" "-9223372036854775808"]]`)
	})
}

func TestAWindowDoesNotDriftOrOverflowLater(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("LB.CREATE w KEEP SUM WINDOW 2; ZINCRBY w 1e17 a; LB.ROTATE w; ZINCRBY w 0.1 a; LB.ROTATE w")
	c.expect("ZSCORE w a", `"0.1"`)
	c.runAll("LB.CREATE f FIELDS 1 n DESC KEEP SUM WINDOW 3; LB.SUBMIT f a -5; LB.ROTATE f; LB.SUBMIT f a 9223372036854775807; LB.ROTATE f")
	expectPrefix(t, c.run("LB.SUBMIT f a 1"), "-ERR the sum would overflow") // It would once the -5 has left the window.
}

func TestAMultiSubmitUsesOneTokenInAnyOrder(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("LB.TOKENS CAP 1; LB.TEMPLATE SET * KEEP SUM; LB.MSUBMIT 2 b a 1 a a 2 ID x; DEL a")
	c.expect("LB.MSUBMIT 2 a a 2 b a 1 ID x", `[["score" "2" "rank" 1 "previous-rank" $-1 "changed" 1] ["score" "1" "rank" 1 "previous-rank" $-1 "changed" 1]]`)
	expectPrefix(t, c.run("LB.MSUBMIT 2 a a 2 b a 1 ID y"), "-ERR the score was not submitted")
	c.expect("ZUNION 2 a b WITHSCORES", `["a" "1"]`)
}

func TestRowsComeUnderTheBansOfTheirNewPlace(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll("LB.BAN cheat; ZADD adopted 1 cheat 2 a; COPY adopted source; LB.CREATE loaded; LB.LOAD loaded source")
	c.expect("ZCARD adopted", "2")
	c.runAll("LB.CREATE adopted; COPY adopted free DB 1; SELECT 1; COPY free back DB 0")
	c.expect("ZCARD free", "2")
	c.runAll("SELECT 0")
	c.expect("ZUNION 3 adopted loaded back", `["a"]`)
	c.runAll("LB.UNBAN cheat")
	c.expect("ZINTER 3 adopted loaded back", `["cheat" "a"]`)
}
