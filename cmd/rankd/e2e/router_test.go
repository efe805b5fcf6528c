package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"rankd/engine"
	"rankd/engine/slot"
)

// Once three groups have spread their slots, each of these hash tags belongs to another group, in this order.
var groupTags = [...]string{"{b}", "{c}", "{a}"}

func startSpreadShards(t *testing.T, count, nodesEach int, flags ...string) *shards {
	t.Helper()
	s := startShards(t, count, nodesEach, flags...)
	s.spread()
	return s
}

func slotText(key string) string { return strconv.Itoa(slot.Of([]byte(key))) }

// pipeline sends inline commands in one write.
func (c *connection) pipeline(lines ...string) {
	c.t.Helper()
	c.send(strings.Join(lines, "\r\n") + "\r\n")
}

func TestAnyNodeServesAnyKey(t *testing.T) {
	t.Parallel()
	s := startSpreadShards(t, 3, 1, "--client-output-limit", "8mb")
	for _, test := range []struct {
		name string
		run  func(*testing.T, *shards)
	}{
		{"RandomStreamsGetRedisReplies", testStreamsAcrossGroups},
		{"Transactions", testTransactionsAcrossGroups},
		{"Scripts", testScriptsAcrossGroups},
		{"HugeValues", testHugeValuesAcrossGroups},
		{"Statistics", testStatisticsAcrossGroups},
		{"CommandsOverAllGroups", testCommandsOverAllGroups},
		{"ScanThroughMoves", testScanThroughMoves},
		{"MemberScansThroughMoves", testMemberScansThroughMoves},
		{"ShortWaitsThroughMoves", testShortWaitsThroughMoves},
		{"OrderThroughMoves", testOrderThroughMoves},
		{"OrderedPipelines", testOrderedPipelines},
	} {
		t.Run(test.name, func(t *testing.T) {
			s.all()[0].expectEventually("FLUSHALL", "+OK")
			test.run(t, s)
		})
	}
}

// connectFor is connect for a subtest that shares its servers.
func (n *node) connectFor(t *testing.T) *connection {
	t.Helper()
	c := n.connect()
	c.t = t
	return c
}

var streamKey = regexp.MustCompile(`^([zths][123]|` + lexKey + `)$`)

// inOneSlot gives the keys of some commands one hash tag, or any tags where a command can be split.
// It returns nil for commands that a single Redis would answer otherwise.
func inOneSlot(s *stream, commands [][]string) [][]string {
	tag := s.pick(groupTags[:]...)
	for _, args := range commands {
		isNested := len(commands) > 1 || args[0] == "EVAL"
		if args[0] == "EVAL" {
			args = args[3:]
		}
		known := slices.IndexFunc(s.commands, func(c *engine.Command) bool { return strings.EqualFold(c.Name, args[0]) })
		call := engine.Call{Command: s.commands[max(0, known)]}
		splits := known >= 0 && call.Splits() && !isNested
		for i, arg := range args {
			if splits {
				tag = s.pick(groupTags[:]...)
			}
			if streamKey.MatchString(arg) {
				args[i] = tag + arg
			}
			call.Args = append(call.Args, []byte(args[i]))
		}
		if known < 0 || splits || !call.Command.Accepts(len(args)) {
			continue
		}
		usesDatabases := slices.Contains([]string{"select", "swapdb", "move", "copy"}, call.Command.Name)
		if n := call.Slot(); usesDatabases || n != slot.Of([]byte(tag)) && (n != engine.NoSlot || isNested) {
			return nil
		}
	}
	return commands
}

func testStreamsAcrossGroups(t *testing.T, s *shards) {
	redisServer := startRedis(t)
	for seed := range min(*streamSeeds, 2+max(0, *streamSeeds-6)) {
		w, random := newServerPair(t, s.all()[seed%3].process, redisServer, strconv.Itoa(2+seed%2)), newStream(uint64(seed), false)
		w.ours.t = t
		for round := range 45 {
			var commands [][]string
			for range 1 + random.IntN(40) {
				commands = append(commands, inOneSlot(random, random.next())...)
			}
			w.run(commands...)
			switch round {
			case 15:
				s.move(slotText(groupTags[0]), "g3")
			case 30:
				s.move(slotText(groupTags[0]), "g1")
			}
		}
		w.run([]string{"KEYS", "*"})
		for _, key := range w.redis.do("KEYS *").items {
			w.run([]string{"GET", key.text}, []string{"HGETALL", key.text}, []string{"SMEMBERS", key.text}, []string{"ZRANGE", key.text, "0", "-1", "WITHSCORES"})
		}
	}
}

