package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// listStream generates random calls of the list commands and of SORT.
type listStream struct{ stream }

// listForms are the calls to draw from. A word in capitals with a dollar sign stands for a random argument.
var listForms = []string{
	"LPUSH $KEY $ELEMENTS", "RPUSH $KEY $ELEMENTS", "LPUSH $KEY $ELEMENTS", "RPUSH $KEY $ELEMENTS", "LPUSHX $KEY $ELEMENTS", "RPUSHX $KEY $ELEMENT",
	"LPOP $KEY", "RPOP $KEY", "LPOP $KEY $INT", "RPOP $KEY $INT", "LLEN $KEY", "LINDEX $KEY $INT", "LSET $KEY $INDEX $ELEMENT",
	"LINSERT $KEY $PLACE $ELEMENT $ELEMENT", "LRANGE $KEY $INT $INT", "LRANGE $KEY 0 -1", "LTRIM $KEY $INT $INT", "LTRIM $KEY 0 -1",
	"LREM $KEY $INT $ELEMENT", "LPOS $KEY $ELEMENT", "LPOS $KEY $ELEMENT $SEARCH", "LPOS $KEY $ELEMENT $SEARCH $SEARCH $SEARCH",
	"LMOVE $KEY $KEY $END $END", "RPOPLPUSH $KEY $KEY", "LMPOP 2 $KEY $KEY $END", "LMPOP $INT $KEY $END COUNT $INT", "LMPOP 1 $KEY $END COUNT $INT",
	"COPY $LIST $LIST REPLACE", "RENAME $LIST $LIST", "PEXPIREAT $LIST 99999999999999", "PEXPIRETIME $KEY", "TYPE $KEY",
	"SORT $KEY $ORDER", "SORT_RO $KEY $ORDER $GET", "SORT $KEY $ORDER LIMIT $INT $INT $GET $GET", "SORT_RO $KEY $ORDER LIMIT $INT $INT",
	"SORT $KEY $ORDER $GET STORE $LIST", "SORT $KEY LIMIT $INT $INT $ORDER STORE $LIST", "SORT set BY nosort $GET DESC STORE $LIST",
	"SORT board BY nosort DESC LIMIT $INT $INT GET # $GET", "SORT_RO $LIST BY nosort LIMIT $INT $INT $GET", "SORT $LIST DESC BY nosort",
	"SORT $LIST BY name:* ALPHA", "SORT_RO $LIST BY player:*->name ALPHA DESC", "SORT_RO $KEY STORE $LIST",
}

// blockingListForms are only for transactions and scripts, where they do not wait.
var blockingListForms = []string{
	"BLPOP $KEY $KEY $TIMEOUT", "BRPOP $KEY $TIMEOUT", "BLMOVE $KEY $KEY $END $END $TIMEOUT", "BRPOPLPUSH $KEY $KEY $TIMEOUT",
	"BLMPOP $TIMEOUT 2 $KEY $KEY $END", "BLMPOP $TIMEOUT 1 $KEY $END COUNT $INT",
}

func (s *listStream) element() string {
	if s.oneIn(60) {
		return s.pick("", "x", " 1", "1e400", "-inf", "0x10", "1.5", strings.Repeat("7", 130), strings.Repeat("y", 9000))
	}
	return strconv.Itoa(s.IntN(12))
}

func (s *listStream) expand(word string) []string {
	switch word {
	case "$KEY":
		return []string{s.pick("l1", "l1", "l1", "l2", "l2", "l3", "l3", s.pick("missing:*", "set", "board", "weight:1"))}
	case "$LIST":
		return []string{s.pick("l1", "l2", "l3")}
	case "$ELEMENT":
		return []string{s.element()}
	case "$ELEMENTS":
		elements := make([]string, 1+s.IntN(1<<s.IntN(8)))
		for i := range elements {
			elements[i] = s.element()
		}
		return elements
	case "$INT":
		if s.oneIn(8) {
			return []string{s.pick("x", "", "1.0", "100", "-100", "9223372036854775807", "-9223372036854775807", "-9223372036854775808")}
		}
		return []string{strconv.Itoa(s.IntN(12) - 4)}
	case "$SEARCH":
		return append([]string{s.pick("RANK", "COUNT", "MAXLEN")}, s.expand("$INT")...)
	}
	choices := map[string][]string{
		"$INDEX":   {"0", "1", "7", "-1", "-3", "100", "-100", "x"}, // Redis cuts the index of a small list to 32 bits.
		"$PLACE":   {"BEFORE", "after"},
		"$END":     {"LEFT", "right"},
		"$TIMEOUT": {"0", "0", "0.5", "1", "-1", "x"},
		"$ORDER":   {"", "DESC", "ALPHA", "ALPHA DESC", "DESC ASC", "BY weight:*", "BY player:*->level DESC", "BY name:*", "BY none:*"},
		"$GET":     {"", "GET #", "GET name:*", "GET player:*->name", "GET player:*", "GET name:*->x", "GET name", "GET odd:*->", "GET a->b:*"},
	}[word]
	if choices == nil {
		return []string{word}
	}
	return strings.Fields(s.pick(choices...))
}

