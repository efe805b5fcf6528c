package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"rankd/engine/slot"
)

func (s *shards) moveKey(key, target string) {
	s.t.Helper()
	s.move(fmt.Sprint(slot.Of([]byte(key))), target)
}

// startWaiting sends a blocking command, and returns once the node has so many clients waiting.
func (n *node) startWaiting(line string, waiting int) *connection {
	n.t.Helper()
	c := n.connect()
	c.send(line + "\r\n")
	n.connect().awaitInfo("blocked_clients", waiting)
	return c
}

func TestPushesAndWaitsCrossGroups(t *testing.T) {
	t.Parallel()
	s := startShards(t, 3, 1)
	s.spread()
	for _, check := range []func(*testing.T, *shards){
		checkMessagesCrossGroups, checkShardChannelsFollowTheirSlot, checkEventsCrossGroups, checkTrackingCrossesGroups,
		checkMovesInvalidate, checkWaitsCrossGroups, checkStreamsAreReadAcrossGroups, checkWaitsFollowAMove,
		checkEachElementIsPoppedOnce, checkTopListsFollowAMove, checkADownGroupAffectsOnlyItsKeys, checkWaitsKeepToTheirRights,
	} {
		check(t, s)
	}
}

func (s *shards) firstNodes() (a, b, c *node) {
	return s.groups[0].nodes[0], s.groups[1].nodes[0], s.groups[2].nodes[0]
}

func checkMessagesCrossGroups(_ *testing.T, s *shards) {
	n1, n2, n3 := s.firstNodes()
	plain, both := n1.connect(), n3.connectCluster()
	plain.do("SUBSCRIBE news")
	both.do("PSUBSCRIBE n*")
	both.do("SUBSCRIBE news")
	// The transaction and the script publish through other groups than the bare commands do.
	var pipeline strings.Builder
	in1, in3 := s.keyIn("g1", "k"), s.keyIn("g3", "k")
	const rounds = 10
	for i := 0; i < 3*rounds; i += 3 {
		fmt.Fprintf(&pipeline, "PUBLISH news %d\r\nMULTI\r\nINCR %s\r\nPUBLISH news %d\r\nEXEC\r\n", i, in1, i+1)
		pipeline.WriteString(encode("EVAL", "return redis.call('publish','news',ARGV[1])", "1", in3, fmt.Sprint(i+2)))
	}
	n2.connect().send(pipeline.String())
	for i := range 3 * rounds {
		plain.expectNext(fmt.Sprintf("[message news %d]", i))
		both.expectNext(fmt.Sprintf("[message news %d]", i), fmt.Sprintf("[pmessage n* news %d]", i))
	}
	publisher := n2.connectCluster()
	for i := range 20 {
		plain.expect(fmt.Sprint("SUBSCRIBE c", i), fmt.Sprintf("[subscribe c%d :%d]", i, i+2))
		publisher.do(fmt.Sprint("PUBLISH c", i, " first"))
		plain.expectNext(fmt.Sprintf("[message c%d first]", i))
	}
}

func checkShardChannelsFollowTheirSlot(t *testing.T, s *shards) {
	n1, n2, n3 := s.firstNodes()
	channel := s.keyIn("g2", "room")
	plain, clustered := n1.connect(), n2.connectCluster()
	plain.do("SSUBSCRIBE " + channel)
	clustered.do("SSUBSCRIBE " + channel)
	expectContains(t, n1.connectCluster().do("SSUBSCRIBE "+channel).String(), "-MOVED")
	n3.ask("SPUBLISH " + channel + " a")
	plain.expectNext("[smessage " + channel + " a]")
	clustered.expectNext("[smessage " + channel + " a]")
	s.moveKey(channel, "g3")
	clustered.expectNext("[sunsubscribe " + channel + " :0]")
	n3.connectCluster().do("SPUBLISH " + channel + " b")
	plain.expectNext("[smessage " + channel + " b]")
}

