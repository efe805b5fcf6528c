package e2e

import (
	"fmt"
	"regexp"
	"testing"
)

// everyType makes keys of each type, some of which take several pieces, and streams in every state that needs care.
func everyType(c *connection) {
	c.fill("board", 2500)
	c.run(`ZADD small 0.1 a 1e22 b -inf c 5e-324 d; HSET hash f v g ""; SADD set a 1; SET text hello PX 5000000; RPUSH recent a "" a; PEXPIRE recent 5000000
		; EVAL "for i = 1, 2500 do redis.call('RPUSH', 'list', i) redis.call('XADD', 'events', i .. '-1', 'f', i, 'f', 'again') end" 0
		; XGROUP CREATE events all 0; XGROUP CREATE events late 1200-1; XGROUP CREATE events ahead 9999-0; XGROUP CREATECONSUMER events all idle
		; XREADGROUP GROUP all ada COUNT 1500 STREAMS events >; XREADGROUP GROUP all bob STREAMS events >; XREADGROUP GROUP late ada COUNT 5 STREAMS events >
		; XCLAIM events all bob 0 20-1 RETRYCOUNT 7 IDLE 9000000; XACK events all 21-1; XNACK events all FATAL IDS 1 22-1
		; XTRIM events MINID 10; XDEL events 1000-1 1201-1 2500-1; XCFGSET events IDMP-MAXSIZE 7; PEXPIRE events 5000000
		; XADD trimmed 1-1 a b; XADD trimmed 2-1 a b; XGROUP CREATE trimmed g 0; XREADGROUP GROUP g ada STREAMS trimmed >; XTRIM trimmed MAXLEN 0
		; XGROUP CREATE unused import 0 MKSTREAM; XGROUP CREATE bare g 0 MKSTREAM; XGROUP DESTROY bare g
		; XADD full 18446744073709551615-18446744073709551615 a b; XGROUP CREATE full g 0; XREADGROUP GROUP g ada STREAMS full >`)
}

const everyTypeKeys = 12

// streamTimes matches what may differ between a stream and its copy: the layout, and the times of consumers and deliveries.
var streamTimes = regexp.MustCompile(`(radix-tree-\w+|seen-time|active-time) :-?\d+|:\d{13}\b`)

func expectSameOfEveryType(there, here *connection) {
	here.t.Helper()
	expectSameReplies(there, here, `ZRANGE board 0 -1 WITHSCORES; ZRANGE small 0 -1; HMGET hash f g; SMISMEMBER set a 1; GET text; PEXPIRETIME text
		; LRANGE recent 0 -1; PEXPIRETIME recent; LRANGE list 0 -1; PEXPIRETIME list; PEXPIRETIME events; PEXPIRETIME bare; DBSIZE`)
	for _, key := range []string{"events", "trimmed", "unused", "bare", "full"} {
		line := "XINFO STREAM " + key + " FULL COUNT 0"
		want, got := streamTimes.ReplaceAllString(there.do(line).String(), ""), streamTimes.ReplaceAllString(here.do(line).String(), "")
		if got != want {
			here.t.Errorf("%s gave\n%.700s\nwant\n%.700s", line, got, want)
		}
	}
	expectContains(here.t, here.do("XPENDING events all IDLE 9000000 - + 9 bob").String(), "[[20-1 bob :")
}

func TestImportCarriesEveryTypeInAndBackOut(t *testing.T) {
	t.Parallel()
	servers := []*process{startRedis(t), start(t, t.TempDir()), start(t, t.TempDir()), startRedis(t)}
	original := servers[0].connect()
	everyType(original)
	for i, target := range servers[1:] {
		output := target.tool("", "import", "--from", servers[i].url(), "--verify")
		expectContains(t, output, fmt.Sprintf("Copied %d keys and skipped 0", everyTypeKeys), fmt.Sprintf("Verified %d keys", everyTypeKeys))
		expectSameOfEveryType(original, target.connect())
	}

	boards, back := servers[2], servers[3]
	boards.connect().run(`FLUSHALL; LB.TEMPLATE SET country:* KEEP SUM; LB.CREATE laps ORDER ASC TIES FIRST; ZADD laps 5 zoe 5 ada 1 cheat; LB.BAN cheat
		; LB.CREATE empty CAP 5; LB.CREATE cup FIELDS 1 wins DESC; LB.SUBMIT cup ada 1`)
	back.connect().run("FLUSHALL")
	back.expectImportFailure([]string{"--from", boards.url()}, `refused "cup"`, `changed "laps"`, "the 1 rows of banned members", `skipped "empty"`)
	expectContains(t, back.tool("", "import", "--from", boards.url(), "--exclude", "cup", "--replace", "--verify"), "only the members and scores", "Verified 2 keys")
	back.connect().expect("ZRANGE laps 0 -1 WITHSCORES", "[ada 5 zoe 5]")
}

