package engine

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestReadWaitsForTheLogToExpireAKey(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("SET due 1 PXAT 100; SET other 1 PXAT 900")
	read := func(request *Request, now, want int) {
		t.Helper()
		if got := c.engine.Read(request, now); got != want || len(decodeReplies(request.Out.Buffer)) != want {
			t.Errorf("%q at %d: %d calls were answered with %q, want %d", request.Calls[1].Args, now, got, request.Out.Buffer, want)
		}
	}
	meeting := parseLines(`GET due; MGET other due; EXISTS due; TTL due; ZCARD due; TYPE due; SUNION due; MEMORY|USAGE x due;
		DBSIZE; KEYS *; SCAN 0; RANDOMKEY; WATCH due; EVAL_RO "return redis.call('GET','due')" 0`)
	for _, args := range meeting {
		read(c.request(argv{"GET", "other"}, args), 100, 2)
		read(c.request(argv{"GET", "other"}, args), 101, 1)
		read(c.request(args, args), 101, 0)
	}
	transaction := c.request(parseLines("SELECT 1; SELECT 0; GET due; SELECT 2")...)
	transaction.Calls = []Call{Exec(transaction.Calls, Watches{}), Nothing()}
	read(transaction, 101, 0)
	if transaction.DB != 0 {
		t.Errorf("a transaction that was put off selected database %d", transaction.DB)
	}
	c.advance(101)
	for _, args := range meeting {
		read(c.request(argv{"GET", "other"}, args), 101, 2)
	}
}

// fillExpiring sets the keys k0 to k(n-1), which are gone after time 100.
func (c *client) fillExpiring(n int) {
	args := argv{"MSETEX", strconv.Itoa(n)}
	for i := range n {
		args = append(args, "k"+strconv.Itoa(i), "v")
	}
	c.call(append(args, "PXAT", "100")...)
}

func TestKeysAreReapedUnreadAndAFewAtATime(t *testing.T) {
	c := newClient(t, tinyLayout())
	for c.db = range 2 {
		c.fillExpiring(300)
	}
	c.advance(100)
	if c.engine.HasExpired(100) || !c.engine.HasExpired(101) {
		t.Error("the keys are not due just after their deadline")
	}
	for _, want := range []int{256, 512, 600} {
		c.advance(101)
		stats := c.engine.Stats()
		if stats.ExpiredKeys != want || c.engine.HasExpired(101) != (want < 600) {
			t.Errorf("%d keys were reaped, want %d", stats.ExpiredKeys, want)
		}
		if stats.Databases != [Databases]DatabaseStats{} {
			t.Errorf("keys that wait to be reaped are counted: %v", stats.Databases[:2])
		}
		c.expectDump("")
		c.expect("RANDOMKEY", "$-1")
		c.expect("SCAN 0 COUNT 1000", `["0" []]`)
	}
	if size := c.engine.SizeBytes(); size != 0 {
		t.Errorf("%d bytes are left", size)
	}
}

// k999 sorts last, so it is still stored when each command runs.
func TestKeyThatWaitsToBeReapedIsMissingToWrites(t *testing.T) {
	for _, lines := range []string{
		"APPEND k999 x", "SET k999 x KEEPTTL", "SETNX k999 x", "INCR k999", "HSET k999 f v", "SADD k999 m", "ZADD k999 1 m",
		"PERSIST k999", "PEXPIRE k999 50", "DEL k999", "MOVE k999 1", "COPY k999 other", "RENAMENX live k999",
		"COPY live k999", "SUNIONSTORE k999 absent",
	} {
		for _, args := range []argv{parseLine(lines), asScript(parseLines(lines))} {
			c, bare := newClient(t, tinyLayout()), newClient(t, tinyLayout())
			c.fillExpiring(1000)
			c.runAll("SET live 1")
			bare.runAll("SET live 1")
			c.time, bare.time = 101, 101
			if got, want := c.call(args...), bare.call(args...); got.String() != want.String() {
				t.Errorf("%s: got %s, want %s", lines, got, want)
			}
			for range 4 {
				c.expectDump(bare.dump())
				c.advance(101)
			}
			c.checkSize()
		}
	}
}

func TestExpiredKeyNeverReturns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		c.fillExpiring(oneOf(m, 0, 0, 600)) // These keys delay the freeing of the others.
		for i, key := range modelKeys {
			c.call("SET", key, "v", "PXAT", strconv.Itoa(100+i))
		}
		gone := map[string]bool{}
		for step := range 25 {
			c.time = 80 + step + m.random.IntN(10)
			switch m.random.IntN(12) {
			case 0:
				c.restore(c.save(snapshotStepBytes))
			case 1:
				c.engine.Close()
				c.replay(c.log...)
			case 2:
				c.advance(m.random.IntN(110))
			}
			read := argv{"EXISTS", m.anyKey()}
			got := c.pipeline(oneOf(m, read, asScript([]argv{read})))[0].String()
			if exists := got == "1" || got == "[1]"; exists && gone[read[1]] {
				t.Fatalf("%q is back at %d", read[1], c.time)
			} else if !exists {
				gone[read[1]] = true
			}
		}
	})
}