func checkEventsCrossGroups(_ *testing.T, s *shards) {
	n1, n2, _ := s.firstNodes()
	c, plain, clustered := n2.connect(), n1.connect(), n1.connectCluster()
	plain.do("PSUBSCRIBE __keyevent@0__:*")
	clustered.do("PSUBSCRIBE __keyevent@0__:*")
	n1.ask("CONFIG SET notify-keyspace-events E$g")
	own, foreign := s.keyIn("g1", "event"), s.keyIn("g3", "event")
	c.do("RPUSH {" + foreign + "}list unselected")
	c.do("SET " + foreign + " 1")
	plain.expectNext("[pmessage __keyevent@0__:* __keyevent@0__:set " + foreign + "]")
	s.moveKey(foreign, "g2")
	c.do("SET " + own + " 1")
	plain.expectNext("[pmessage __keyevent@0__:* __keyevent@0__:set " + own + "]")
	clustered.expectNext("[pmessage __keyevent@0__:* __keyevent@0__:set " + own + "]")
	n1.ask(`CONFIG SET notify-keyspace-events ""`)
}

func checkTrackingCrossesGroups(_ *testing.T, s *shards) {
	n1, _, n3 := s.firstNodes()
	a, b, unread := s.keyIn("g2", "t:a"), s.keyIn("g3", "t:b"), s.keyIn("g2", "t:c")
	c, listener := n3.connect(), n1.connect()
	reader, in, all := n1.connectTracking(""), n1.connectTracking("OPTIN"), n1.connectTracking("BCAST PREFIX t:a PREFIX t:b")
	redirected := n1.connectTracking("REDIRECT " + listener.do("CLIENT ID").text)
	listener.do("SUBSCRIBE __redis__:invalidate")
	for range 3 {
		reader.do("MGET " + a + " " + b)
		redirected.do("GET " + b)
		in.send(fmt.Sprintf("GET %s\r\nCLIENT CACHING yes\r\nMULTI\r\nPTTL %s\r\nGET %[2]s\r\nEXEC\r\n", unread, a))
		in.expectNext("", "+OK", "+OK", "+QUEUED", "+QUEUED", "[")
		reader.expectInvalidated()
		in.expectInvalidated()
		c.do("INCR " + unread)
		c.do("INCR " + a)
		for _, cache := range []*connection{reader, in, all} {
			cache.expectNext(">[invalidate [" + a + "]]")
		}
		c.do("INCR " + b)
		reader.expectNext(">[invalidate [" + b + "]]")
		all.expectNext(">[invalidate [" + b + "]]")
		listener.expectNext("[message __redis__:invalidate [" + b + "]]")
	}
	reader.do("GET " + b)
	n3.connectCluster().expect("FLUSHALL", "+OK")
	reader.expectNext(">[invalidate nil]")
	all.expectNext(">[invalidate nil]")

	leaver := n1.connectTracking("")
	leaver.do("GET " + b)
	c.awaitInfo("tracking_total_keys", 1)
	c.awaitInfo("tracking_clients", 0)
	for _, cache := range []*connection{reader, in, all, redirected, leaver} {
		cache.send("CLIENT TRACKING off\r\n")
	}
	c.awaitInfo("tracking_total_keys", 0)
}

func checkMovesInvalidate(_ *testing.T, s *shards) {
	n1, n2, n3 := s.firstNodes()
	key := s.keyIn("g2", "moving")
	n1.ask("SET " + key + " 1")
	clustered, clusteredAll := n2.connectCluster(), n2.connectCluster()
	clustered.run("HELLO 3; CLIENT TRACKING on")
	clusteredAll.run("HELLO 3; CLIENT TRACKING on BCAST")
	readers := []*connection{n1.connectTracking(""), n2.connectTracking(""), n3.connectTracking("")}
	for _, reader := range append(readers, clustered) {
		reader.expect("GET "+key, "1")
	}
	s.moveKey(key, "g3")
	clusteredAll.expectNext(">[invalidate nil]")
	for _, reader := range append(readers, clustered) {
		reader.expectNext(">[invalidate [" + key + "]]")
	}
	for _, reader := range readers {
		reader.expect("GET "+key, "1")
	}
	n1.ask("SET " + key + " 2")
	for _, reader := range readers {
		reader.expectNext(">[invalidate [" + key + "]]")
	}
}

