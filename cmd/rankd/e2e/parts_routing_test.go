package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestSpreadBoardsThroughTheRouter(t *testing.T) {
	t.Parallel()
	s := startSpreadShards(t, 3, 1)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *shards)
	}{
		{"GuideIsTrue", testSpreadGuide}, // It comes first, because it counts the keys.
		{"PipelinesKeepTheirOrder", testSpreadPipelines},
		{"TiesBesideOldTokens", testTiesBesideOldTokens},
		{"StaleLayouts", testStaleLayouts},
		{"SeveralKeys", testSpreadAmongSeveralKeys},
		{"ClusterPort", testSpreadOnClusterPort},
		{"Statistics", testSpreadStatistics},
		{"OrderedPipelines", testSpreadOrderedPipelines},
		{"Rights", testSpreadRoutedRights},
		{"GroupDown", testSpreadWithGroupDown}, // It comes last, because it kills a node.
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, s) })
	}
}

func testSpreadGuide(t *testing.T, s *shards) {
	page, err := os.ReadFile("../../../docs/spread-boards.md")
	must(t, err)
	guide{string(page), strings.NewReplacer()}.check(t, s.all()[1].connectFor(t))
}

// randomBoardCall returns a command with @ for the board's name.
func randomBoardCall(random *rand.Rand) string {
	member := func() string { return fmt.Sprint("m", random.IntN(24)) }
	score := random.IntN(6)
	calls := []string{
		fmt.Sprint("ZADD @ CH ", score, " ", member(), " 3 ", member(), " 3 ", member()),
		fmt.Sprint("ZINCRBY @ ", score, " ", member()),
		fmt.Sprint("LB.SUBMIT @ ", member(), " ", score),
		fmt.Sprint("LB.SUBMIT @ ", member(), " ", score, " ID t", random.IntN(1<<30)),
		fmt.Sprint("LB.SUBMIT @ ", member(), " ", score, " NORANK"),
		"ZREM @ " + member() + " " + member(),
		"ZADD @ 1 " + member() + " x " + member(),
		"ZSCORE @ " + member(),
		"ZMSCORE @ " + member() + " " + member() + " " + member(),
		"ZREVRANK @ " + member(),
		"ZREVRANGE @ 0 9 WITHSCORES",
		"ZCARD @", "TYPE @", "GET @", "PING",
	}
	return calls[random.IntN(len(calls))]
}

// testSpreadPipelines sends one pipeline to each node, of which two do not know the layout yet.
func testSpreadPipelines(t *testing.T, s *shards) {
	first := s.all()[0].connectFor(t)
	first.expect("LB.CREATE piped TIES FIRST KEEP SUM PARTS 6", "+OK")
	first.expect("LB.CREATE plain TIES FIRST KEEP SUM", "+OK")
	for seed, n := range s.all() {
		random, c := rand.New(rand.NewPCG(uint64(seed), 0)), n.connectFor(t)
		c.do("HELLO " + strconv.Itoa(2+seed%2))
		var lines []string
		for len(lines) < 80 {
			lines = append(lines, randomBoardCall(random))
			if random.IntN(8) == 0 {
				for range 4 {
					lines = append(lines, fmt.Sprint("LB.SUBMIT @ m", random.IntN(24), " ", random.IntN(9)))
				}
			}
		}
		replies := func(key string) (got []string) {
			c.send(strings.ReplaceAll(strings.Join(lines, "\r\n")+"\r\n", "@", key))
			for range lines {
				got = append(got, c.receive().String())
			}
			return got
		}
		got, want := replies("piped"), replies("plain")
		for i, line := range lines {
			if got[i] != want[i] {
				t.Fatalf("on %s, call %d, %s, gave %s, want %s", n.name, i, line, got[i], want[i])
			}
		}
	}
}

// testTiesBesideOldTokens has a submit that must first ask the head for its token.
func testTiesBesideOldTokens(t *testing.T, s *shards) {
	c := s.all()[1].connectFor(t)
	c.pipeline("LB.CREATE converted TIES FIRST", "LB.SUBMIT converted z 1 ID old", "LB.ALTER converted PARTS 4", "ZCARD converted")
	c.expectNext("+OK")
	first := c.receive().String()
	c.expectNext("+OK", ":1")
	c.pipeline("LB.SUBMIT converted a 5 ID new", "ZADD converted 5 b", "LB.SUBMIT converted z 1 ID old", "ZREVRANGE converted 0 -1")
	c.expectNext("[", ":1", first, "[a b z]")
}