func (s *listStream) call(mayBlock bool) (args []string) {
	form := s.pick(listForms...)
	if mayBlock && s.oneIn(3) {
		form = s.pick(blockingListForms...)
	}
	for word := range strings.FieldsSeq(form) {
		args = append(args, s.expand(word)...)
	}
	// A damaged SORT could leave the order undefined, and a damaged push could take another key's name.
	if name := args[0]; s.oneIn(25) && len(args) > 2 && !strings.Contains(form, "$LIST") && !strings.Contains(form, "nosort") && name != "TYPE" {
		at := 2 + s.IntN(len(args)-2)
		args = slices.Replace(args, at, at+1, [][]string{{}, {"l2"}, {args[at], "1"}}[s.IntN(3)]...)
	}
	return args
}

func (s *listStream) next() [][]string {
	switch s.IntN(10) {
	case 0:
		return [][]string{{"WATCH", s.pick("l1", "l2")}, s.call(false), {"MULTI"}, s.call(true), s.call(true), s.call(true), {"EXEC"}}
	case 1:
		return [][]string{append([]string{"EVAL", s.pick("", "redis.setresp(3) ") + "return redis.pcall" + passThrough, "0"}, s.call(true)...)}
	}
	return [][]string{s.call(false)}
}

// runLines is like run, for commands whose arguments have no spaces.
func (w *serverPair) runLines(lines ...string) {
	w.t.Helper()
	var commands [][]string
	for _, line := range lines {
		commands = append(commands, strings.Fields(line))
	}
	w.run(commands...)
}

func (w *serverPair) compareLists() {
	w.t.Helper()
	w.runLines("KEYS *")
	for _, key := range w.redis.do("KEYS l*").items {
		w.runLines("LRANGE "+key.text+" 0 -1", "PEXPIRETIME "+key.text)
	}
}

func (w *eventPair) playRandomListCalls(seed int) {
	w.t.Helper()
	for i := range 9 {
		w.runLines(fmt.Sprintf("MSET weight:%d %d name:%d n%d odd:%d-> odd a->b:%d arrow", i, i*7%5, i, i*5%7, i, i),
			fmt.Sprintf("HSET player:%d name p%d level %d", i+2, i%4, i*3%7), fmt.Sprint("SADD set ", i*5%11), fmt.Sprint("ZADD board ", i%4, i))
	}
	s := &listStream{stream{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}}
	for round := range 40 {
		var commands [][]string
		for range 50 {
			commands = append(commands, s.next()...)
		}
		w.runAndCompareEvents(commands...)
		w.compareLists()
		if round == 25 {
			w.ours.expect("SAVE", "+OK")
		}
	}
}

// playLongListCalls reads values that are large enough for views.
func (w *serverPair) playLongListCalls() {
	w.t.Helper()
	list, board := []string{"RPUSH", "long"}, []string{"ZADD", "big"}
	for i := range 20_000 {
		list, board = append(list, strconv.Itoa(i*7919%5000)), append(board, strconv.Itoa(i%100), strconv.Itoa(i))
	}
	w.run(list, board)
	w.runLines("LRANGE long 3 -4", "LINDEX long 12345", "LPOS long 77 COUNT 0", "LPOS long 77 RANK -4", "LPOS long 77 RANK -1 COUNT 0 MAXLEN 19000",
		"LPOS long none", "SORT_RO long DESC LIMIT 5 100", "SORT_RO long BY nosort DESC LIMIT 7 17000", "SORT_RO big ALPHA", "SORT_RO big BY nosort DESC LIMIT 9 17000",
		"SORT_RO big BY weight:* DESC LIMIT 0 20 GET name:*", "SORT big DESC STORE longer", "COPY long lcopy", "LREM long 0 77", "LTRIM long 2000 -3000", "RPOP long 3000",
		"RPUSH longer x", "SORT_RO longer", "LTRIM longer 19000 -1", "DEL big")
}

