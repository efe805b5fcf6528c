package e2e

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestFollowerServesEverything(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	a, b, direct := followers[0].connect(), followers[1].connect(), leader.connect()

	a.do("HELLO 3")
	a.send("SELECT 2\r\nZADD board 1.5 ada\r\nZSCORE board ada\r\nSELECT 3\r\nZINCRBY board 2 ada\r\nNOSUCH\r\nZCARD board\r\nSELECT 0\r\n")
	a.expectNext("+OK", ":1", ",1.5", "+OK", ",2", "-ERR unknown", ":1", "+OK")
	a.send("MULTI\r\nINCR n\r\nCLIENT GETNAME\r\nEVAL \"return redis.call('incr','n')\" 0\r\nEXEC\r\n")
	a.expectNext("+OK", "+QUEUED", "+QUEUED", "+QUEUED", "[:1 nil :2]")
	a.expect("EVALSHA "+a.do(`SCRIPT LOAD "return redis.call('incr','n')"`).text+" 0", ":3")
	a.expect("WATCH n", "+OK")
	b.expect("INCR n", ":4")
	a.send("MULTI\r\nDEL n\r\nEXEC\r\nGET n\r\n")
	a.expectNext("+OK", "+QUEUED", "nil", "4")

	b.send("BZPOPMIN queue 0\r\n")
	followers[1].connect().awaitInfo("blocked_clients", 1)
	a.expect("ZADD queue 1 match", ":1")
	b.expectNext("[queue match 1]")

	b.do("SUBSCRIBE news")
	direct.do("SUBSCRIBE news")
	a.do("PUBLISH news hello")
	b.expectNext("[message news hello]")
	direct.expectNext("[message news hello]")

	cache := followers[1].connectTracking("")
	cache.expect("GET n", "4")
	a.do("INCR n")
	cache.expectNext(">[invalidate [n]]")
	// The leader did this read, so the follower cannot track it.
	cache.send("MULTI\r\nSET other 1\r\nGET n\r\nEXEC\r\n")
	cache.expectNext("+OK", "+QUEUED", "+QUEUED", "[+OK 5]", ">[invalidate [n]]")

	a.expect("SET brief 1 PX 1", "+OK")
	followers[1].expectEventually("EXISTS brief", ":0")
	a.expect("WAIT 2 0", ":2")
	expectContains(t, a.do("ROLE").String(), "[slave 127.0.0.1 :"+leader.port+" connected")
	expectContains(t, leader.ask("INFO replication"), "role:master", "connected_slaves:2", "port="+followers[0].port+",state=online")
	followers[1].kill()
	a.do("INCR n")
	a.expect("WAIT 1 0", ":1")
	a.expect("WAIT 2 50", ":1")
}

func TestFollowerGivesRedisReplies(t *testing.T) {
	redis := startRedis(t)
	c := startCluster(t, 3, "--election-timeout", "3000")
	_, followers := c.roles()
	w, s := newServerPair(t, followers[0].process, redis, "3"), newStream(99, false)
	for range 60 {
		var commands [][]string
		for range 15 {
			commands = append(commands, s.next()...)
		}
		w.run(commands...)
	}
	w.compareAllData()
	expectEqualData(c.nodes)
}

func TestReplicaOutOfTouchRefusesAndEmptiesCaches(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--replica-max-lag", "200")
	replica := c.join("--replica", "--replica-max-lag", "200")
	c.nodes[0].expectEventually("SET k v", "+OK")
	reader, cache := replica.connect(), replica.connectTracking("")
	reader.expect("READONLY", "+OK")
	eventually(t, "the replica has the key", func() bool { return reader.do("GET k").text == "v" })
	listener := replica.connect()
	listener.do("SUBSCRIBE news")
	c.isolate(replica)
	eventually(t, "the replica refuses", func() bool { return strings.HasPrefix(reader.do("GET k").String(), "-MASTERDOWN") })
	cache.expectNext(">[invalidate nil]")
	listener.expectClosed()
	c.nodes[0].expectEventually("SET k w", "+OK")
	c.heal()
	eventually(t, "the replica serves again", func() bool { return reader.do("GET k").text == "w" })
}

