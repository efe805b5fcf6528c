package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// streamCalls draws calls of the stream commands. It gives every entry an ID, so that two servers hold the same IDs.
type streamCalls struct {
	*rand.Rand
	latest int // the milliseconds of the latest ID
}

// Each word in angle brackets is drawn anew. A part in square brackets may be left out, and | separates choices.
var streamCallPatterns = strings.Split(strings.TrimSpace(`
XADD <key> [NOMKSTREAM] <new> f <n> [g|h <n>]
XADD <key> <new> f <n>
XADD <key> [<refs>] MAXLEN [~|=] 150|220|1000 <new> f <n>
XADD <key> [<refs>] MINID [~|=] <old> <new>|<id> f <n>
XLEN <key>
XRANGE <key> <bound> <bound> [COUNT <n>]
XRANGE <key> -|<old> +|<id> [COUNT 120]
XREVRANGE <key> +|<bound> -|<bound> [COUNT <n>]
XDEL <key> <id> [<id>] [<old>]
XDELEX <key> [<refs>] IDS 2 <id> <old>
XTRIM <key> MAXLEN [~|=] 5|50|120|250 [<refs>]
XTRIM <key> MAXLEN ~ 0|50|120 LIMIT 0|30|100|250 [<refs>]
XTRIM <key> MINID [~|=] <old> [<refs>]
XSETID <key> <id>|<new> [ENTRIESADDED 0|300|900] [MAXDELETEDID <old>|0]
XREAD [COUNT <n>] STREAMS <key> <id>|$|+|0
XREAD COUNT <n> STREAMS <key> <key> <id>|$|+ <old>|+
XGROUP CREATE <key> <group> 0|$|<id> [MKSTREAM] [ENTRIESREAD <n>|9999]
XGROUP CREATE <key> <group> 0|<id>
XGROUP SETID <key> <group> <id>|<old>|$|- [ENTRIESREAD <n>|9999]
XGROUP CREATECONSUMER|DELCONSUMER <key> <group> <consumer>
XREADGROUP GROUP <group> <consumer> [COUNT <n>] [NOACK] STREAMS <key> >
XREADGROUP GROUP <group> <consumer> COUNT 40 STREAMS <key> >
XREADGROUP GROUP <group> <consumer> COUNT <n> STREAMS <key> <key> >|0 >|<id>
XREADGROUP GROUP <group> <consumer> [COUNT <n>] CLAIM <idle> [NOACK] STREAMS <key> >|>|>|<id>
XACK <key> <group> <id> [<id>] [<old>]
XACKDEL <key> <group> [<refs>] IDS 2 <id> <old>
XNACK <key> <group> SILENT|FAIL|FATAL IDS 2 <id> <id> [RETRYCOUNT <n>] [FORCE]
XPENDING <key> <group>
XPENDING <key> <group> [IDLE <idle>] -|<bound> +|<bound> <n>|99 [<consumer>]
XCLAIM <key> <group> <consumer> <idle> <id> [<id>] [IDLE 9000000|-5] [RETRYCOUNT <n>] [FORCE] [JUSTID]
XCLAIM <key> <group> <consumer> 0 <id> TIME 0|1000|2000 RETRYCOUNT <n> FORCE JUSTID LASTID <id>
XAUTOCLAIM <key> <group> <consumer> <idle> 0|<bound> [COUNT <n>] [JUSTID]
XINFO STREAM <key> [FULL]
XINFO STREAM <key> FULL COUNT <n>
XINFO GROUPS <key>
XINFO CONSUMERS <key> <group>`), "\n")

var rareStreamCallPatterns = []string{
	"XGROUP DESTROY <key> <group>", "DEL <key>", "COPY a|b a|b REPLACE", "RENAME a|b a|b", "TYPE <key>", "XTRIM <key> MAXLEN 0 [<refs>]",
	"XCFGSET <key> [IDMP-DURATION <n>] [IDMP-MAXSIZE <n>]",
}