func testTransactionsAcrossGroups(t *testing.T, s *shards) {
	c, other := s.all()[0].connectFor(t), s.all()[2].connectFor(t)
	c.pipeline("SET {b}k here", "MULTI", "INCR {c}k", "CLIENT SETNAME inside", "GET {c}k", "CLIENT GETNAME", "EXEC", "GET {b}k")
	c.expectNext("+OK", "+OK", "+QUEUED", "+QUEUED", "+QUEUED", "+QUEUED", "[:1 +OK 1 inside]", "here")

	transact := func(want string) {
		t.Helper()
		c.pipeline("MULTI", "INCR {c}k", "EXEC")
		c.expectNext("+OK", "+QUEUED", want)
	}
	c.expect("WATCH {c}k {c}missing", "+OK")
	transact("[:2]")
	c.expect("WATCH {c}k", "+OK")
	other.expect("INCR {c}k", ":3")
	c.expect("WATCH {c}k", "+OK")
	transact("nil")
	c.expect("WATCH {c}k", "+OK")
	s.move(slotText("{c}"), "g3")
	transact("nil")
	s.move(slotText("{c}"), "g2")

	c.pipeline("MULTI", "INCR {c}k", "INCR {a}k", "EXEC", "RENAME {c}k {a}k", "GET {c}k")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "-CROSSSLOT", "-CROSSSLOT", "3")
}

func testScriptsAcrossGroups(t *testing.T, s *shards) {
	c := s.all()[0].connectFor(t)
	sha := c.do(`SCRIPT LOAD "return redis.call('incr', KEYS[1])"`).text
	for _, key := range []string{"{c}k", "{a}k", "{b}k"} {
		c.pipeline("EVALSHA "+sha+" 1 "+key, "EVALSHA "+sha+" 1 "+key, "GET "+key)
		c.expectNext(":1", ":2", "2")
	}
	c.pipeline("SCRIPT FLUSH", "SCRIPT EXISTS "+sha, "EVALSHA "+sha+" 1 {c}k", `EVAL "return redis.call('incr', '{c}k')" 0`, "INCR {c}k")
	c.expectNext("+OK", "[:0]", "-NOSCRIPT", ":3", ":4")
}

func testHugeValuesAcrossGroups(t *testing.T, s *shards) {
	c, value := s.all()[0].connectFor(t), strings.Repeat("v", 3<<20)
	c.send(encode("MSET", "{a}k", value, "{b}k", value, "{c}k", value))
	c.expectNext("+OK")
	// Together these replies pass the limit, so they must leave one by one.
	c.pipeline("GET {a}k", "STRLEN {b}k")
	for _, tag := range slices.Concat(groupTags[:], groupTags[:1]) {
		if got := c.receive().text; got != value {
			t.Fatalf("got %d bytes: %.100s", len(got), got)
		}
		c.expectNext(":3145728")
		c.pipeline("GET "+tag+"k", "STRLEN {b}k")
	}
	c.expectNext("vvv", ":3145728")
	c.pipeline("MGET {a}k {b}k {c}k", "MGET {c}k {c}k {c}k", "PING")
	c.expectNext("-ERR the reply is larger than client-output-limit", "-ERR the reply is larger than client-output-limit", "+PONG")

	pairs, keys := []string{"MSET"}, []string{"MGET"}
	for i := range 10_000 {
		pairs, keys = append(pairs, fmt.Sprint("k", i), strconv.Itoa(i)), append(keys, fmt.Sprint("k", i))
	}
	c.send(encode(pairs...) + encode(keys...) + encode(append([]string{"DEL"}, keys[1:]...)...))
	c.expectNext("+OK")
	values := c.receive().items
	for i := range 10_000 {
		if values[i].text != strconv.Itoa(i) {
			t.Fatalf("key %d has the value %q", i, values[i].text)
		}
	}
	c.expectNext(":10000")
}

