package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// The engine's tests compare every kind of read. This one covers what only real groups have: replies that are too
// large for the event loop, views, and a head in another group than most parts.
func TestSpreadReadsOfAnySizeCrossGroups(t *testing.T) {
	t.Parallel()
	s := startSpreadShards(t, 3, 1)
	const members = 60_000
	c := s.all()[0].connectFor(t)
	c.expect("LB.CREATE spread ARCHIVE 2 PARTS 6", "+OK")
	c.expect("LB.CREATE plain ARCHIVE 2", "+OK")
	for first := 0; first < members; first += 2000 {
		var pairs strings.Builder
		for i := first; i < first+2000; i++ {
			fmt.Fprint(&pairs, " ", i*i%97, " player:", i)
		}
		c.expect("ZADD spread"+pairs.String(), ":2000")
		c.expect("ZADD plain"+pairs.String(), ":2000")
	}
	compare := func(c *connection, spread, plain string, lines ...string) {
		t.Helper()
		for _, line := range lines {
			got, want := c.do(strings.Replace(line, "@", spread, 1)).String(), c.do(strings.Replace(line, "@", plain, 1)).String()
			if got != want {
				t.Errorf("%s:\n got %.300s\nwant %.300s", line, got, want)
			}
		}
	}
	short := []string{"ZCARD @", "ZCOUNT @ (3 50", "LB.TOP @ 20 OFFSET 31000 STYLE COMPETITION", "LB.AROUND @ player:8 3", "LB.CUTOFF @ 1 50 99", "ZRANGE @ -5 -1"}
	c.do("LB.BAN player:7")
	for _, n := range s.all() {
		compare(n.connectFor(t), "spread", "plain", short...)
	}
	compare(c, "spread", "plain", "ZREVRANGE @ 0 -1", "ZRANGEBYSCORE @ 10 +inf LIMIT 9000 15000")

	c.expect("PEXPIREAT spread 4102444800000", ":1")
	info := c.do("LB.INFO spread").String()
	for _, want := range []string{fmt.Sprint("size :", members-1), "banned :1", "expires-at :4102444800000", "parts :6"} {
		if !strings.Contains(info, want) {
			t.Errorf("LB.INFO gave %s, which lacks %q", info, want)
		}
	}
	archive, plainArchive := c.do("LB.ROTATE spread").String(), c.do("LB.ROTATE plain").String()
	compare(c, "spread", "plain", short...)
	compare(c, archive, plainArchive, short...)
	if info := c.do("LB.INFO spread").String(); !strings.Contains(info, "archives ["+archive+"]") {
		t.Errorf("LB.INFO gave %s, which lacks the archive", info)
	}
}