var oddStreamArguments = strings.Fields(`0 3600000 -1 x + - $ > ( (0 (- 0-0 1-x 1-2-3 +1 01 -0 1- 5-* ~ = 18446744073709551616 9223372036854775808
	(18446744073709551615-18446744073709551615 COUNT LIMIT IDS STREAMS GROUP NOACK CLAIM IDLE FORCE ACKED MAXLEN MINID FULL ENTRIESREAD MKSTREAM`)

func (s *streamCalls) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *streamCalls) word(pattern string) string {
	switch word := s.pick(strings.Split(pattern, "|")...); word {
	case "<key>":
		return s.pick("a", "a", "a", "a", "a", "a", "b", "b", "b", "text", "streams")
	case "<group>":
		return s.pick("g", "g", "g", "streams")
	case "<consumer>":
		return s.pick("ada", "bob", "")
	case "<refs>":
		return s.pick("KEEPREF", "DELREF", "ACKED")
	case "<n>":
		return s.pick("-1", "0", "1", "2", "3", "7")
	case "<idle>":
		return s.pick("0", "3600000") // No test runs for long enough to make the second depend on the clock.
	case "<new>":
		s.latest += s.IntN(2)
		return strconv.Itoa(s.latest) + s.pick("-*", "-*", "-*", "-1", "")
	case "<id>":
		return strconv.Itoa(max(s.latest-s.IntN(25), 0)) + s.pick("", "-0", "-1")
	case "<old>":
		return strconv.Itoa(max(s.latest-s.IntN(300), 0)) + s.pick("", "-1")
	case "<bound>":
		return s.pick("", "", "(") + s.word("<id>|<id>|<old>")
	default:
		return word
	}
}

func (s *streamCalls) expand(pattern string) (args []string) {
	skips := false
	for _, word := range strings.Fields(pattern) {
		skips = skips || word[0] == '[' && s.IntN(2) == 0
		if !skips {
			args = append(args, s.word(strings.Trim(word, "[]")))
		}
		skips = skips && !strings.HasSuffix(word, "]")
	}
	return args
}

func (s *streamCalls) call() []string {
	if s.IntN(150) == 0 {
		return s.expand(s.pick(rareStreamCallPatterns...))
	}
	args := s.expand(s.pick(streamCallPatterns...))
	if i := 2 + s.IntN(len(args)-1); s.IntN(8) == 0 {
		odd := s.pick(oddStreamArguments...)
		args = slices.Replace(args, i, min(i+s.IntN(2), len(args)), []string{odd}[:s.IntN(2)]...)
	}
	return args
}

// next draws a call, a run of additions, a transaction or a script.
func (s *streamCalls) next() (calls [][]string) {
	switch s.IntN(40) {
	case 0:
		key := s.word("a|a|b")
		for range s.IntN(120) {
			calls = append(calls, s.expand("XADD "+key+" <new> f <n>"))
		}
		return calls
	case 1, 2:
		return [][]string{{"MULTI"}, s.call(), s.expand("XREAD BLOCK 0 STREAMS <key> $|<id>"), s.call(), {"EXEC"}}
	case 3:
		return [][]string{{"MULTI"}, s.expand("XREADGROUP GROUP <group> <consumer> BLOCK 0 STREAMS <key> >"), {"EXEC"}}
	case 4, 5, 6:
		return [][]string{append([]string{"EVAL", "return redis.pcall" + passThrough, "0"}, s.call()...)}
	}
	return [][]string{s.call()}
}

// withoutStreamTimes blanks what depends on the clock, and the number of nodes in Redis's radix tree. It keeps
// the negative numbers that stand for no time.
func withoutStreamTimes(r reply) reply {
	blank := func(r *reply) {
		if r.kind == ':' && r.text != "-1" {
			r.text = "a number"
		}
	}
	r.items = slices.Clone(r.items)
	isRow := len(r.items) >= 3 && r.items[0].kind == '$' && strings.Contains(r.items[0].text, "-") && r.items[len(r.items)-1].kind == ':'
	if isRow && len(r.items) <= 4 { // A pending or claimed entry ends with a time and a count.
		blank(&r.items[len(r.items)-2])
	}
	for i := range r.items {
		if i > 0 && slices.Contains([]string{"idle", "inactive", "seen-time", "active-time", "radix-tree-nodes"}, r.items[i-1].text) {
			blank(&r.items[i])
		}
		r.items[i] = withoutStreamTimes(r.items[i])
	}
	return r
}

