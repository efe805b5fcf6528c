package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"rankd/cmd/rankd/internal/syntax"
	"rankd/engine"
)

// stream generates random commands from their usage lines, so a new command is covered as soon as it is
// declared. No reply depends on how fast the commands are sent.
type stream struct {
	*rand.Rand
	commands  []*engine.Command
	large     bool // Keys grow too large for their packed encodings.
	durations int
}

func newStream(seed uint64, large bool) *stream {
	ownTests := []string{"eval", "evalsha", "eval_ro", "evalsha_ro", "time", "clock|rewind", "memory|usage", "object|encoding", "watch", "sort", "sort_ro"}
	ownGroups := []string{"leaderboard", "list", "stream"}
	return &stream{Rand: rand.New(rand.NewPCG(seed, 0)), large: large, commands: slices.DeleteFunc(engine.Commands(), func(c *engine.Command) bool {
		return slices.Contains(ownTests, c.Name) || slices.Contains(ownGroups, c.Group)
	})}
}

func (s *stream) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *stream) oneIn(n int) bool { return s.IntN(n) == 0 }

// next returns a few commands, after which no transaction is open.
func (s *stream) next() [][]string {
	switch s.IntN(16) {
	case 0:
		return s.transaction()
	case 1, 2:
		return s.refill()
	case 3:
		calls := s.call(true)
		script := s.pick("", "redis.setresp(3) ") + "return redis." + s.pick("call", "pcall") + passThrough
		calls[0] = append([]string{"EVAL", script, "0"}, calls[0]...)
		return calls
	}
	return s.call(false)
}

const passThrough = "(unpack(ARGV))"

func (s *stream) transaction() (calls [][]string) {
	if s.oneIn(2) {
		calls = append([][]string{{"WATCH", s.key(s.pick("sorted-set", "string", "hash", "set")), s.key("generic")}}, s.call(false)...)
	}
	calls = append(calls, []string{"MULTI"})
	for range s.IntN(5) {
		calls = append(calls, s.call(true)...)
	}
	if s.oneIn(10) {
		calls = append(calls, strings.Fields(s.pick("MULTI", "WATCH z1", "UNWATCH", "NOSUCH x", "CLIENT GETNAME", "SCRIPT EXISTS 0")))
	}
	return append(calls, []string{s.pick("EXEC", "EXEC", "EXEC", "EXEC", "DISCARD")})
}

func (s *stream) refill() [][]string {
	n := 6
	if s.large && s.oneIn(2) {
		n = 700
	}
	board, lex, set, hash := []string{"ZADD", s.key("sorted-set")}, []string{"ZADD", lexKey}, []string{"SADD", s.key("set")}, []string{"HSET", s.key("hash")}
	for i := range n {
		member := s.member()
		if i >= 6 {
			member = fmt.Sprint("m", s.IntN(1000))
		}
		board, lex = append(board, s.score(), member), append(lex, "0", member)
		set, hash = append(set, member), append(hash, member, s.value())
	}
	return [][]string{board, lex, set, hash}
}

// All members of lexKey have the same score, because Redis leaves a lexical range undefined otherwise.
const lexKey = "lex"

func (s *stream) call(mayBlock bool) [][]string {
	command := s.commands[s.IntN(len(s.commands))]
	isRare := command.Group == "server" || command.Name == "select"
	if command.Flags&engine.Blocks != 0 && !mayBlock || isRare && !s.oneIn(8) {
		return s.call(mayBlock)
	}
	args := s.maybeCorrupt(command, s.arguments(command))
	if command.Name == "select" && mayBlock {
		args = []string{"SELECT", "0"}
	}
	if command.Name == "spop" && len(args) > 1 { // The two servers pop different members.
		return [][]string{args, {"DEL", args[1]}}
	}
	if words := strings.ToUpper(strings.Join(args, " ")); (strings.Contains(words, "BYLEX") || command.Name == "zlexcount") && len(args) > 2 {
		args[1+oneIf(command.Name == "zrangestore")] = lexKey
	}
	return [][]string{args}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func (s *stream) maybeCorrupt(command *engine.Command, args []string) []string {
	switch at := s.IntN(len(args)); {
	case !s.oneIn(5):
	case command.Name == "set" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "ifd") }):
		// Redis answers twice to a bad digest with GET.
	case at == 0:
		other := s.arguments(command)
		return append(args, other[s.IntN(len(other)):]...)
	case s.oneIn(3):
		return slices.Delete(args, at, at+1)
	default:
		// None of these values is a small positive integer, which could become a deadline that passes
		// during the test.
		args[at] = s.pick("", "x", "-1", "0", "1.5", "nan", "9223372036854775807", "-9223372036854775808", "99999999999999999999", " 1", "+1", "01")
	}
	return args
}

