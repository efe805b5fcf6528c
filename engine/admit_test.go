package engine

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/board"
)

// newClientNearItsLimit has two boards of 3.5 MB that hold different members, and workBytes of free memory.
func newClientNearItsLimit(t *testing.T, workBytes int) *client {
	c := newClient(t, board.DefaultLayout())
	c.upgrade()
	for _, key := range []string{"a", "b"} {
		args := argv{"ZADD", key}
		for i := range 50_000 {
			args = append(args, strconv.Itoa(i), strconv.Itoa(i)+strings.Repeat(key, 29)+".") // A name that ends in hex digits would be stored as a number.
		}
		c.call(args...)
	}
	c.leaveFreeBytes(workBytes)
	return c
}

func (c *client) leaveFreeBytes(workBytes int) {
	c.engine.SetMemoryLimit(c.engine.SizeBytes() + workBytes*allShares/workShare)
}

func TestAWriteThatWouldPassTheLimitNeverReachesTheLog(t *testing.T) {
	c := newClientNearItsLimit(t, 10<<20)
	numbered := func(n int, lines string) (all string) {
		for i := range n {
			all += "; " + strings.ReplaceAll(lines, "#", strconv.Itoa(i))
		}
		return all
	}
	copies := func(source string) string { return numbered(25, "COPY "+source+" copy#") }
	for _, lines := range []string{
		"SETRANGE k 104857600 x",
		"SETRANGE k 6000000 x; SETRANGE l 6000000 x",
		"SETRANGE k 1000000 x" + copies("k"),
		"SET k " + strings.Repeat("x", 1<<20) + copies("k"),
		"SET k " + strings.Repeat("x", 6<<20),
		"PING" + copies("a"),
		"RENAME a moved" + copies("moved"),
		"MOVE a 1; SELECT 1" + copies("a"),
		"LB.CREATE a; LB.ROTATE a" + copies("a:season:1"),
		"ZUNIONSTORE d 2 a b",
		numbered(25, "SETRANGE k 3000000 x; RENAME k r#"),
		numbered(16, "SELECT #; SETRANGE k 3000000 x"),
		"ZADD x 1 a" + numbered(56, "LB.LOAD x x") + "; SETRANGE k 30000000 x",
		strings.Repeat("ZRANGESTORE d a 0 -1; ZDIFFSTORE e 1 d; ", 2),
		strings.Repeat("ZADD k 1 "+strings.Repeat("x", 65)+"; RENAME k l; ", 4000),
	} {
		sizeBytes, commands, want := c.engine.SizeBytes(), parseLines(lines), "-OOM"
		var got reply
		if len(commands) > 1 {
			got, want = c.exec(commands...), "-EXECABORT Transaction discarded because of: OOM"
		} else {
			got = c.call(commands[0]...)
		}
		if entry := c.log[len(c.log)-1]; !strings.HasPrefix(got.String(), want) || len(entry) > 16 || c.engine.SizeBytes() != sizeBytes {
			t.Errorf("%.60s: got %.80s, and an entry of %d bytes", lines, got, len(entry))
		}
	}
}

func TestWritesThatFitAreAdmitted(t *testing.T) {
	c := newClientNearItsLimit(t, 10<<20)
	c.expect("COPY a same", "1")
	for _, lines := range []string{
		"ZUNIONSTORE d 3 a same a",
		"ZINTERSTORE d 3 a b missing",
		"SETRANGE d 1000000 x" + strings.Repeat("; SETRANGE d 999 y; APPEND d z", 100),
		"ZADD a 1 new" + strings.Repeat("; ZRANGESTORE d a 0 9", 100),
		strings.Repeat("ZRANGESTORE d a 0 5000; ", 10),
		"ZADD a 2 newer" + strings.Repeat("; ZRANGESTORE d a 500 510 BYSCORE", 100),
		"ZPOPMAX a 1000",
		"LB.LOAD d b",
		"DEL a small" + strings.Repeat("; APPEND small y; DEL small", 10),
	} {
		c.run("DEL d")
		c.leaveFreeBytes(10 << 20)
		if got := c.exec(parseLines(lines)...); got.marker != '*' || strings.Contains(got.String(), "OOM") {
			t.Errorf("%.60s: got %.80s", lines, got)
		}
	}
}

// Such a transaction may abort, so the memory estimate cannot tell in which database the later calls run.
func TestASpanEndsAfterAWatchedTransactionThatSelects(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.call("WATCH", "w")
	for _, lines := range []string{"SELECT 1; SET q 1", "SELECT 1"} {
		request := c.request(parseLines("SET a 1; COPY a b")...)
		request.Calls = slices.Insert(request.Calls, 1, Exec(c.request(parseLines(lines)...).Calls, c.watches))
		if span := c.engine.NextSpan(request); span.To > 2 {
			t.Errorf("%s: got %+v", lines, span)
		}
	}
}

func TestDeletesAndSmallReadsGoOnWithNoMemoryLeft(t *testing.T) {
	c := newClientNearItsLimit(t, 0)
	for _, line := range []string{
		"ZADD a 1 new", "RENAME a a-much-longer-name", "EXPIRE a 100", `EVAL "redis.call('zrem', 'a', 'x') redis.call('set', 'k', 1)" 0`,
	} {
		expectPrefix(t, c.run(line), "-OOM")
	}
	c.expect("ZREMRANGEBYRANK a 0 9", "10")
	c.expect(`EVAL_RO "return 1" 0`, "1")
	c.expect(`EVAL "return redis.call('del', 'b')" 0`, "1")
}