func checkWaitsCrossGroups(t *testing.T, s *shards) {
	n1, _, n3 := s.firstNodes()
	own, a, b := s.keyIn("g1", "q"), s.keyIn("g2", "q"), s.keyIn("g3", "q")
	c := n3.connect()
	var waiters []*connection
	for i := range 3 {
		waiters = append(waiters, n1.startWaiting("BLPOP "+a+" 0", i+1))
	}
	c.do("RPUSH " + a + " 0 1 2")
	for i, waiter := range waiters {
		waiter.expectNext(fmt.Sprintf("[%s %d]", a, i))
	}

	all := own + " " + a + " " + b
	c.run("RPUSH " + b + " low; RPUSH " + a + " high")
	c.expect("BRPOP "+all+" 0", "["+a+" high]")
	c.expect("BLMPOP 0 3 "+all+" LEFT COUNT 5", "["+b+" [low]]")
	c.expect("BLPOP "+all+" 0.01", "nil")
	c.pipeline("BZPOPMIN "+all+" -1", "BLMPOP 0.001 3 "+all+" LEFT COUNT 0", "XREAD COUNT x STREAMS "+all+" 0 0 0")
	c.expectNext("-ERR timeout is negative", "-ERR count should be greater than 0", "-ERR value is not an integer")
	for _, key := range []string{own, a, b} {
		waiter := n1.startWaiting("BZPOPMIN "+all+" 0", 1)
		c.do("ZADD " + key + " 1 m")
		waiter.expectNext("[" + key + " m 1]")
	}
	waiter := n1.startWaiting("BLMOVE "+a+" {"+a+"}done LEFT RIGHT 0", 1)
	c.do("RPUSH " + a + " job")
	waiter.expectNext("job")
	expectContains(t, c.do("BLMOVE "+a+" "+b+" LEFT RIGHT 0").String(), "-CROSSSLOT")
	expectContains(t, c.do("BZPOPMIN "+own+" {"+a+"}done 0").String(), "-WRONGTYPE")

	id := waiter.do("CLIENT ID").text
	waiter.send("BLPOP " + all + " 0\r\n")
	n1.expectEventually("CLIENT UNBLOCK "+id+" ERROR", ":1")
	waiter.expectNext("-UNBLOCKED")
	must(t, n1.startWaiting("BLPOP "+all+" 0", 1).Close())
	n1.connect().awaitInfo("blocked_clients", 0)
	c.do("RPUSH " + a + " kept")
	waiter.expect("BLPOP "+a+" 0", "["+a+" kept]")
}

func checkStreamsAreReadAcrossGroups(t *testing.T, s *shards) {
	n1, _, n3 := s.firstNodes()
	a, b := s.keyIn("g2", "s"), s.keyIn("g3", "s")
	c := n3.connect()
	c.run("XADD " + a + " 1-1 f old; XADD " + b + " 1-1 f old")
	both := "STREAMS " + a + " " + b
	c.expect("XREAD "+both+" 0 0", "[["+a+" [[1-1 [f old]]]] ["+b+" [[1-1 [f old]]]]]")
	c.expect("XREAD "+both+" 1-1 1-1", "nil")
	expectContains(t, c.do("XREAD "+both+" 0 bad").String(), "-ERR Invalid stream ID")
	reader := n1.startWaiting("XREAD BLOCK 0 "+both+" $ $", 1)
	c.do("XADD " + b + " 2-1 f new")
	reader.expectNext("[[" + b + " [[2-1 [f new]]]]]")
	reader.do("HELLO 3")
	reader.expect("XREAD COUNT 1 "+both+" 0 0", n1.connectTracking("OPTIN").do("XREAD COUNT 1 "+both+" 0 0").String())

	c.run("XGROUP CREATE " + a + " g $; XGROUP CREATE " + b + " g $")
	first := n1.startWaiting("XREADGROUP GROUP g one COUNT 1 BLOCK 0 "+both+" > >", 1)
	second := n1.startWaiting("XREADGROUP GROUP g two COUNT 1 BLOCK 0 STREAMS "+a+" >", 2)
	c.run("XADD " + a + " 3-1 f x; XADD " + a + " 4-1 f y")
	first.expectNext("[[" + a + " [[3-1 [f x]]]]]")
	second.expectNext("[[" + a + " [[4-1 [f y]]]]]")
}