func testStatisticsAcrossGroups(t *testing.T, s *shards) {
	c, owner, monitor := s.all()[0].connectFor(t), s.all()[1].connectFor(t), s.all()[0].connectFor(t)
	c.expect("CONFIG RESETSTAT", "+OK")
	owner.pipeline("CONFIG SET slowlog-log-slower-than 0", "SLOWLOG RESET")
	owner.expectNext("+OK", "+OK")
	monitor.expect("MONITOR", "+OK")
	c.pipeline("SET {c}k text", "INCR {c}k", "MGET {a}k {b}k {c}k", "MGET {b}k {b}l {c}k")
	c.expectNext("+OK", "-ERR value is not an integer", "[nil nil text]", "[nil nil text]")
	if line := monitor.receive().text; !strings.HasSuffix(line, `"SET" "{c}k" "text"`) {
		t.Errorf("MONITOR shows %s", line)
	}
	for field, want := range map[string]string{"cmdstat_set": "calls=1,", "cmdstat_mget": "calls=2,", "cmdstat_incr": "failed_calls=1", "errorstat_ERR": "count=1"} {
		if got := c.info(field); !strings.Contains(got, want) {
			t.Errorf("%s is %q, want %s", field, got, want)
		}
	}
	if log := owner.do("SLOWLOG GET").String(); !strings.Contains(log, "[SET {c}k text] g1/g1n1") {
		t.Errorf("the owner's slow log is %s", log)
	}
	owner.expect("CONFIG SET slowlog-log-slower-than 10000", "+OK")
}

func setKeys(c *connection, n int) (keys []string) {
	pairs := []string{"MSET"}
	for i := range n {
		keys = append(keys, fmt.Sprint("k", i))
		pairs = append(pairs, keys[i], "v")
	}
	c.send(encode(pairs...))
	c.expectNext("+OK")
	slices.Sort(keys)
	return keys
}

func sortedTexts(r reply) (texts []string) {
	for _, item := range r.items {
		texts = append(texts, item.text)
	}
	slices.Sort(texts)
	return texts
}

// scanAll takes turns among the connections, and calls between before each page but the first.
func scanAll(t *testing.T, connections []*connection, count int, between func(page int)) (keys []string) {
	t.Helper()
	for page, cursor := 0, "0"; page == 0 || cursor != "0"; page++ {
		if page > 0 {
			between(page)
		}
		r := connections[page%len(connections)].do(fmt.Sprint("SCAN ", cursor, " COUNT ", count))
		if r.kind != '*' || page > 5000 {
			t.Fatalf("page %d is %s", page, r)
		}
		cursor, keys = r.items[0].text, append(keys, sortedTexts(r.items[1])...)
		if _, err := strconv.ParseUint(cursor, 10, 53); err != nil {
			t.Fatalf("the cursor does not fit a double: %v", err)
		}
	}
	slices.Sort(keys)
	return keys
}

func testCommandsOverAllGroups(t *testing.T, s *shards) {
	c := s.all()[1].connectFor(t)
	c.pipeline("DBSIZE", "RANDOMKEY", "KEYS *", "SCAN 0", "SCAN x", "SCAN 0 COUNT 0", "FLUSHALL NOW")
	c.expectNext(":0", "nil", "[]", "[0 []]", "-ERR invalid cursor", "-ERR syntax error", "-ERR syntax error")
	keys := setKeys(c, 300)
	c.expect("DBSIZE", ":300")
	if got := sortedTexts(c.do("KEYS k*")); !slices.Equal(got, keys) {
		t.Errorf("KEYS gives %v", got)
	}
	if got := scanAll(t, []*connection{c, s.all()[0].connectFor(t)}, 10, func(int) {}); !slices.Equal(got, keys) {
		t.Errorf("SCAN gives %v", got)
	}
	picked := map[int]bool{}
	eventually(t, "RANDOMKEY has picked from each group", func() bool {
		picked[slot.Of([]byte(c.do("RANDOMKEY").text))*3/slot.Count] = true
		return len(picked) == 3
	})
	c.pipeline("SET {a}k v", "FLUSHDB", "SET {b}k v", "KEYS *")
	c.expectNext("+OK", "+OK", "+OK", "[{b}k]")
}