func (w *serverPair) compareStreams() {
	w.t.Helper()
	w.runLines("XINFO STREAM a FULL COUNT 0", "XINFO STREAM b FULL COUNT 0", "XINFO STREAM streams FULL COUNT 0")
}

func TestRandomStreamCommandsGetRedisReplies(t *testing.T) {
	t.Parallel()
	redis, dir := startRedis(t), t.TempDir()
	ours := start(t, dir)
	var w *eventPair
	for seed := range max(*streamSeeds/3, 2) {
		t.Log("seed", seed)
		w = newEventPair(t, ours, redis, strconv.Itoa(3-seed%2), "EAn")
		w.runAndCompareEvents([]string{"SET", "text", "x"})
		s := &streamCalls{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		for round := range 50 {
			var calls [][]string
			for range 60 {
				calls = append(calls, s.next()...)
			}
			w.runAndCompareEvents(calls...)
			if round%10 == 9 {
				w.compareStreams()
			} else if round == 45 {
				w.ours.expect("SAVE", "+OK")
			}
		}
		_, _ = w.ourEvents.Close(), w.redisEvents.Close()
	}
	ours.kill()
	w.ours = start(t, dir).connect()
	w.ours.do("HELLO 2")
	w.redis.do("HELLO 2")
	w.compareStreams()
}

func TestStreamEdgeCasesGetRedisReplies(t *testing.T) {
	t.Parallel()
	const top = "18446744073709551615"
	ours, redis := start(t, t.TempDir()), startRedis(t)
	for _, protocol := range []string{"2", "3"} {
		w := newServerPair(t, ours, redis, protocol)
		w.runLines(
			"XADD end 5-"+top+" f v", "XADD end 5-* f v", "XADD end "+top+"-* f v", "XADD end * f v", "XADD end "+top+"-"+top+" f v", "XADD end * f v",
			"XGROUP CREATE end g 0", "XREADGROUP GROUP g c STREAMS end >", "XREADGROUP GROUP g c STREAMS end 0", "XAUTOCLAIM end g d 0 0",
			"XREVRANGE end + -", "XREAD STREAMS end +", "XREAD STREAMS end $", "XTRIM end MAXLEN 0 ACKED", "XINFO STREAM end FULL", "OBJECT ENCODING end",
			"XADD zero 0-0 f v", "XADD zero 0-* f v", "XADD zero MAXLEN 0 2 f v", "XINFO STREAM zero", "EXISTS zero",
			"XREAD BLOCK -1 STREAMS s 0", "XREAD BLOCK 0.5 STREAMS s 0", "XREAD BLOCK 9223372036854775807 STREAMS s 0", "XREAD BLOCK 1 STREAMS s 0",
			"XREAD BLOCK 0 STREAMS s x", "XREAD BLOCK 0 STREAMS s >", "XREAD BLOCK 0 STREAMS zero 0-0 x", "SET text x", "XREAD BLOCK 0 STREAMS s text $ $",
			"XREADGROUP GROUP g c BLOCK 0 STREAMS s >", "XREADGROUP GROUP g c BLOCK 0 STREAMS text >", "XREADGROUP GROUP g new BLOCK 1 STREAMS end >",
			"XREADGROUP GROUP g new BLOCK 0 STREAMS end 0", "XINFO CONSUMERS end g", "XGROUP NOSUCH", "XINFO NOSUCH s", "XGROUP", "XINFO STREAM",
			"COMMAND GETKEYS XREAD COUNT 1 STREAMS a b 0 0", "COMMAND GETKEYS XREADGROUP GROUP streams streams NOACK STREAMS a >",
			"COMMAND GETKEYS XREAD STREAMS a b 0", "COMMAND GETKEYS XGROUP CREATE a g 0", "COMMAND GETKEYS XREADGROUP GROUP g c CLAIM 5 STREAMS a >",
			// The first ID is far in the future, so both servers generate the same ones after it.
			"XADD once 99999999999999 f v", "XCFGSET once IDMP-MAXSIZE 2", "XADD once IDMP p 1 * f v", "XADD once IDMP p 1 * f w", "XADD once IDMP q 1 * f v",
			"XADD once IDMP p 2 * f v", "XADD once IDMP p 3 * f v", "XADD once IDMP p 2 * f v", "XADD once IDMP p 1 * f v", "XINFO STREAM once",
			"XADD once IDMPAUTO r * f v g w", "XADD once IDMPAUTO r * g w f v", "XADD once IDMPAUTO r * f w", "XADD once IDMP p 9 99999999999999-* f v",
			"XADD once IDMPAUTO p IDMP p 1 * f v", "XIDMPRECORD once s 1 99999999999999", "XIDMPRECORD once s 1 99999999999999", "XIDMPRECORD once s 2 7",
			"XIDMPRECORD once s 1 99999999999999-1", "XIDMPRECORD none s 1 1", "XIDMPRECORD none s 1 x", "XIDMPRECORD text s 1 1", "XADD once IDMP s 1 * f v", "XINFO STREAM once",
			"COPY once twice", "XADD twice IDMP s 1 * f v", "XINFO STREAM twice",
			"XCFGSET once", "XCFGSET once IDMP-DURATION 5 IDMP-DURATION 5", "XCFGSET once IDMP-DURATION 5", "XADD once IDMP s 1 * f v", "XINFO STREAM once",
		)
	}
}

// blockedPair sends a command that blocks to both servers, on connections of its own.
func (w *serverPair) blockedPair(ours, redis *process, protocol, line string) *serverPair {
	w.t.Helper()
	blocked := &serverPair{t: w.t, ours: ours.connect(), redis: redis.connect(), history: []string{line}}
	for watcher, c := range map[*connection]*connection{w.ours: blocked.ours, w.redis: blocked.redis} {
		c.do("HELLO " + protocol)
		before := watcher.info("blocked_clients")
		c.send(line + "\r\n")
		eventually(w.t, "the client blocks", func() bool { return watcher.info("blocked_clients") != before })
	}
	return blocked
}

func (w *serverPair) compareNextReply() {
	w.t.Helper()
	w.play("", [][]string{strings.Fields(w.history[0])})
}

func TestBlockedStreamClientsGetRedisReplies(t *testing.T) {
	t.Parallel()
	const read, consume = "XREAD BLOCK 0 ", "XREADGROUP GROUP g c BLOCK 0 "
	ours, redis := start(t, t.TempDir()), startRedis(t)
	for i, test := range []struct{ blocked, writes string }{
		{read + "STREAMS s $;" + read + "STREAMS new s 0 1;" + read + "STREAMS s s 9 $", "XADD s 2 f v"},
		{read + "STREAMS s 5", "XADD s 2 f v;DEL s;SET s text;DEL s;XADD s 6 f v"},
		{read + "STREAMS new +;" + read + "COUNT 1 STREAMS new $", "MULTI;XADD new 1 f v;XADD new 2 f v;EXEC"},
		{read + "STREAMS new $", "RENAME s new"},
		{consume + "STREAMS s >;XREADGROUP GROUP g d BLOCK 0 STREAMS s >;XREADGROUP GROUP h c BLOCK 0 COUNT 1 STREAMS s >;" + read + "COUNT 1 STREAMS s $",
			"XADD s 2 f v;FIRST-REPLY;XADD s 3 f v"},
		{consume + "COUNT 1 STREAMS s >;XREADGROUP GROUP g d BLOCK 0 COUNT 2 NOACK STREAMS s >", "MULTI;XADD s 2 f v;XADD s 3 f v;XADD s 4 f v;XADD s 5 f v;EXEC"},
		{consume + "STREAMS s >;" + consume + "STREAMS s >", "DEL s"},
		{consume + "STREAMS s >", "FLUSHALL"},
		{consume + "STREAMS s >", "SWAPDB 0 1"},
		{consume + "STREAMS s >", "SET s text"},
		{consume + "STREAMS s >", "PEXPIRE s 1"},
		{consume + "STREAMS s >", "XGROUP DESTROY s h;XGROUP DESTROY s g"},
		{consume + "CLAIM 3600000 STREAMS s >", "XNACK s g FAIL IDS 1 1 FORCE"},
	} {
		protocol := strconv.Itoa(2 + i%2)
		w := newServerPair(t, ours, redis, protocol)
		w.runLines("XADD s 1 f v", "XGROUP CREATE s g $", "XGROUP CREATE s h $")
		var blocked []*serverPair
		for line := range strings.SplitSeq(test.blocked, ";") {
			blocked = append(blocked, w.blockedPair(ours, redis, protocol, line))
		}
		for line := range strings.SplitSeq(test.writes, ";") {
			if line == "FIRST-REPLY" {
				blocked[0].compareNextReply()
				blocked = blocked[1:]
			} else {
				w.runLines(line)
			}
		}
		for _, client := range blocked {
			client.compareNextReply()
		}
		w.runLines("XINFO STREAM s FULL")
	}
}

func TestAStreamEntryLogsOneCallHoweverManyClientsWait(t *testing.T) {
	t.Parallel()
	const consumers = 20
	leader, followers := startCluster(t, 3, slowElections...).roles()
	leader.expectEventually("XGROUP CREATE s g $ MKSTREAM", "+OK")
	writer, follower := leader.connect(), followers[0].connect()
	block := func(line string) *connection {
		c, before := followers[0].connect(), follower.info("blocked_clients")
		c.send(line + "\r\n")
		eventually(t, "the client blocks", func() bool { return follower.info("blocked_clients") != before })
		return c
	}
	var waiting []*connection
	for i := range consumers {
		waiting = append(waiting, block(fmt.Sprintf("XREADGROUP GROUP g c%d BLOCK 0 STREAMS s >", i)))
	}
	entries := writer.info("raft_applied_entries")
	reader := block("XREAD BLOCK 0 STREAMS s $")
	follower.expect("XREAD BLOCK 1 STREAMS s $", "nil")
	if now := writer.info("raft_applied_entries"); now != entries {
		t.Errorf("XREAD took the log from %s entries to %s", entries, now)
	}

	for i, consumer := range waiting {
		writer.expect(fmt.Sprintf("XADD s %d f v", i+1), fmt.Sprint(i+1, "-0"))
		consumer.expectNext(fmt.Sprintf("[[s [[%d-0 [f v]]]]]", i+1))
	}
	reader.expectNext("[[s [[1-0 [f v]]")
	eventually(t, "each XREADGROUP has run once on arrival and once for its entry", func() bool {
		return strings.HasPrefix(follower.info("cmdstat_xreadgroup"), fmt.Sprint("calls=", 2*consumers, ","))
	})

	// Nothing writes while this call waits, so only a timer can serve it.
	writer.expect("XGROUP CREATE idle g $ MKSTREAM", "+OK")
	writer.expect("XADD idle 1 f v", "1-0")
	writer.expect("XCLAIM idle g ada 0 1 FORCE JUSTID LASTID 1", "[1-0]")
	follower.send("XREADGROUP GROUP g bob BLOCK 0 CLAIM 200 STREAMS idle >\r\n")
	follower.expectNext("[[idle [[1-0 [f v] :")
}

func TestABlockedStreamReadIsTrackedAndCanBeUnblocked(t *testing.T) {
	t.Parallel()
	server := start(t, t.TempDir())
	reader, writer := server.connect(), server.connect()
	reader.do("HELLO 3")
	id := reader.do("CLIENT ID").text
	block := func() {
		reader.send("XREAD BLOCK 0 STREAMS s $\r\n")
		eventually(t, "the client blocks", func() bool { return writer.info("blocked_clients") == "1" })
	}
	block()
	writer.expect("CLIENT UNBLOCK "+id+" ERROR", ":1")
	reader.expectNext("-UNBLOCKED")

	reader.expect("CLIENT TRACKING ON", "+OK")
	block()
	writer.expect("XADD s 1 f v", "1-0")
	reader.expectNext(">[invalidate [s]]", "%[s [[1-0 [f v]]]]")
	writer.expect("XADD s 2 f v", "2-0")
	reader.expectNext(">[invalidate [s]]")
}
