package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (c *connection) subscribeToTop(channel, wantRows string) {
	c.t.Helper()
	c.send("SUBSCRIBE " + channel + "\r\n")
	c.expectNext("[subscribe "+channel, "[message "+channel+` {"type":"list","rows":[`+wantRows+"]}]")
}

func TestATopListIsPushedOnAnyNode(t *testing.T) {
	t.Parallel()
	const channel = "__top@2__:2:a:b"
	leader, followers := startCluster(t, 3).roles()
	c, early, late := leader.connect(), followers[0].connect(), followers[0].connect()
	followers[0].expectEventually("LB.BANS 0", "[0 []]")
	early.subscribeToTop(channel, "")
	expectChanges := func(lines, entered, moved, left string, subscribers ...*connection) {
		t.Helper()
		c.run(lines)
		for _, subscriber := range subscribers {
			subscriber.expectNext(fmt.Sprintf(`[message %s {"type":"changes","entered":[%s],"moved":[%s],"left":[%s]}]`, channel, entered, moved, left))
		}
	}
	const ada, bob = `{"rank":1,"member":"ada","score":"3"}`, `{"rank":2,"member":"bob","score":"2"}`
	expectChanges("ZADD a:b 9 elsewhere; SELECT 2; LB.CREATE a:b; ZADD a:b 3 ada 2 bob 1 cy", ada+","+bob, "", "", early)
	late.subscribeToTop(channel, ada+","+bob)
	expectChanges("ZADD a:b 0 below; LB.SUBMIT a:b bob 4 DATA Bob", "", `{"rank":1,"member":"bob","score":"4","data":"Bob"}`, "", early, late)
	expectChanges("LB.BAN bob", `{"rank":2,"member":"cy","score":"1"}`, "", `{"member":"bob"}`, early, late)
	late.send("UNSUBSCRIBE\r\n")
	late.expectNext("[unsubscribe")
	expectChanges("FLUSHALL", "", "", `{"member":"ada"},{"member":"cy"}`, early)
	late.expect("PING", "+PONG")
}

func TestATopListMergesChangesAndRefusesBadNames(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	c, subscriber := p.connect(), p.connect()
	for _, channel := range []string{"__top@0__:0:b", "__top@0__:1001:b", "__top@16__:1:b", "__top@0__:b", "__top@"} {
		expectContains(t, c.do("SUBSCRIBE fine "+channel).String(), "-ERR a top list is named")
	}
	tooMany := "SUBSCRIBE " + strings.Join(numbered("__top@0__:1000:", 1001), " ")
	expectContains(t, c.do(tooMany).String(), "more than 1000000 rows")

	subscriber.subscribeToTop("__top@0__:1:b", "")
	started := time.Now()
	for range 300 {
		c.do("ZINCRBY b 1 ada")
	}
	messages := 1
	for ; !strings.Contains(subscriber.receive().String(), `"score":"300"`); messages++ {
	}
	if most := 1 + int(time.Since(started)/(100*time.Millisecond)); messages > most {
		t.Errorf("%d messages came, and at most %d may", messages, most)
	}
}