func TestImportVerifiesValuesAndNamesTheDifferences(t *testing.T) {
	t.Parallel()
	source, p := startRedis(t), start(t, t.TempDir())
	there, here := source.connect(), p.connect()
	everyType(there)
	verify := []string{"--from", source.url(), "--verify-only"}
	p.expectImportFailure(verify, `"board" in database 0: it is missing here`, "12 of 12 keys")
	here.expect("DBSIZE", ":0")
	p.tool("", "import", "--from", source.url())
	for _, c := range []struct{ key, change, want string }{
		{"board", "ZINCRBY board 0.5 2400", `member "2400" is "2400" there and "2400.5" here`},
		{"board", `EVAL "for i = 1, 582 do redis.call('ZINCRBY', 'board', 1, i) end" 0`, "and 579 more"},
		{"small", "ZREM small a; ZADD small 0.1 z", `member "a" is missing here; member "z" exists only here`},
		{"hash", "HSET hash f w", `field "f" is "v" there and "w" here`},
		{"hash", "HDEL hash g", `field "g" is missing here`},
		{"hash", "PEXPIRE hash 5000000", "its expiry is none there"},
		{"set", "SADD set b", `member "b" exists only here`},
		{"set", "DEL set; RPUSH set a 1", "it is a set there and a list here"},
		{"text", "SET text hullo KEEPTTL", `its value is "hello" there and "hullo" here`},
		{"text", "PEXPIRE text 6000000", "its expiry is 2"},
		{"list", "LSET list 2100 x", `element 2100 is "2101" there and "x" here`},
		{"recent", "RPUSH recent b", "its size is 3 there and 4 here"},
		{"events", "XDEL events 2100-1", "entry 2100-1 is missing here"},
		{"events", "XACK events all 2400-1", `in group "all", entry 2400-1 is pending only there`},
		{"events", "XCLAIM events all idle 0 30-1 JUSTID", `entry 30-1 has consumer "ada" and 1 deliveries there, and "idle" and 1 here`},
		{"events", "XGROUP DELCONSUMER events all idle", `consumer "idle" is missing here`},
		{"unused", "XGROUP SETID unused import 5", "last-delivered-id is 0-0 there and 5-0 here"},
		{"bare", "XGROUP CREATE bare g 0", `group "g" exists only here`},
		{"bare", "XSETID bare 7-0", "its last-generated-id is 0-0 there and 7-0 here"},
	} {
		here.run(c.change)
		p.expectImportFailure(append(verify, "--match", c.key), c.want, "1 of 1 keys")
		p.tool("", "import", "--from", source.url(), "--replace", "--match", c.key)
	}
	here.run("SET rankd:import:own 1")
	expectContains(t, p.tool("", append([]string{"import"}, verify...)...), "Verified 12 keys")

	here.run(`HSET hash f w; SELECT 5; EVAL "for i = 1, 30 do redis.call('SET', i, i) end" 0`)
	p.expectImportFailure([]string{"--from", source.url(), "--verify"}, `skipped "hash"`, `differs "hash"`, "in database 5: it exists only here", "11 more keys differ", "31 of 42 keys")
}

func TestImportVerifiesWhatOnlyRankdKeeps(t *testing.T) {
	t.Parallel()
	source, p := start(t, t.TempDir()), start(t, t.TempDir())
	there, here := source.connect(), p.connect()
	there.run(`LB.CREATE ties TIES FIRST; LB.CREATE rules CAP 5; LB.SUBMIT data ada 1 DATA x; LB.CREATE cup FIELDS 2 wins DESC time ASC; LB.SUBMIT cup ada 1,2
		; ZADD ties 1 ada 1 bob; LB.CREATE week KEEP SUM WINDOW 3; ZADD week 3 ada; LB.ROTATE week; ZINCRBY week 4 ada`)
	here.run(`LB.CREATE ties TIES FIRST; LB.CREATE rules CAP 6; LB.SUBMIT data ada 1 DATA y; LB.CREATE cup FIELDS 2 wins DESC time ASC; LB.SUBMIT cup ada 1,3
		; ZADD ties 1 bob 1 ada; LB.CREATE week KEEP SUM WINDOW 3; ZADD week 4 ada; LB.ROTATE week; ZINCRBY week 3 ada`)
	p.expectImportFailure([]string{"--from", source.url(), "--verify-only"}, "5 of 5 keys",
		`"ties" in database 0: the row at rank 1 is "ada`, `cap is "5" there and "6" here`, `"ada 1 x" there and "ada 1 y" here`, `"cup"`, "periods of its window")
	p.tool("", "import", "--from", source.url(), "--replace", "--verify")
}