func testScanThroughMoves(t *testing.T, s *shards) {
	c := s.all()[2].connectFor(t)
	keys := setKeys(c, 1000)
	// Slots go to a group that the scan has left, out of the one that it is in, and back.
	moves := map[int][2]string{25: {"12000-13000", "g1"}, 30: {"6000-7000", "g3"}, 45: {"12000-13000", "g3"}, 50: {"6000-7000", "g2"}}
	got := scanAll(t, []*connection{c}, 10, func(page int) {
		if move, isDue := moves[page]; isDue {
			s.move(move[0], move[1])
			delete(moves, page)
		}
	})
	if got = slices.Compact(got); !slices.Equal(got, keys) || len(moves) > 0 {
		t.Errorf("SCAN gives %d of %d keys, and has ended before the moves %v", len(got), len(keys), moves)
	}
}

func testMemberScansThroughMoves(t *testing.T, s *shards) {
	const members = 2000
	c := s.all()[0].connectFor(t)
	var names, pairs []string
	for i := range members {
		name := fmt.Sprint("m", i)
		names, pairs = append(names, name), append(pairs, "1", name)
	}
	c.send(encode(slices.Concat([]string{"SADD", "{c}s"}, names)...) + encode(slices.Concat([]string{"ZADD", "{c}z"}, pairs)...) +
		encode(slices.Concat([]string{"HSET", "{c}h"}, pairs[1:], pairs[:1])...))
	c.expectNext(":2000", ":2000", ":2000")
	for i, format := range []string{"SSCAN {c}s %s COUNT 100", "ZSCAN {c}z %s COUNT 100", "HSCAN {c}h %s COUNT 100", "LB.DUMP {c}z %s 100"} {
		seen, page := map[string]bool{}, 0
		for cursor := "0"; page == 0 || cursor != "0"; page++ {
			if page == 10 {
				s.moveKey("{c}", []string{"g3", "g2"}[i%2])
			}
			r := c.do(fmt.Sprintf(format, cursor))
			if r.kind != '*' || page > 40 {
				t.Fatalf("%s: page %d is %.100s", format, page, r)
			}
			cursor = r.items[0].text
			if len(r.items) == 3 {
				cursor = r.items[2].text
			}
			if _, err := strconv.ParseUint(cursor, 10, 53); err != nil {
				t.Fatalf("the cursor does not fit a double: %v", err)
			}
			for _, item := range r.items[1].items {
				if strings.HasPrefix(item.text, "m") {
					seen[item.text] = true
				}
			}
		}
		if len(seen) != members || page <= 10 {
			t.Errorf("%s gives %d of %d members in %d pages", format, len(seen), members, page)
		}
	}
}

// Each client's list is never empty, so no timeout is short enough for nil.
func testShortWaitsThroughMoves(t *testing.T, s *shards) {
	whileMoving(t, s, func(id int, c *connection, goOn func() bool) error {
		key := fmt.Sprint(groupTags[0], id)
		_, err := c.exchange([]string{"RPUSH " + key + " x"})
		for err == nil && goOn() {
			var got []string
			got, err = c.exchange(slices.Repeat([]string{"BLMOVE " + key + " " + key + " LEFT RIGHT 0.001"}, 20))
			if slices.Contains(got, "nil") {
				return fmt.Errorf("BLMOVE gave %q", got)
			}
		}
		return err
	})
}

// whileMoving runs a client on each node until the slots of groupTags have been in other groups and are back.
func whileMoving(t *testing.T, s *shards, client func(id int, c *connection, goOn func() bool) error) {
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for id, n := range s.all() {
		c := n.connectFor(t)
		clients.Go(func() {
			if err := client(id, c, func() bool { return ctx.Err() == nil }); err != nil {
				t.Errorf("the client of %s: %v", n.name, err)
			}
		})
	}
	for step := 1; step <= len(s.groups); step++ {
		for i, tag := range groupTags[:2] {
			s.move(slotText(tag), s.groups[(i+step)%len(s.groups)].name)
		}
	}
}

// exchange is pipeline and receive for a goroutine other than the test's.
func (c *connection) exchange(lines []string) (replies []string, err error) {
	_, err = c.Write([]byte(strings.Join(lines, "\r\n") + "\r\n"))
	for i := 0; i < len(lines) && err == nil; i++ {
		var r reply
		r, err = readReply(c.reader)
		replies = append(replies, r.String())
	}
	return replies, err
}