func testStaleLayouts(t *testing.T, s *shards) {
	owner, other := s.all()[0].connectFor(t), s.all()[1].connectFor(t)
	other.pipeline("LB.CREATE {b}stale PARTS 4", "ZADD {b}stale 1 a 2 b 3 c 4 d", "ZCARD {b}stale", "EXPIRE {b}stale 1000", "PERSIST {b}stale")
	other.expectNext("+OK", ":4", ":4", ":1", ":1")

	owner.pipeline("DEL {b}stale", "EXISTS {b}stale", "LB.CREATE {b}stale PARTS 5", "ZADD {b}stale 1 a")
	owner.expectNext(":1", ":0", "+OK", ":1")
	other.pipeline("ZADD {b}stale 5 a 6 e 7 f", "ZCARD {b}stale")
	other.expectNext(":2", ":3")

	owner.expect("DEL {b}stale", ":1")
	other.pipeline("ZCARD {b}stale", "ZADD {b}stale 1 a 2 b", "ZPOPMIN {b}stale", "ZRANGE {b}stale 0 -1")
	other.expectNext(":0", ":2", "[a 1]", "[b]")

	// A call on a deleted board comes between two submits, and the first one's rank must not count the second.
	for _, later := range numbered("later", 8) {
		other.pipeline("DEL {b}ranked {b}between", "LB.CREATE {b}ranked PARTS 4", "LB.CREATE {b}between PARTS 4", "ZCARD {b}ranked", "ZCARD {b}between")
		other.expectNext(":", "+OK", "+OK", ":0", ":0")
		owner.expect("DEL {b}between", ":1")
		other.pipeline("LB.SUBMIT {b}ranked first 1", "ZCARD {b}between", "LB.SUBMIT {b}ranked "+later+" 2")
		other.expectNext("[score 1 rank :1 ", ":0", "[score 2 rank :1 ")
	}

	// A node must not refuse a call by its layout alone.
	owner.expect("LB.BAN cheat", ":1")
	for line, want := range map[string]string{"ZADD {b}gone 1 cheat 2 a": ":1", "LB.INFO {b}gone SHARDS": "["} {
		other.pipeline("DEL {b}gone", "LB.CREATE {b}gone PARTS 4", "ZCARD {b}gone", line)
		other.expectNext(":", "+OK", ":0", "-")
		owner.pipeline("DEL {b}gone", "ZADD {b}gone 1 a")
		owner.expectNext(":1", ":1")
		other.pipeline(line)
		other.expectNext(want)
	}
	owner.expect("LB.UNBAN cheat", ":1")
}

func testSpreadAmongSeveralKeys(t *testing.T, s *shards) {
	for i, n := range s.all() {
		c := n.connectFor(t)
		c.pipeline("LB.CREATE {a}one PARTS 3", "LB.CREATE {c}two PARTS 3", "MSET {a}x 1 {b}y 2", "ZADD {c}two 1 m")
		c.expectNext("+OK", "+OK", "+OK", ":1")
		c.pipeline("EXISTS {a}one {c}two {a}x none", "MGET {a}one {b}y", "BZPOPMIN none {c}two 0", "BZPOPMAX {a}one 0")
		c.expectNext(":3", "[nil 2]", "-SPREAD ", "-SPREAD ")
		if i == 0 {
			c.pipeline("DEL {a}x {a}one", "GET {a}x", "UNLINK {b}y {c}two {c}two none")
			c.expectNext(":2", "nil", ":2")
		} else {
			c.expect("DEL {a}x {c}two {a}one {b}y none", ":4")
		}
		c.pipeline("EXISTS {a}one {c}two {a}x {b}y", "ZCARD {c}two")
		c.expectNext(":0", ":0")
	}
}

func testSpreadOnClusterPort(t *testing.T, s *shards) {
	head := s.all()[0].connectCluster()
	head.t = t
	head.expect("LB.CREATE {b}ported PARTS 6", "+OK")
	for i, n := range s.all() {
		c := n.connectCluster()
		c.t = t
		c.pipeline(fmt.Sprintf("ZADD {b}ported 1 a%d 2 b%[1]d 3 c%[1]d", i), "ZCARD {b}ported", "ZRANK {b}ported a0")
		c.expectNext(":3", fmt.Sprint(":", 3*i+3), ":0")
	}
	// The client repeats a redirected call after all replies, so no later call on the board may run before.
	stale := s.all()[1].connectCluster()
	stale.t = t
	stale.pipeline("ZADD {b}ported 1 before", "DEL {b}ported", "ZADD {b}ported 1 after", "ZCARD {b}ported")
	stale.expectNext(":1", "-MOVED ", "-MOVED ", "-MOVED ")
	head.expect("DEL {b}ported", ":1")
	c := s.all()[1].connectCluster()
	c.t = t
	for _, line := range []string{"ZINCRBY {b}ported 1 a", "ZCARD {b}ported"} {
		c.expect(line, fmt.Sprintf("-MOVED %s 127.0.0.1:%s", slotText("b"), s.all()[0].clusterPort))
	}
}

