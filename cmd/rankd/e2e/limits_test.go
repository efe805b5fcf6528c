package e2e

import (
	"strconv"
	"strings"
	"testing"
)

func expectOnlyGrowthRefused(c *connection) {
	c.t.Helper()
	c.send("ZADD board 1 new\r\nSET k v\r\nEVAL \"return redis.call('incr','n')\" 0\r\nMULTI\r\nHSET h f v\r\nEXEC\r\n")
	c.expectNext("-OOM", "-OOM", "-OOM", "+OK", "-OOM", "-EXECABORT")
	c.expect("ZCARD board", ":100000")
	c.expect("ZREM board 5", ":1")
	c.expect("DEL board", ":1")
	c.expect("DBSIZE", ":0")
}

func TestMaxmemoryRefusesGrowthAndNeverEvicts(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.fill("board", 50_000)
	half := c.info("used_memory")
	c.do("DEL board")
	c.fill("board", 100_000)
	c.expect("CONFIG SET maxmemory "+half, "+OK")
	expectOnlyGrowthRefused(c)
	c.expect("ZADD board 1 new", ":1")
}

func TestNearlyFullDiskRefusesGrowth(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.fill("board", 100_000)
	free, err := strconv.Atoi(c.info("free_disk_bytes"))
	must(t, err)
	c.expect("CONFIG SET min-free-disk "+strconv.Itoa(3*free), "+OK")
	expectOnlyGrowthRefused(c)
	c.expect("CONFIG SET min-free-disk 1mb", "+OK")
	c.expect("ZADD board 1 new", ":1")
}

func TestAHugeRangeIsRefusedAndPointsToPaging(t *testing.T) {
	c := start(t, t.TempDir(), "--max-range-members", "500").connect()
	c.fill("board", 501)
	for _, line := range []string{"ZREVRANGE board 0 -1", "ZRANGEBYSCORE board -inf inf", "LB.TOP board 501", "LB.AROUND board 7 250"} {
		expectContains(t, c.do(line).String(), "-ERR", "max-range-members", "pages")
	}
	c.expect("ZRANGESTORE copy board 0 -1", ":501")
	if n := len(c.do("ZREVRANGE board 1 -1").items); n != 500 {
		t.Errorf("got %d members", n)
	}
}

func TestScriptPastALimitChangesNothing(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir, "--lua-memory-limit", "8mb")
	c, other := p.connect(), p.connect()
	const writes = `EVAL "redis.call('zadd','board',5,'a') redis.call('del','kept') `
	c.expect("SET kept 1", "+OK")
	c.send(writes + `local t={} for i=1,1e9 do t[i]=string.rep('x',1000)..i end" 0` + "\r\n")
	if got := c.receive().String(); !strings.Contains(got, "memory") {
		t.Errorf("got %q", got)
	}

	c.expect("CONFIG SET lua-time-limit 600000", "+OK")
	c.send(writes + `while true do end" 0` + "\r\n")
	eventually(t, "the script is killed", func() bool { return other.do("SCRIPT KILL").String() == "+OK" })
	c.expectNext("-ERR Script killed")

	c.expect("CONFIG SET lua-time-limit 50", "+OK")
	c.send(writes + `while true do end" 0` + "\r\n")
	c.expectNext("-ERR Script ran for longer")
	c.expect("KEYS *", "[kept]")
	p.kill()
	start(t, dir).connect().expect("KEYS *", "[kept]")
}

func TestExpiredKeysAreFreedUnreadAndStayGone(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	c := p.connect()
	c.fill("season", 1000)
	c.expect("SET lasting 1 EXAT 8000000000", "+OK")
	c.expect("SAVE", "+OK")
	c.expect("PEXPIRE season 20", ":1")
	c.awaitInfo("expired_keys", 1)
	p.kill()
	c = start(t, dir).connect()
	c.expect("KEYS *", "[lasting]")
	c.expect("EXPIRETIME lasting", ":8000000000")
}

func TestReadsWriteNoLog(t *testing.T) {
	c := start(t, t.TempDir()).connect()
	c.expect("ZADD board 1 a", ":1")
	before := c.info("log_bytes")
	c.send("WATCH board\r\nMULTI\r\nZCARD board\r\nEXEC\r\nEVAL \"return redis.call('zcard','board')\" 0\r\n")
	c.expectNext("+OK", "+OK", "+QUEUED", "[:1]", ":1")
	if after := c.info("log_bytes"); after != before {
		t.Errorf("the log grew from %s to %s bytes", before, after)
	}
}

func TestScriptTrimsABoardOfItsBudgetsSize(t *testing.T) {
	c := start(t, t.TempDir(), "--lua-memory-limit", "4mb").connect()
	c.fill("board", 100_000)
	c.expect(`EVAL "return redis.call('zremrangebyrank','board',0,-11)" 0`, ":99990")
}