func testOrderThroughMoves(t *testing.T, s *shards) {
	whileMoving(t, s, func(id int, c *connection, goOn func() bool) error {
		random, counts := rand.New(rand.NewPCG(uint64(id), 0)), map[string]int{}
		for goOn() {
			var lines, want []string
			// The first node also gets pipelines for one slot, which take the direct path while that slot is there.
			tags := groupTags[:1+2*random.IntN(2)]
			for range 40 {
				key, other := fmt.Sprint(tags[random.IntN(len(tags))], id), fmt.Sprint(tags[random.IntN(len(tags))], id)
				switch random.IntN(5) {
				case 0:
					lines, want = append(lines, "INCRBY "+key+" 0", "SUBSTR "+key+" 0 -1"), append(want, fmt.Sprint(":", counts[key]), strconv.Itoa(counts[key]))
				case 1:
					counts[key] += 10
					counts[other] = counts[key]
					lines = append(lines, fmt.Sprint("MSET ", key, " ", counts[key], " ", other, " ", counts[key]), "MGET "+other+" "+key)
					want = append(want, "+OK", fmt.Sprint("[", counts[key], " ", counts[key], "]"))
				case 2:
					counts[key]++
					lines, want = append(lines, "MULTI", "INCR "+key, "EXEC"), append(want, "+OK", "+QUEUED", fmt.Sprint("[:", counts[key], "]"))
				default:
					counts[key]++
					lines, want = append(lines, "INCR "+key), append(want, fmt.Sprint(":", counts[key]))
				}
			}
			if got, err := c.exchange(lines); err != nil || !slices.Equal(got, want) {
				return fmt.Errorf("%q\n gave %q and %w,\n want %q", lines, got, err, want)
			}
		}
		return nil
	})
}

// One client writes rising numbers to two slots in turn, and the others read them in the opposite order.
func testOrderedPipelines(t *testing.T, s *shards) {
	for _, n := range s.all() {
		n.expectEventually("CONFIG SET ordered-pipelines yes", "+OK")
		defer n.expectEventually("CONFIG SET ordered-pipelines no", "+OK")
	}
	s.all()[0].expectEventually("MSET {b}k 0 {c}k 0", "+OK")
	whileMoving(t, s, func(id int, c *connection, goOn func() bool) error {
		lines := slices.Repeat([]string{"GET {c}k", "GET {b}k"}, 8)
		if id == 0 {
			lines = slices.Repeat([]string{"INCR {b}k", "INCR {c}k"}, 8)
		}
		for goOn() {
			got, err := c.exchange(lines)
			for pair := range slices.Chunk(got, 2) {
				first, firstErr := strconv.Atoi(strings.TrimPrefix(pair[0], ":"))
				second, secondErr := strconv.Atoi(strings.TrimPrefix(pair[len(pair)-1], ":"))
				if err != nil || firstErr != nil || secondErr != nil || first > second {
					return fmt.Errorf("%q gave %q and %w", lines, got, err)
				}
			}
		}
		return nil
	})
}

func TestGroupThatIsDownAffectsOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	s := startSpreadShards(t, 3, 1)
	first, second := s.all()[0], s.all()[1]
	c := first.connect()
	c.expect("MSET {a}k 1 {b}k 1 {c}k 1", "+OK")
	c.expect("WAIT 0 0", ":0")
	second.kill()
	eventually(t, "g2 is down", func() bool { return strings.HasPrefix(c.do("GET {c}k").String(), "-CLUSTERDOWN the group g2 ") })

	c.expect("WAIT 0 0", ":0")
	c.pipeline("INCR {b}k", "INCR {c}k", "INCR {a}k", "MSET {a}k 9 {c}k 9", "MGET {a}k {b}k", "DBSIZE", "FLUSHALL", "GET {a}k")
	c.expectNext(":2", "-CLUSTERDOWN", ":2", "-CLUSTERDOWN", "[2 2]", "-CLUSTERDOWN", "-CLUSTERDOWN", "2")
	c.pipeline("INCR {c}k", "GET {a}k", "INCR {c}k")
	c.expectNext("-CLUSTERDOWN", "2", "-CLUSTERDOWN")

	// The client would send this pipeline again if the first error invited that.
	client := redis.NewClient(&redis.Options{Addr: first.address()})
	defer func() { must(t, client.Close()) }()
	_, err := client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
		p.Incr(t.Context(), "{c}k")
		p.Incr(t.Context(), "{a}k")
		return nil
	})
	if err == nil || !strings.HasPrefix(err.Error(), "NOTDONE CLUSTERDOWN the group g2 ") {
		t.Errorf("the pipeline ended with %v", err)
	}
	c.expect("GET {a}k", "3")

	second.start()
	first.expectEventually("MGET {a}k {b}k {c}k", "[3 2 1]")
}