func (s *stream) arguments(command *engine.Command) []string {
	d := draft{stream: s, command: command, args: []string{strings.ToUpper(command.Name)}, size: 1 + s.IntN(3)}
	d.bounds = s.pick("rank", "BYSCORE", "BYLEX")
	switch name := command.Name; {
	case strings.Contains(name, "lex"):
		d.bounds = "BYLEX"
	case strings.Contains(name, "score"), name == "zcount":
		d.bounds = "BYSCORE"
	case name != "zrange" && name != "zrangestore":
		d.bounds = "rank"
	}
	d.addAll(syntax.Parse(command.Syntax))
	return d.args
}

// draft is a command that is being generated.
type draft struct {
	*stream
	command *engine.Command
	args    []string
	size    int // the length of every list, so that arguments such as numkeys agree with it
	bounds  string
}

func (d *draft) addAll(arguments []syntax.Argument) {
	for _, argument := range arguments {
		switch {
		case argument.Name == "byscore-oneof":
			if d.bounds != "rank" {
				d.args = append(d.args, d.bounds)
			}
		case argument.Optional && !d.oneIn(3):
		case argument.Multiple:
			for range d.size {
				d.add(argument)
			}
		default:
			d.add(argument)
		}
	}
}

func (d *draft) add(argument syntax.Argument) {
	switch argument.Type {
	case "block":
		d.addAll(argument.Children)
	case "oneof":
		d.add(argument.Children[d.IntN(len(argument.Children))])
	case "pure-token":
		d.args = append(d.args, d.pick(argument.Token, argument.Name))
	case "key":
		d.args = append(d.args, d.key(d.command.Group))
	default:
		d.args = append(d.args, d.word(argument.Name))
	}
}

func (d *draft) word(name string) string {
	switch name {
	case "member", "field", "channel", "message":
		return d.member()
	case "value":
		return d.value()
	case "score", "weight":
		return d.score()
	case "increment", "decrement", "min", "max", "start", "stop":
		return d.amount(name)
	case "numkeys", "numfields":
		return strconv.Itoa(d.size)
	case "count", "offset", "limit":
		return strconv.Itoa(d.IntN(8) - 2)
	case "seconds", "milliseconds", "unix-seconds", "unix-milliseconds":
		return d.time(name)
	case "pattern":
		return d.pick("*", "?", "[a-c]*", "[^a]", "z?", "*1", "\\a")
	case "type":
		return d.pick("zset", "string", "hash", "SET", "list")
	case "digest":
		return d.pick("e6c632b61e964e1f", "0000000000000000") // The first is the digest of "a".
	case "index":
		return d.pick("0", "0", "0", "1", "16")
	case "cursor":
		return "0"
	case "timeout":
		return d.pick("0", "0.5", "-1")
	}
	panic("the streams know no values for " + name)
}

func (d *draft) amount(name string) string {
	switch isChange := strings.HasSuffix(name, "crement"); {
	case d.command.Group != "sorted-set" && (isChange || d.command.Name == "increx"):
		return d.pick("1", "-3", "40", "0", "2.5", "1e3", "9223372036854775800", "-0.1")
	case isChange:
		return d.score()
	case d.bounds == "BYLEX":
		return d.pick("-", "+", "["+d.member(), "("+d.member())
	case d.bounds == "BYSCORE":
		return d.pick("", "(") + d.score()
	}
	return strconv.Itoa(d.IntN(14) - 7)
}

// time returns a deadline that is either in the past, or far ahead in an hour that no other deadline uses.
func (s *stream) time(unit string) string {
	if s.oneIn(8) {
		return s.pick("0", "-5")
	}
	s.durations++
	seconds := (1 + s.durations*7919%10007) * 3600
	if strings.HasPrefix(unit, "unix") {
		seconds += 8_000_000_000
	}
	return strconv.Itoa(seconds) + strings.Repeat("000", oneIf(strings.HasSuffix(unit, "milliseconds")))
}

func (s *stream) key(group string) string {
	prefix := map[string]string{"sorted-set": "z", "string": "t", "hash": "h", "set": "s"}[group]
	if prefix == "" || s.oneIn(12) {
		prefix = s.pick("z", "t", "h", "s")
	}
	return prefix + s.pick("1", "2", "3")
}

func (s *stream) member() string {
	return s.pick("a", "b", "c", "d", "aa", "", "7", "007", "-1", "\x00\xff", "é", "a\r\nb")
}

func (s *stream) value() string {
	return s.pick("a", "", "5", "-12", "0", "3.25", "1e2", " 1", "9223372036854775807", "hello, world", strings.Repeat("long", 20))
}

func (s *stream) score() string {
	if s.oneIn(4) {
		return s.pick("inf", "-inf", "+inf", "-0", "0.1", "1e-7", "1e300", "-2.5", "9007199254740993", "4611686018427387904", "5e18", "0x10", "1e23")
	}
	return strconv.Itoa(s.IntN(6) - 1)
}