func TestAPopWhoseReplyWouldNotFitKeepsItsMembers(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	args := argv{"ZADD", "k"}
	for i := range 100 {
		args = append(args, "1", strconv.Itoa(i)+strings.Repeat("x", 100_000))
	}
	c.call(args...)
	c.leaveFreeBytes(1 << 20)
	for _, line := range []string{"ZPOPMAX k 999999999", "ZMPOP 2 missing k MIN COUNT 100", "BZMPOP 0 1 k MIN COUNT 100"} {
		expectPrefix(t, c.run(line), "-OOM")
	}
	c.expect("ZCARD k", "100")
}

func TestAForwardedPopIsEitherRefusedOrAnswered(t *testing.T) {
	args, outcomes := argv{"ZADD", "k"}, map[string]bool{}
	for i := range 100 {
		args = append(args, "1", strconv.Itoa(i)+strings.Repeat("x", 100_000))
	}
	for workBytes := 20 << 20; workBytes < 50<<20; workBytes += 4 << 20 {
		c := newClient(t, board.DefaultLayout())
		c.call(args...)
		c.leaveFreeBytes(workBytes)
		forwarder := c.engine.NewForwarder()
		forwarder.Add(c.request(parseLine("ZPOPMAX k 100")))
		requests, release, _ := c.engine.Receive(forwarder.Message(false))
		outcomes[c.send(&requests[0])[0].String()[:4]] = true
		release()
	}
	if len(outcomes) != 2 || !outcomes["-OOM"] || !outcomes[`["9x`] {
		t.Errorf("the replies start with %v", outcomes)
	}
}

func TestAReadIsRefusedBeforeItBuildsALargeResult(t *testing.T) {
	c := newClientNearItsLimit(t, 1<<20)
	c.limitBytes = 100 << 20
	for line, want := range map[string]string{"ZUNION 2 a b": "-OOM", "ZRANDMEMBER a -10000000": "-" + string(errReplyTooLarge)} {
		if n := allocatedBytes(func() { expectPrefix(t, c.run(line), want) }); n > 1<<20 {
			t.Errorf("%s allocated %d bytes", line, n)
		}
	}
	if reserved := c.engine.memory.reservedBytes.Load(); reserved != 0 {
		t.Errorf("%d bytes stay reserved", reserved)
	}
}

func TestAScriptThatWouldPassTheLimitChangesNothing(t *testing.T) {
	c := newClientNearItsLimit(t, 20<<20)
	for _, body := range []string{
		"for i = 1, 25 do redis.pcall('copy', 'a', i) end",
		"redis.call('setrange', 'k', 104857600, 'x')",
		"local s = string.rep('x', 1e6) for i = 1, 50 do redis.call('hset', 'h', i, s) end",
	} {
		expectPrefix(t, c.call("EVAL", "redis.call('del', 'b') "+body, "0"), "-OOM Script")
		c.expect("DBSIZE", "2")
	}
	const build = "local t = {} for i = 1, ARGV[1] do t[i] = string.rep('x', 1000) .. i end return #t"
	expectPrefix(t, c.call("EVAL_RO", build, "0", "50000"), "-OOM Script")
	expectPrefix(t, c.call("EVAL_RO", build, "0", "3000"), "3000")
}

func TestWhatASnapshotKeepsAliveCountsTowardsTheLimit(t *testing.T) {
	for _, lines := range []string{"FLUSHALL", "DEL a b", "ZREMRANGEBYRANK a 0 -5; ZREMRANGEBYRANK b 0 39000"} {
		c := newClientNearItsLimit(t, 2<<20)
		snapshot := c.engine.Snapshot()
		c.runAll(lines)
		expectPrefix(t, c.run("SETRANGE k 3500000 x"), "-OOM")
		snapshot.Close()
		c.expect("SETRANGE k 3500000 x", "3500001")
	}
}

func TestAForwardedScriptTravelsOnceAndOnlyIfTheLeaderLacksIt(t *testing.T) {
	follower, leader := newClient(t, tinyLayout()), newClient(t, tinyLayout())
	source := "return redis.call('incr', 'n') --" + strings.Repeat("x", 100_000)
	sha, _ := follower.engine.LoadScript([]byte(source))
	forwarder := follower.engine.NewForwarder()
	forwarder.Add(follower.request(append(slices.Repeat([]argv{{"EVALSHA", sha, "0"}}, 99), argv{"EVAL", source, "0"})...))
	if _, _, err := leader.engine.Receive(forwarder.Message(false)); !errors.Is(err, ErrSourcesNeeded) {
		t.Fatalf("got %v", err)
	}
	for _, withSources := range []bool{true, false} {
		message := bytes.Clone(forwarder.Message(withSources))
		requests, release, err := leader.engine.Receive(message)
		if err != nil || len(message) > 2*len(source) || !withSources && len(message) > len(source)/10 {
			t.Fatalf("a message of %d bytes gave %v", len(message), err)
		}
		if !withSources {
			leader.engine.FlushScripts()
		}
		leader.runScripts(&requests[0])
		release()
	}
	leader.expect("GET n", `"200"`)
}