func TestWatchHoldsAcrossASnapshotInstall(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--replica-max-lag", "600000")
	leader, followers := c.roles()
	away, watchers := followers[0], map[string]*connection{}
	leader.expectEventually("MSET changed 1 same 1", "+OK")
	for _, key := range []string{"changed", "same", "fleeting"} {
		watchers[key] = away.connect()
		eventually(t, "the key is watched", func() bool { return watchers[key].do("WATCH "+key).kind == '+' })
	}
	waiter := away.connect()
	waiter.send("BZPOPMIN queue 0\r\n")
	away.connect().awaitInfo("blocked_clients", 1)

	c.isolate(away)
	leader.expectEventually("MSET changed 2 fleeting 1", "+OK")
	leader.expectEventually("DEL fleeting", ":1")
	leader.expectEventually("ZADD queue 1 match", ":1")
	truncateLogs(c.except(away))
	c.heal()
	away.awaitLog("loading a snapshot from the leader")
	waiter.expectNext("[queue match 1]")
	for key, want := range map[string]string{"changed": "nil", "same": "[+OK]", "fleeting": "nil"} {
		watchers[key].send("MULTI\r\nSET result 1\r\nEXEC\r\n")
		watchers[key].expectNext("+OK", "+QUEUED", want)
	}
	expectEqualData(c.nodes)
}

func TestWhatIsNotDoneIsSafeToSendAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	held, client := followers[0], followers[0].connect()
	client.expect("WATCH n", "+OK")

	// A script blocks the follower, so its reads fail although it could still forward writes.
	client.expect("CONFIG SET lua-time-limit 600000", "+OK")
	cpu := func() float64 {
		seconds, _ := strconv.ParseFloat(strings.Fields(strings.Split(held.ask("INFO cpu"), "used_cpu_user:")[1])[0], 64)
		return seconds
	}
	before := cpu()
	held.connect().send("EVAL_RO \"while true do end\" 0\r\n")
	eventually(t, "the script spins", func() bool {
		time.Sleep(100 * time.Millisecond)
		return cpu() > before+0.5
	})
	leader.expectEventually("SET other 1", "+OK")
	client.send("GET n\r\nINCR n\r\n")
	client.expectNext("-TRYAGAIN", "-TRYAGAIN")
	client.expect("SCRIPT KILL", "+OK")

	leader.kill()
	followers[1].kill()
	eventually(t, "the follower has no leader", func() bool { return client.info("master_link_status") == "down" })
	client.send("MULTI\r\nINCR n\r\nEXEC\r\n")
	client.expectNext("+OK", "+QUEUED", "nil")
	leader.start()
}

func TestFollowerGivesUpOnALeaderThatItOnlyHears(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	followers[0].expectEventually("SET k v", "+OK")
	c.stallAfter(leader.name, -1)
	for line, want := range map[string]string{"GET k": "-TRYAGAIN", "SET k w": "-"} {
		client := followers[0].connect()
		client.send(line + "\r\n")
		defer client.expectNext(want)
	}
}

func TestHandOversUnderWritesShowNoError(t *testing.T) {
	c := startCluster(t, 3, "--election-timeout", "3000")
	var writers sync.WaitGroup
	var stopping atomic.Bool
	var sent atomic.Int64
	for _, n := range slices.Repeat(c.nodes, 2) {
		client := n.connect()
		writers.Go(func() {
			for ; !stopping.Load(); sent.Add(1) {
				_, _ = io.WriteString(client, "INCR n\r\n")
				if r, err := readReply(client.reader); r.kind != ':' {
					t.Errorf("got %s and %v", r, err)
					return
				}
			}
		})
	}
	for _, n := range slices.Repeat(c.nodes, 5) {
		n.retryClusterCommand("transfer", n.name)
	}
	stopping.Store(true)
	writers.Wait()
	c.nodes[0].expectEventually("GET n", fmt.Sprint(sent.Load()))
}