func TestListsAndSortGetRedisReplies(t *testing.T) {
	t.Parallel()
	for seed := range max(2, *streamSeeds/3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			dir, protocol := t.TempDir(), strconv.Itoa(2+seed%2)
			ours := start(t, dir)
			w := newEventPair(t, ours, startRedis(t), protocol, "EAnoc")
			w.playRandomListCalls(seed)
			w.playLongListCalls()
			ours.kill()
			w.ours = start(t, dir).connect()
			w.ours.do("HELLO " + protocol)
			w.compareLists()
		})
	}
}

func TestClientsBlockedOnListsGetRedisReplies(t *testing.T) {
	t.Parallel()
	servers := []*process{start(t, t.TempDir()), startRedis(t)}
	for _, scenario := range []struct {
		name            string
		waiters, writes []string
	}{
		{"oldest first", []string{"BLPOP l1 l2 0", "BRPOP l2 0", "BLMPOP 0 2 l3 l2 LEFT COUNT 2"}, []string{"RPUSH l2 a b c d e"}},
		{"a chain of moves", []string{"BLPOP l3 0", "BLMOVE l2 l3 LEFT RIGHT 0", "BRPOPLPUSH l1 l2 0"}, []string{"RPUSH l1 a b"}},
		{"a rotation", []string{"BLMOVE l1 l1 LEFT RIGHT 0", "BRPOPLPUSH l1 l2 0"}, []string{"RPUSH l1 a"}},
		{"a target of the wrong type", []string{"BLMOVE l1 text LEFT LEFT 0", "BLPOP l1 0"}, []string{"SET text x", "RPUSH l1 a"}},
		{"a key of another type first", []string{"BLPOP l1 0"}, []string{"ZADD l1 1 a", "DEL l1", "RPUSH l1 a"}},
		{"a transaction", []string{"BLPOP l1 0"}, []string{"MULTI", "RPUSH l1 a", "LPOP l1", "RPUSH l1 b c", "EXEC"}},
		{"a rename and a sort", []string{"BLPOP l1 0", "BRPOP l2 0"}, []string{"RPUSH l3 2 1 3", "SORT l3 STORE l1", "RENAME l3 l2"}},
	} {
		for _, protocol := range []string{"2", "3"} {
			t.Run(scenario.name+"/resp"+protocol, func(t *testing.T) {
				writer := newServerPair(t, servers[0], servers[1], protocol)
				var waiters []*serverPair
				for _, line := range scenario.waiters {
					w := newServerPair(t, servers[0], servers[1], protocol)
					w.ours.send(line + "\r\n")
					w.redis.send(line + "\r\n")
					waiters = append(waiters, w)
					eventually(t, "the clients are blocked", func() bool {
						return writer.ours.infoNumber("blocked_clients") == len(waiters) && writer.redis.infoNumber("blocked_clients") == len(waiters)
					})
				}
				for _, line := range scenario.writes {
					writer.runLines(line)
				}
				for i, w := range waiters {
					w.play("", [][]string{strings.Fields(scenario.waiters[i])})
				}
				writer.compareLists()
			})
		}
	}
	for _, protocol := range []string{"2", "3"} {
		newServerPair(t, servers[0], servers[1], protocol).runLines(
			"BLPOP l1 0.001", "BLMOVE l1 l2 LEFT LEFT 0.001", "BRPOPLPUSH l1 l2 0.001", "BLMPOP 0.001 1 l1 LEFT",
			"SET text x", "BLPOP l1 text 0", "BLMOVE text l1 LEFT LEFT 0", "BLMOVE l1 l2 UP LEFT x", "BRPOP l1 -1", "BLMPOP x 0 l1 LEFT",
			"RPUSH l1 a b", "BLPOP l1 text 0", "BLMOVE l1 text LEFT LEFT 0", "BLMPOP 0 2 l2 l1 RIGHT COUNT 5")
	}
}