func checkWaitsFollowAMove(_ *testing.T, s *shards) {
	n1, n2, n3 := s.firstNodes()
	key := s.keyIn("g2", "travels")
	stream := "{" + key + "}s"
	n1.ask("XADD " + stream + " 1-1 f old")
	var poppers, readers []*connection
	for _, n := range []*node{n1, n2, n3} {
		poppers = append(poppers, n.startWaiting("BLPOP "+key+" 0", 1))
		readers = append(readers, n.startWaiting("XREAD BLOCK 0 STREAMS "+stream+" $", 2))
	}
	clustered := n2.connectCluster()
	clustered.send("BLPOP " + key + " 0\r\n")
	n2.connect().awaitInfo("blocked_clients", 3)
	s.moveKey(key, "g3")
	clustered.expectNext("-MOVED")
	n1.connect().run("RPUSH " + key + " x x x x; XADD " + stream + " 2-1 f new")
	for i := range poppers {
		poppers[i].expectNext("[" + key + " x]")
		readers[i].expectNext("[[" + stream + " [[2-1 [f new]]]]]")
	}
	n1.connect().expect("LLEN "+key, ":1")
}

func checkEachElementIsPoppedOnce(t *testing.T, s *shards) {
	const jobs, workers = 120, 6
	nodes, keys := s.all(), []string{s.keyIn("g1", "jobs"), s.keyIn("g2", "jobs")}
	popped := make(chan string, 2*jobs)
	var running sync.WaitGroup
	for i := range workers {
		c := nodes[i%len(nodes)].connect()
		running.Go(func() {
			for {
				reply := c.do("BLPOP " + strings.Join(keys, " ") + " 0").String()
				if strings.HasSuffix(reply, " stop]") {
					return
				}
				popped <- reply
			}
		})
	}
	c, want := nodes[2].connect(), map[string]bool{}
	for i := range jobs {
		if i == jobs/3 {
			c.do(fmt.Sprint("SHARDING MOVE ", slot.Of([]byte(keys[1])), " g3"))
		}
		c.do(fmt.Sprint("RPUSH ", keys[i%2], " ", i))
		want[fmt.Sprint("[", keys[i%2], " ", i, "]")] = true
	}
	c.do("RPUSH " + keys[1] + strings.Repeat(" stop", workers))
	running.Wait()
	close(popped)
	for reply := range popped {
		if !want[reply] && !strings.HasPrefix(reply, "-TRYAGAIN") {
			t.Errorf("a worker got %s, which was not pushed or came twice", reply)
		}
		delete(want, reply)
	}
	if len(want) > 0 {
		t.Errorf("nobody got %v", want)
	}
	s.moveKey(keys[1], "g3")
}