func testSpreadStatistics(t *testing.T, s *shards) {
	c := s.all()[2].connectFor(t)
	c.pipeline("LB.CREATE counted PARTS 6", "ZADD counted 1 a 2 b 3 c 4 d 5 e 6 f")
	c.expectNext("+OK", ":6")
	count := func(line, field string) int {
		_, rest, _ := strings.Cut(c.info(line), field+"=")
		text, _, _ := strings.Cut(rest, ",")
		n, _ := strconv.Atoi(text) // A command that was never called has no line.
		return n
	}
	for _, test := range []struct {
		line, kind, field string
	}{
		{"ZADD counted 1 g 2 h 3 i 4 j", "write", "in_1"}, {"ZSCORE counted a", "score", "in_1"}, {"LB.SUBMIT counted a 9", "submit", "in_2"},
		{"ZREVRANK counted c", "rank", "in_2"}, {"ZREVRANGE counted 0 2", "top", "in_1"},
	} {
		stat := "cmdstat_" + strings.ToLower(strings.Fields(test.line)[0])
		queries, calls := count("spread_"+test.kind, test.field), count(stat, "calls")
		c.do(test.line)
		if count("spread_"+test.kind, test.field) != queries+1 || count(stat, "calls") != calls+1 {
			t.Errorf("after %s, INFO has %s and %s", test.line, c.info("spread_"+test.kind), c.info(stat))
		}
	}

	for _, n := range s.all() {
		n.expectEventually("CONFIG SET slowlog-log-slower-than 0", "+OK")
		defer n.expectEventually("CONFIG SET slowlog-log-slower-than 10000", "+OK")
	}
	for _, member := range []string{"a", "b", "c", "d", "e", "f"} {
		line := "ZINCRBY counted 1 " + member
		c.do(line)
		if !slices.ContainsFunc(s.all(), func(n *node) bool { return strings.Contains(n.connectFor(t).do("SLOWLOG GET").String(), "["+line+"]") }) {
			t.Errorf("no slow log has %s", line)
		}
	}
}

// testSpreadOrderedPipelines raises members in the order of their names, so no reader may see a later one ahead.
func testSpreadOrderedPipelines(t *testing.T, s *shards) {
	n := s.all()[0]
	n.expectEventually("CONFIG SET ordered-pipelines yes", "+OK")
	defer n.expectEventually("CONFIG SET ordered-pipelines no", "+OK")
	writer, reader := n.connectFor(t), n.connectFor(t)
	writer.pipeline("LB.CREATE ordered PARTS 6", "ZADD ordered 0 a 0 b 0 c 0 d")
	writer.expectNext("+OK", ":4")
	const rounds = 16
	writer.pipeline(slices.Repeat([]string{"ZINCRBY ordered 1 a", "ZINCRBY ordered 1 b", "ZINCRBY ordered 1 c", "ZINCRBY ordered 1 d"}, rounds)...)
	for last := 0; last < rounds; {
		reader.pipeline("ZSCORE ordered d", "ZSCORE ordered c", "ZSCORE ordered b", "ZSCORE ordered a")
		var scores []int
		for range 4 {
			score, err := strconv.Atoi(reader.receive().text)
			must(t, err)
			scores = append(scores, score)
		}
		if !slices.IsSorted(scores) {
			t.Fatalf("d, c, b and a have the scores %v", scores)
		}
		last = scores[0]
	}
}

func testSpreadRoutedRights(t *testing.T, s *shards) {
	admin, c := s.all()[0].connectFor(t), s.all()[1].connectFor(t)
	admin.pipeline("LB.CREATE guarded PARTS 3", "ZADD guarded 1 a", "ACL SETUSER player on >secret ~guarded +zcard +zincrby")
	admin.expectNext("+OK", ":1", "+OK")
	c.pipeline("AUTH player secret", "ZINCRBY guarded 1 b", "ZCARD guarded", "ZSCORE guarded a")
	c.expectNext("+OK", "1", ":2", "-NOPERM ")
	admin.expect("ACL SETUSER player -zcard", "+OK")
	c.pipeline("ZCARD guarded", "ZINCRBY guarded 1 b")
	c.expectNext("-NOPERM ", "2")
}

