package engine

import (
	"runtime"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"

	"pgregory.net/rapid"
)

// checkSize is valid only while no key waits to be reaped and no dry run has reshaped a value.
func (c *client) checkSize() {
	c.t.Helper()
	total, reader := 0, connect(c.t, c.engine)
	for reader.db = range Databases {
		if c.engine.space.Len(reader.db) == 0 {
			continue
		}
		for _, key := range reader.call("KEYS", "*").texts() {
			n, _ := strconv.Atoi(reader.call("MEMORY|USAGE", "", key).text)
			total += n
		}
	}
	for name := range c.engine.space.All(keyspace.InternalDB) { // Bans and tokens belong to no key of a client.
		key := c.engine.space.Find(keyspace.InternalDB, name)
		total += key.SizeBytes()
	}
	if got := c.engine.SizeBytes(); got != total {
		c.t.Fatalf("SizeBytes is %d, and the keys add up to %d", got, total)
	}
}

func TestSizeReturnsToZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		c.limitBytes = 1 << 20
		for range 15 {
			c.sendRandomWrites(m)
		}
		c.advance(m.time)
		// A flush would hide a miscount, since it starts afresh.
		for c.db = range Databases {
			for _, key := range c.run("KEYS *").texts() {
				c.pipeline(oneOf(m, argv{"DEL", key}, argv{"PEXPIRE", key, "1"}))
			}
			for _, template := range c.run("LB.TEMPLATE LIST").items {
				c.call("LB.TEMPLATE|DEL", "", template.items[0].text)
			}
			for bans := leaderboard.Bans(c.engine.space, c.db); bans.Len() > 0; bans = leaderboard.Bans(c.engine.space, c.db) {
				c.call("LB.UNBAN", string(bans.At(0).Member))
			}
		}
		c.advance(m.time + 2)
		c.run("LB.FEED OFF")
		feed := c.engine.space.Find(keyspace.InternalDB, []byte("feed")) // A feed that has been on keeps its last version.
		if left := c.engine.SizeBytes() - feed.SizeBytes(); left != 0 || feed.Exists() && feed.Content().SizeBytes() != 0 {
			t.Fatalf("%d bytes are left, and %d of the feed", left, feed.SizeBytes())
		}
	})
}

func allocatedBytes(run func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// An entry may hold a million such calls, and replay has to get through them.
func TestRefusingToCountAHugeStringDoesNotCopyIt(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.runAll("SET k 1; SETRANGE k 4000000 1")
	for _, line := range []string{"INCR k", "INCRBYFLOAT k 1", "INCREX k", "INCREX k BYFLOAT 1"} {
		if n := allocatedBytes(func() { c.run(line) }); n > 1<<20 {
			t.Errorf("%s allocated %d bytes", line, n)
		}
	}
}

// maxmemory bounds the process only if the counted size is close to the true one.
func TestSizeIsCloseToWhatTheHeapHolds(t *testing.T) {
	var manyMembers, manyLengths argv
	for i := range 130 {
		manyMembers = append(manyMembers, "1", "m"+strconv.Itoa(i)+"x")
		manyLengths = append(manyLengths, "1", strings.Repeat("x", 1+i%60*4))
	}
	long := strings.Repeat("x", 257)
	heapBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, args := range []argv{
		{"SET", "", "1"}, {"SET", "", "1", "EX", "1000"}, {"ZADD", "", "1", "a"}, {"ZADD", "", "1", long[:65]}, {"ZADD", "", "1", long},
		{"HSET", "", "a", "b"}, {"HSET", "", "a", long}, {"LB.CREATE", "", "RESET", "@daily"},
		append(argv{"ZADD", ""}, manyMembers...), append(argv{"ZADD", ""}, manyLengths...),
	} {
		c := newClient(t, board.DefaultLayout())
		c.call(args...) // The first call may load zone data.
		before := heapBytes()
		for i := range 2000 {
			args[1] = "k" + strconv.Itoa(i)
			c.call(args...)
			c.log = nil
		}
		if held, counted := heapBytes()-before, c.engine.SizeBytes(); held > counted*13/10 {
			t.Errorf("%.30s: the heap holds %d bytes, and %d are counted", strings.Join(args, " "), held, counted)
		}
	}
}
