package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// longLen is enough members to make a command long.
const longLen = 40_000

// increments is a pipeline that changes n members of a board that fill has made, and adds as many.
func increments(key string, n int) string {
	var pipeline strings.Builder
	for i := range n {
		fmt.Fprintf(&pipeline, "ZINCRBY %s 7 %d\r\nZADD %[1]s %[2]d new:%[2]d\r\n", key, i*17)
	}
	return pipeline.String()
}

func TestEveryNodePrecomputesALongWrite(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, append([]string{"--log-level", "debug"}, slowElections...)...)
	leader, followers := c.roles()
	client := followers[0].connect()
	client.fill("a", longLen)
	// Each of these commands works on the result of the one before it.
	client.send("COPY a b\r\nZUNIONSTORE c 2 a b\r\nZREMRANGEBYRANK c 0 19999\r\nZSCORE c 20000\r\n")
	client.expectNext(":1", ":40000", ":20000", "40000")
	for _, n := range c.except() {
		for _, command := range []string{"copy", "zunionstore", "zremrangebyrank"} {
			n.awaitLog(`"applied a precomputed write" command=` + command)
		}
	}

	// A node that was down computes the writes as it applies them, and must reach the same data.
	followers[1].kill()
	leader.connect().send(increments("a", 2000))
	client.send("ZUNIONSTORE c 3 a b c\r\nZRANGESTORE b a 100 -100\r\nLB.LOAD c b\r\n")
	client.expectNext(":", ":", ":")
	followers[1].start()
}

func TestLongWriteIsAtomicWhenTheLeaderDies(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--log-level", "debug")
	leader, followers := c.roles()
	client := leader.connect()
	client.fill("a", longLen)
	client.send(strings.Repeat("ZUNIONSTORE sum 2 sum a\r\n", 50))
	followers[0].awaitLog("applied a precomputed write")
	leader.kill()
	leader.start()
	c.roles()
	// After any number of whole unions, the scores have the same ratio as in the source.
	const scoresMatch = `EVAL_RO "local n = tonumber(redis.call('zscore', 'sum', '1')); ` +
		`return redis.call('zcount', 'sum', n, 39999 * n) + redis.call('zscore', 'sum', '39999') / n" 0`
	followers[1].expectEventually(scoresMatch, ":79998")
}

func TestStreamedRangeIsOneMomentAndPrecedesItsInvalidation(t *testing.T) {
	t.Parallel()
	const members = 500_000 // The reply is larger than the sockets' buffers.
	p := start(t, t.TempDir())
	writer, reader := p.connect(), p.connectTracking("")
	writer.fill("board", members)
	reader.send("ZRANGE board 0 -1 WITHSCORES\r\nPING\r\n")
	_, err := reader.reader.Peek(1)
	must(t, err)
	writer.expect("ZREMRANGEBYRANK board -1000 -1", ":1000")
	writer.expect("ZADD board 499000.5 late", ":1")
	writer.expect("DEL board", ":1")
	rows := reader.receive().items
	if len(rows) != members {
		t.Fatalf("the reply has %d rows", len(rows))
	}
	for i, row := range rows {
		if row.items[0].text != strconv.Itoa(i) {
			t.Fatalf("row %d is %s", i, row)
		}
	}
	rest := []string{reader.receive().String(), reader.receive().String()}
	if !slices.Contains(rest, ">[invalidate [board]]") {
		t.Errorf("the reply was followed by %q", rest)
	}
}
