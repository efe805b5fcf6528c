package e2e

import (
	"fmt"
	"strconv"
	"testing"
)

func (c *connection) awaitInfo(field string, want int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(field, " is ", want), func() bool { return c.info(field) == strconv.Itoa(want) })
}

func TestBlockedPopsAreServedInOrderOfArrival(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	c := p.connect()
	var waiters []*connection
	for i, line := range []string{"BZPOPMIN other queue 0", "BZPOPMIN queue 0", "BZPOPMAX queue 0", "BZMPOP 0 1 queue MIN COUNT 2"} {
		waiters = append(waiters, p.connect())
		waiters[i].send(line + "\r\nPING\r\n")
		c.awaitInfo("blocked_clients", i+1)
	}
	must(t, waiters[1].Close())
	c.awaitInfo("blocked_clients", 3)

	c.expect("ZADD queue 1 a 2 b 3 c 4 d 5 e", ":5")
	waiters[0].expectNext("[queue a 1]", "+PONG")
	waiters[2].expectNext("[queue e 5]", "+PONG")
	waiters[3].expectNext("[queue [[b 2] [c 3]]]", "+PONG")
	p.kill()
	start(t, dir).connect().expect("ZRANGE queue 0 -1", "[d]")
}

func TestBlockedPopWakesForEveryWayToFillAKey(t *testing.T) {
	p := start(t, t.TempDir())
	c, waiter := p.connect(), p.connect()
	for _, line := range []string{"RENAME source queue", "COPY source queue", "ZUNIONSTORE queue 1 source", `EVAL "return redis.call('zadd','queue',1,'a')" 0`} {
		c.do("ZADD source 1 a")
		waiter.send("BZPOPMIN queue 0\r\n")
		c.awaitInfo("blocked_clients", 1)
		c.do(line)
		waiter.expectNext("[queue a 1]")
	}

	id := waiter.do("CLIENT ID").text
	waiter.send("BZPOPMIN queue 0\r\n")
	c.awaitInfo("blocked_clients", 1)
	c.send("MULTI\r\nZADD queue 1 a\r\nDEL queue\r\nSET queue text\r\nEXEC\r\n")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "+QUEUED", "[:1 :1 +OK]")
	c.expect("CLIENT UNBLOCK "+id+" ERROR", ":1")
	waiter.expectNext("-UNBLOCKED")

	waiter.send("BZPOPMIN none 0\r\n")
	c.awaitInfo("blocked_clients", 1)
	p.terminate()
}