func TestForwardingThroughFailovers(t *testing.T) {
	t.Parallel()
	s := startShards(t, 1, 1)
	other := s.addGroup(3)
	s.spread()
	origin := s.all()[0]
	c := origin.connect()
	keys := setKeys(c, 400)
	c.expect("WAIT 0 0", ":0")
	pooled := origin.connect()
	pooled.pipeline("DEL {a}k", "WAIT 2 0")
	pooled.expectNext(":0", ":2")
	remote := origin.connect()
	remote.pipeline("SET {a}k 0", "WAIT 2 0")
	remote.expectNext("+OK", ":2")
	keys = append(keys, "{a}k")

	// A replica leaves the later pages of a scan to its leader.
	_, replicas := other.roles()
	reader := replicas[0].connectCluster()
	reader.pipeline("READONLY", "SSCAN {a}none 0", "SSCAN {a}none 1")
	reader.expectNext("+OK", "[0 []]", "-MOVED")

	// A planned change of leader costs no write and repeats none, and a scan that it interrupts misses no key.
	count := 0
	got := scanAll(t, []*connection{c}, 10, func(page int) {
		if page != 25 {
			return
		}
		leader, followers := other.roles()
		transfer := leader.connect()
		transfer.pipeline("RAFT TRANSFER " + followers[0].name)
		eventually(t, "the group has another leader", func() bool {
			count++
			remote.expect("INCR {a}k", fmt.Sprint(":", count))
			return followers[0].status().IsLeader()
		})
	})
	if got = slices.Compact(got); !slices.Equal(got, keys) || count == 0 {
		t.Errorf("SCAN gives %d of %d keys, around %d writes", len(got), len(keys), count)
	}

	// A write that reaches a leader which then falls silent is not sent again.
	remote.expect("GET {a}k", strconv.Itoa(count))
	leader, followers := other.roles()
	followers[0].expectEventually("GET {b}none", "nil")
	s.cut(leader.name, origin.name)
	remote.pipeline("INCR {a}k", "GET {b}none")
	followers[0].expectEventually("GET {a}k", strconv.Itoa(count+1))
	leader.kill()
	remote.expectNext("-UNKNOWN", "nil")
	s.heal()
	origin.expectEventually("GET {a}k", strconv.Itoa(count+1))

	// A node whose group has no quorum still serves the keys of the others.
	followers[1].kill()
	stranded := followers[0].connect()
	eventually(t, "g2 is down", func() bool { return strings.HasPrefix(stranded.do("GET {a}k").String(), "-CLUSTERDOWN") })
	stranded.pipeline("INCR {b}n", "INCR {a}k", "MULTI", "INCR {b}n", "EXEC", "PING")
	stranded.expectNext(":1", "-CLUSTERDOWN", "+OK", "+QUEUED", "[:2]", "+PONG")
	// Only a majority is sure to have a write of a group that is down.
	pooled.expect("WAIT 1 0", ":1")
	startAll([]*node{leader, followers[1]})
	followers[0].expectEventually("GET {a}k", strconv.Itoa(count+1))

	// A dead group stops counting for a connection that has waited for it before, and now writes elsewhere.
	stranded.expect("WAIT 0 0", ":0")
	origin.kill()
	eventually(t, "g1 is down", func() bool { return strings.HasPrefix(stranded.do("GET {b}n").String(), "-CLUSTERDOWN") })
	stranded.pipeline("DEL {a}k", "WAIT 2 0")
	stranded.expectNext(":1", ":2")
}
