package engine

import (
	"strconv"
	"testing"
)

// probes holds a command for each path on which a transaction's watches are checked.
var probes = map[string]argv{
	"read":     {"GET", "probe"},
	"logged":   {"SET", "probe", "1"},
	"scripted": {"EVAL", "return redis.call('SET', 'probe', 1)", "0"},
}

func TestWatchAbortsOnlyAfterAChange(t *testing.T) {
	for _, test := range []struct {
		before, between string
		time            int // at the transaction
		aborts          bool
	}{
		{"SET k 1", "SET k 1", 0, true},
		{"SET k 1", "INCR k; DECR k", 0, true},
		{"SET k 1", "PEXPIRE k 500", 0, true},
		{"SET k 1 PX 500", "PERSIST k", 0, true},
		{"SET k 1", "DEL k", 0, true},
		{"SET k 1", "DEL k; SET k 1", 0, true},
		{"HSET k f 1 g 2", "HDEL k f", 0, true},
		{"SADD k a b", "SPOP k", 0, true},
		{"ZADD k 1 a", "ZINCRBY k 1 a", 0, true},
		{"", "SET k 1", 0, true},
		{"", "SET k 1; DEL k", 0, true},
		{"", "SADD k a; SREM k a", 0, true},
		{"", "SET k 1; FLUSHALL", 0, true},
		{"", "SET k 1 PXAT 100", 101, true},
		{"SET k 1 PXAT 100", "", 101, true},
		{"SET k 1", "FLUSHDB", 0, true},
		{"SET k 1", "FLUSHALL; SET k 1", 0, true},
		{"SET k 1", "RENAME k other", 0, true},
		{"SET k 1", "RENAME k other; RENAME other k", 0, true},
		{"SET other 1; SET k 1", "RENAME other k", 0, true},
		{"SET other 1", "RENAME other k; RENAME k other", 0, true},
		{"SET k 1", "MOVE k 1", 0, true},
		{"SET k 1", `EVAL "redis.call('DEL','k') redis.call('SET','k',1)" 0`, 0, true},

		{"SET k 1", "SET other 1; DEL other; COPY k other; GET k", 0, false},
		{"SET k 1", "SETNX k 2; SET k 2 NX; PERSIST k; PEXPIRE k 5 XX; RENAME k k; GETEX k; SETRANGE k 0 \"\"", 0, false},
		{"SET k 1", "SELECT 1; SET k 2; FLUSHDB; SELECT 0", 0, false},
		{"HSET k f 1", "HDEL k g; HSETNX k f 2", 0, false},
		{"SADD k a", "SADD k a; SREM k b; SPOP k 0; SMOVE k k a; SMOVE k other b", 0, false},
		{"ZADD k 1 a", "ZADD k 1 a; ZADD k GT 0 a; ZREM k b; ZREMRANGEBYSCORE k 5 6; ZPOPMIN k 0", 0, false},
		{"", "DEL k; ZADD k XX 1 a; SUNIONSTORE k absent; SET other 1; DEL other", 0, false},
		{"SET k 1; DEL k; SET other 1", "FLUSHALL", 0, false},
		{"SET k 1 PXAT 100", "", 100, false},
		{"SET k 1", `EVAL "return redis.call('SETNX','k',2)" 0`, 0, false},
	} {
		for path, probe := range probes {
			c := newClient(t, tinyLayout())
			c.runAll(test.before + "; WATCH k")
			c.runAll(test.between)
			c.restore(c.save(100))
			c.time = test.time
			if got := c.exec(probe); got.null != test.aborts {
				t.Errorf("%s; WATCH k; %s: the %s transaction got %s", test.before, test.between, path, got)
			}
			follower := newClient(t, tinyLayout())
			follower.replay(c.log...)
			follower.expectState(c.state())
		}
	}
}

func TestWatchSeesEarlierCallsOfItsBatch(t *testing.T) {
	for _, test := range []struct {
		before, between string
		aborts          bool
	}{
		{"SET k 1", "SET k 1", true},
		{"SET k 1", "FLUSHALL", true},
		{"", "SET k 1; DEL k", true},
		{"", "SET k 1; FLUSHALL", true},
		{"SET other 1", "RENAME other k; RENAME k other", true},
		{"SET k 1", "SETNX k 2; SET other 1", false},
	} {
		for _, hasScript := range []bool{false, true} {
			c := newClient(t, tinyLayout())
			c.runAll(test.before + "; WATCH k")
			request := c.request(probes["logged"])
			request.Calls = []Call{Exec(request.Calls, request.Watches)}
			requests := []*Request{c.request(parseLines(test.between)...), request}
			if hasScript {
				c.apply(c.dryRun(requests...))
			} else {
				c.apply(&Batch{Requests: requests})
			}
			if got := decodeReplies(request.Out.Buffer)[0]; got.null != test.aborts {
				t.Errorf("%s, with a script %t: got %s", test.between, hasScript, got)
			}
			c.expect("EXISTS probe", flag(!test.aborts).String())
		}
	}
}

func TestWatchOfAKeyThatWaitsToBeReaped(t *testing.T) {
	c := newClient(t, tinyLayout())
	early := connect(t, c.engine)
	early.run("WATCH k999")
	c.fillExpiring(1000)
	c.time = 101
	c.run("WATCH k999")
	for earlyWatches, watches := early.watches, c.watches; c.engine.HasExpired(101); {
		early.watches, c.watches = earlyWatches, watches
		if got := early.exec(probes["read"]); !got.null {
			t.Errorf("a watch that missed the key's whole life got %s", got)
		}
		if got := c.exec(probes["logged"]); got.null {
			t.Error("reaping counted as a change")
		}
	}
}

func TestWatchOlderThanEveryTombstoneAborts(t *testing.T) {
	const tombstones = 1 << 16
	c := newClient(t, tinyLayout())
	watch := func(key string) Watches {
		c.watches = Watches{}
		c.call("WATCH", key)
		return c.watches
	}
	c.run("SET live 1")
	missed, untouched, live := watch("k"), watch("absent"), watch("live")
	c.runAll("SET k 1; DEL k")
	recent := watch("k")
	churn := func(n int) {
		set, del := argv{"MSET"}, argv{"DEL"}
		for i := range n {
			set, del = append(set, strconv.Itoa(i), "v"), append(del, strconv.Itoa(i))
		}
		c.pipeline(set, del)
	}
	expect := func(name string, watches Watches, aborts bool) {
		t.Helper()
		c.watches = watches
		if c.exec(probes["logged"]).null != aborts {
			t.Errorf("the %s watch: aborted is not %t", name, aborts)
		}
	}
	churn(tombstones - 1)
	expect("untouched", untouched, false)
	churn(1)
	for range 2 {
		expect("missed", missed, true)
		expect("untouched", untouched, true)
		expect("live", live, false)
		expect("recent", recent, false)
		c.restore(c.save(snapshotStepBytes))
	}
}

func TestTransactionGoesOnAfterAnErrorAndIsOneEntry(t *testing.T) {
	c := newClient(t, tinyLayout())
	got := c.exec(parseLines("SET k a; INCR k; SELECT 1; SADD k m; SCARD k")...)
	if want := "[+OK -ERR value is not an integer or out of range +OK 1 1]"; got.String() != want || c.db != 1 {
		t.Errorf("got %s in database %d", got, c.db)
	}
	c.exec(parseLines("SCARD k; KEYS *")...)
	if len(c.log) != 1 {
		t.Errorf("a transaction that writes and one that reads made %d entries", len(c.log))
	}
}