func checkTopListsFollowAMove(_ *testing.T, s *shards) {
	n1, n2, _ := s.firstNodes()
	board := s.keyIn("g2", "ladder")
	channel := "__top@0__:1:" + board
	c, subscribers := n1.connect(), []*connection{n1.connect(), n2.connect()}
	c.do("ZADD " + board + " 1 ada")
	for _, subscriber := range subscribers {
		subscriber.subscribeToTop(channel, `{"rank":1,"member":"ada","score":"1"}`)
	}
	for i, target := range []string{"g2", "g3", "g1"} {
		s.moveKey(board, target)
		c.do("ZINCRBY " + board + " 1 ada")
		for _, subscriber := range subscribers {
			subscriber.expectNext(fmt.Sprintf(`[message %s {"type":"changes","entered":[],"moved":[{"rank":1,"member":"ada","score":"%d"}],"left":[]}]`, channel, i+2))
		}
	}
}

func checkADownGroupAffectsOnlyItsKeys(_ *testing.T, s *shards) {
	n1, n2, n3 := s.firstNodes()
	lost, kept := s.keyIn("g3", "down"), s.keyIn("g2", "down")
	reader := n1.connectTracking("")
	reader.do("MGET " + lost + " " + kept)
	stuck := n1.startWaiting("BLPOP {"+lost+"}q 0", 1)
	served := n1.startWaiting("BLPOP {"+lost+"}other {"+kept+"}q 0", 2)
	n3.kill()
	reader.expectNext(">[invalidate [" + lost + "]]")
	n2.ask("RPUSH {" + kept + "}q job")
	served.expectNext("[{" + kept + "}q job]")
	subscriber := n1.connect()
	subscriber.expect("SUBSCRIBE back", "[subscribe back :1]")
	n3.start()
	n3.connect().run("PUBLISH back again; RPUSH {" + lost + "}q job")
	subscriber.expectNext("[message back again]")
	stuck.expectNext("[{" + lost + "}q job]")
}

func checkWaitsKeepToTheirRights(t *testing.T, s *shards) {
	n1, _, n3 := s.firstNodes()
	c, waiter := n3.connect(), n1.connect()
	a, b := s.keyIn("g2", "mine"), s.keyIn("g3", "mine")
	all := a + " " + b + " theirs"
	c.expect("ACL SETUSER worker on nopass +blpop ~"+a+" ~"+b, "+OK")
	waiter.expect("AUTH worker x", "+OK")
	expectContains(t, waiter.do("BLPOP "+all+" 0").String(), "-NOPERM")
	c.do("RPUSH " + b + " allowed")
	waiter.expect("BLPOP "+a+" "+b+" 0", "["+b+" allowed]")
}

func TestPushesAndWaitsOutlastAFailover(t *testing.T) {
	t.Parallel()
	s := startShards(t, 1, 1)
	other := s.addGroup(3)
	s.spread()
	n, key := s.groups[0].nodes[0], s.keyIn("g2", "k")
	leader, followers := other.roles()
	subscribers := []*connection{n.connect(), followers[1].connect()}
	for _, subscriber := range subscribers {
		subscriber.do("SUBSCRIBE news")
	}
	reader, all := n.connectTracking(""), n.connectTracking("BCAST")
	reader.do("GET " + key)
	waiter := n.startWaiting("BLPOP {"+key+"}q 0", 1)
	publish := func(from *node, message string) {
		from.expectEventually("PUBLISH other x", ":0")
		from.ask("PUBLISH news " + message)
	}
	publish(leader, "1")
	subscribers[0].expectNext("[message news 1]")
	subscribers[1].expectNext("[message news 1]")

	// The first group hears nothing while the second changes its leader and goes on.
	s.isolate(n)
	leader.kill()
	publish(leaderOf(followers), "2")
	followers[0].expectEventually("RPUSH {"+key+"}q job", ":1")
	reader.expectNext(">[invalidate [" + key + "]]")
	all.expectNext(">[invalidate nil]")
	s.heal()
	waiter.expectNext("[{" + key + "}q job]")
	publish(n, "3")
	for _, subscriber := range subscribers {
		subscriber.expectNext("[message news 2]", "[message news 3]")
	}
}
