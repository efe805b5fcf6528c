package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func (c *connection) transact(lines ...string) string {
	c.t.Helper()
	c.expect("MULTI", "+OK")
	for _, line := range lines {
		c.expect(line, "+QUEUED")
	}
	return c.do("EXEC").String()
}

func repeated(format string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	return lines
}

func TestNoCommandTakesAClusterPastTheCeiling(t *testing.T) {
	t.Parallel()
	const maxMemoryBytes = 64 << 20
	c := startCluster(t, 3, "--maxmemory", "64mb", "--election-timeout", "3000")
	leader, followers := c.roles()
	leader.connect().expect("SETRANGE text 30000000 x", ":30000001")
	leader.connect().fill("board", 50_000)
	for _, n := range []*node{leader, followers[0]} {
		client := n.connect()
		for _, lines := range [][]string{repeated("SETRANGE k%d 104857600 x", 10), repeated("COPY text copy%d", 25), repeated("ZUNIONSTORE u%d 1 board", 200)} {
			expectContains(t, client.transact(lines...), "-EXECABORT", "OOM")
		}
		for _, line := range []string{
			"SETRANGE k 500000000 x", "ZRANDMEMBER board -30000000", `EVAL "for i = 1, 25 do redis.call('copy', 'text', i) end" 0`,
		} {
			if got := client.do(line).String(); !strings.HasPrefix(got, "-OOM") {
				t.Errorf("%s gave %.100q", line, got)
			}
		}
		client.expect("DBSIZE", ":2")
	}
	for _, n := range c.nodes {
		n.expectPeakBelowCeiling(maxMemoryBytes)
	}
}

func TestARestartDoesNotCountTheLogAsUsedMemory(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	c := p.connect()
	for range 25 {
		c.setLarge("k", 1<<20)
	}
	before := c.infoNumber("used_memory")
	p.kill()
	if after := start(t, dir).connect().infoNumber("used_memory"); after > before+2<<20 {
		t.Errorf("used_memory went from %d to %d", before, after)
	}
}

// Values of one size cannot use the holes that those of another size have left.
func TestHolesInTheHeapCountTowardsTheCeiling(t *testing.T) {
	p := start(t, t.TempDir(), "--maxmemory", "64mb")
	c := p.connect()
	for _, sizeBytes := range []int{400, 480, 570, 680, 800, 1000, 1150, 1400, 1750, 2000} {
		value := strings.Repeat("x", sizeBytes)
		var deleted []string
		for n, fits := 0, true; fits; {
			args := []string{"MSET"}
			for ; len(args) < 1000; n++ {
				key := fmt.Sprint(sizeBytes, ":", n)
				args = append(args, key, value)
				if n%(8000/sizeBytes) != 0 {
					deleted = append(deleted, key)
				}
			}
			c.send(encode(args...))
			fits = c.receive().kind == '+'
		}
		for keys := range slices.Chunk(deleted, 5000) {
			c.send(encode(append([]string{"DEL"}, keys...)...))
			c.expectNext(":")
		}
	}
	p.expectPeakBelowCeiling(64 << 20)
	c.expect("FLUSHALL", "+OK")
	p.retryUntilReply("SET k v", "+OK")
}

func TestAFollowerSendsAScriptsSourceOnlyOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	const calls, sourceBytes = 100, 100_000
	client := followers[0].connect()
	client.send(encode("SCRIPT", "LOAD", "return redis.call('incr', 'n') --"+strings.Repeat("x", sourceBytes)))
	sha := client.receive().text
	followers[0].awaitNewestLevel()
	// Sending the source with every call would take 10 MB. The calls alone take 5 KB. They stay under 300
	// KB even if a slow leader runs them one at a time, which makes the follower resend the rest after
	// each.
	c.stallAfter(leader.name, 20*sourceBytes)
	client.send(strings.Repeat("EVALSHA "+sha+" 0\r\n", calls))
	for i := range calls {
		client.expectNext(fmt.Sprint(":", i+1))
	}
}

func TestALargeValueCrossesSlowLinksInParts(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	before := leader.status()
	c.slowDown(leader, 0, fiftyMegabits)
	followers[0].connect().setLarge("large", 12<<20)
	c.heal()
	leader.expectToLeadIn(before.Term)
	if entries := leader.status().LastIndex - before.LastIndex; entries < 12 {
		t.Errorf("it took %d entries", entries)
	}
	followers[1].kill()
	followers[1].start()
	followers[1].expectEventually("STRLEN large", fmt.Sprint(":", 12<<20))
}
