package e2e

import (
	"fmt"
	"strconv"
	"testing"
)

func (p *process) connectTracking(options string) *connection {
	p.t.Helper()
	c := p.connect()
	c.do("HELLO 3")
	c.expect("CLIENT TRACKING on "+options, "+OK")
	return c
}

// expectInvalidated checks all invalidations that have been sent so far. It can do so because no reply
// overtakes an invalidation.
func (c *connection) expectInvalidated(keys ...string) {
	c.t.Helper()
	c.send("PING\r\n")
	for _, key := range keys {
		c.expectNext(">[invalidate " + key + "]")
	}
	c.expectNext("+PONG")
}

func TestEveryKindOfChangeInvalidates(t *testing.T) {
	p := start(t, t.TempDir())
	c, reader := p.connect(), p.connectTracking("")
	for _, line := range []string{"ZINCRBY board 1 a", "DEL board", "RENAME board past", "EXPIRE board 1000", `EVAL "redis.call('zadd','board',9,'z')" 0`} {
		c.do("ZADD board 1 a")
		reader.do("ZREVRANGE board 0 99")
		c.do(line)
		reader.expectInvalidated("[board]")
	}
	reader.do("ZREVRANGE board 0 99")
	c.do("ZADD board NX 5 a")
	c.do(`EVAL "redis.call('zcard','board')" 0`)
	reader.expectInvalidated()
	c.do("FLUSHALL")
	reader.expectInvalidated("nil")
}

func TestExpiryInvalidatesWithoutARead(t *testing.T) {
	p := start(t, t.TempDir())
	c, reader := p.connect(), p.connectTracking("BCAST PREFIX season:")
	c.do("SET other 1")
	c.do("SET season:1 x PX 1")
	reader.expectNext(">[invalidate [season:1]]")
	c.awaitInfo("expired_keys", 1)
}

func TestTrackingModesPickTheirKeys(t *testing.T) {
	p := start(t, t.TempDir())
	in, out, quiet, listener := p.connectTracking("OPTIN"), p.connectTracking("OPTOUT"), p.connectTracking("NOLOOP"), p.connect()
	in.send("GET a\r\nCLIENT CACHING yes\r\nMULTI\r\nPTTL b\r\nGET b\r\nEXEC\r\nGET c\r\n")
	in.expectNext("nil", "+OK", "+OK", "+QUEUED", "+QUEUED", "[:-2 nil]", "nil")
	out.send("CLIENT CACHING no\r\nMGET a b\r\nGET c\r\n")
	out.expectNext("+OK", "[nil nil]", "nil")
	redirected := p.connectTracking("REDIRECT " + listener.do("CLIENT ID").text)
	listener.do("SUBSCRIBE __redis__:invalidate")
	redirected.do("GET a")
	quiet.do("GET a")

	quiet.expect("MSET a 1 b 2 c 3", "+OK")
	in.expectInvalidated("[b]")
	out.expectInvalidated("[c]")
	quiet.expectInvalidated()
	listener.expectNext("[message __redis__:invalidate [a]]")
}

func TestFullTrackingTableInvalidatesWhatItForgets(t *testing.T) {
	p := start(t, t.TempDir(), "--tracking-table-max-keys", "10")
	reader, invalidations := p.connectTracking(""), 0
	for i := range 100 {
		for r := reader.do(fmt.Sprint("GET key", i)); r.kind == '>'; r = reader.receive() {
			invalidations++
		}
	}
	for r := reader.do("PING"); r.kind == '>'; r = reader.receive() {
		invalidations++
	}
	if kept, _ := strconv.Atoi(p.connect().info("tracking_total_keys")); kept > 10 || kept+invalidations != 100 {
		t.Errorf("of 100 keys %d are tracked and %d were invalidated", kept, invalidations)
	}
}

func TestNoCacheIsLeftStaleByAScriptOrATransaction(t *testing.T) {
	p := start(t, t.TempDir())
	c, quiet, choosy := p.connect(), p.connectTracking("NOLOOP"), p.connectTracking("OPTIN")
	quiet.expect(`EVAL "redis.call('set','a',1) return redis.call('get','a')" 0`, "1")
	choosy.send("MULTI\r\nCLIENT CACHING yes\r\nGET a\r\nEXEC\r\n")
	choosy.expectNext("+OK", "+QUEUED", "+QUEUED", "[+OK 1]")
	c.do("SET a 2")
	quiet.expectInvalidated("[a]")
	choosy.expectInvalidated("[a]")
}