func testSpreadWithGroupDown(t *testing.T, s *shards) {
	c := s.all()[0].connectFor(t)
	c.expect("LB.CREATE {b}torn PARTS 6", "+OK")
	members := numbered("m", 32)
	c.expect("ZADD {b}torn 1 "+strings.Join(members, " 1 "), ":32")
	s.all()[1].kill()
	eventually(t, "g2 is down", func() bool { return strings.HasPrefix(c.do("GET {c}k").String(), "-CLUSTERDOWN ") })
	for _, line := range []string{"ZCARD {b}torn", "ZREVRANGE {b}torn 0 2", "ZADD {b}torn 2 " + strings.Join(members, " 2 "), "LB.SUBMIT {b}torn m1 2"} {
		c.pipeline(line)
		c.expectNext("-CLUSTERDOWN the group g2 ")
	}
	replies, up, down := map[string]int{}, "", ""
	for _, member := range members {
		word, _, _ := strings.Cut(c.do("ZSCORE {b}torn "+member).String(), " ")
		replies[word]++
		if word == "1" {
			up = member
		} else {
			down = member
		}
	}
	if len(replies) != 2 || replies["1"] == 0 || replies["-CLUSTERDOWN"] == 0 {
		t.Errorf("the members' scores are %v, want the old one or an error", replies)
	}

	// The client may repeat a refused call, so the calls that depend on it must not run first. The others go on.
	const refused = "-CLUSTERDOWN "
	writeUp := "ZADD {b}torn 1 " + up
	for _, first := range []string{"LB.ROTATE {b}torn", "ZREM {b}torn " + down + " " + up, "ZREMRANGEBYSCORE {b}torn 5 6", "LB.SUBMIT {b}torn " + up + " 1"} {
		c.pipeline(writeUp, first, writeUp)
		c.expectNext(":0", refused, refused)
	}
	c.pipeline(writeUp, "ZADD {b}torn 1 "+down, "INCR {b}count", "TTL {b}torn", writeUp)
	c.expectNext(":0", refused, ":1", ":-1", ":0")
}

func TestSpreadBoardOnFollowers(t *testing.T) {
	t.Parallel()
	s := startShards(t, 1, 3, "--client-output-limit", "1mb")
	other := s.addGroup(1).nodes[0]
	s.spread()
	_, followers := s.groups[0].roles()
	c := followers[0].connect()
	c.expect("LB.CREATE {b}board PARTS 4", "+OK")

	// WAIT covers the groups of the parts that were written, and one of those has no follower.
	writer := followers[1].connect()
	writer.expect("ZADD {b}board 1 "+strings.Join(numbered("m", 32), " 1 "), ":32")
	writer.expect("WAIT 1 1", ":0")

	c.expect("READONLY", "+OK")
	eventually(t, "a follower reads its own parts and those of the other group", func() bool { return c.do("ZCARD {b}board").String() == ":32" })
	c.expect("READWRITE", "+OK")

	// Replies that are large together leave one by one, and one that is too large spoils no other.
	long := strings.Repeat("x", 32<<10)
	for i := range 40 {
		c.send(encode("ZADD", "{b}board", strconv.Itoa(2+i), long+strconv.Itoa(i)))
	}
	c.expectNext(slices.Repeat([]string{":1"}, 40)...)
	c.pipeline("ZREVRANGE {b}board 0 9", "ZREVRANGE {b}board 0 -1", "ZREVRANGE {b}board 1 10", "ZCARD {b}board")
	c.expectNext("["+long+"39 ", "-ERR the reply is larger", "["+long+"38 ", ":72")

	// A group that stops answering holds up only the calls that need it, and those end with an error.
	s.isolate(other)
	waiting := followers[1].connect()
	waiting.pipeline("ZCARD {b}board")
	c.pipeline("SET {b}plain 1", "TYPE {b}board")
	c.expectNext("+OK", "+zset")
	if got := waiting.receive().String(); !strings.HasPrefix(got, "-CLUSTERDOWN ") && !strings.HasPrefix(got, "-TRYAGAIN ") {
		t.Errorf("ZCARD gave %s while a group was cut off", got)
	}
	s.heal()
	followers[1].expectEventually("ZCARD {b}board", ":72")
}
