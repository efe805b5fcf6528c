package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/acl"
	"rankd/engine"
)

// describedCommands returns the COMMAND INFO of every command and subcommand, by name.
func describedCommands(c *connection) map[string]reply {
	described := map[string]reply{}
	for _, parent := range c.do("COMMAND").items {
		for _, info := range append([]reply{parent}, parent.items[9].items...) {
			described[strings.ToLower(info.items[0].text)] = info
		}
	}
	return described
}

// callsWithMovableKeys has a valid call of each command whose keys are not at fixed positions, or whose options change
// the access that it needs. Each K is a key.
var callsWithMovableKeys = []string{
	"blmpop 0 2 K K LEFT", "bzmpop 0 2 K K MIN", "lmpop 2 K K LEFT", "zmpop 2 K K MIN", "msetex 2 K v K v EX 1", "sintercard 2 K K LIMIT 1",
	"eval s 2 K K v", "evalsha s 2 K K v", "eval_ro s 2 K K v", "evalsha_ro s 0 v",
	"zdiff 2 K K", "zinter 2 K K", "zintercard 2 K K", "zunion 2 K K WITHSCORES", "zdiffstore K 2 K K", "zinterstore K 2 K K", "zunionstore K 2 K K",
	"sort K LIMIT 0 1 BY nosort STORE K", "sort K ALPHA", "xread COUNT 1 STREAMS K K 0 0", "xreadgroup GROUP g c NOACK STREAMS K K > >",
	"set K v", "set K v NX GET", "delex K", "delex K IFEQ v", "delex K IFDNE v",
}

// sampleCalls returns calls of all commands that both servers have. Every argument that could be a key or a channel is a K.
func sampleCalls(t *testing.T, ours, redis map[string]reply) (calls []string) {
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		info, isShared := redis[name]
		isContainer := len(info.items) > 0 && len(info.items[9].items) > 0
		if !isShared || isContainer && name != "command" || slices.ContainsFunc(callsWithMovableKeys, func(call string) bool { return strings.HasPrefix(call, name+" ") }) {
			continue
		}
		if strings.Contains(ours[name].items[2].String(), "movablekeys") {
			t.Errorf("%s needs a line in callsWithMovableKeys", name)
		}
		arity, _ := strconv.Atoi(info.items[1].text)
		call := strings.Replace(name, "|", " ", 1)
		call += strings.Repeat(" K", max(arity, -arity)-len(strings.Fields(call)))
		calls = append(calls, call)
		if arity < 0 && !isContainer {
			calls = append(calls, call+" K K")
		}
	}
	return append(calls, callsWithMovableKeys...)
}

func dryRunOf(call string, key func() string) []string {
	args := strings.Fields("ACL DRYRUN u " + call)
	for i, arg := range args {
		if arg == "K" {
			args[i] = key()
		}
	}
	return args
}

func TestRightsAreThoseOfRedis(t *testing.T) {
	t.Parallel()
	ours, redis := start(t, t.TempDir()), startRedis(t)
	ourCommands, redisCommands := describedCommands(ours.connect()), describedCommands(redis.connect())
	calls := sampleCalls(t, ourCommands, redisCommands)

	t.Run("categories", func(t *testing.T) {
		c := ours.connect()
		for name, info := range ourCommands {
			if !acl.Describe(engine.Spec{Name: name}).IsListed() {
				t.Errorf("%s has no row in package acl", name)
			}
			got, flags := info.items[6].String(), info.items[2].String()
			if theirs, isShared := redisCommands[name]; isShared && got != theirs.items[6].String() {
				t.Errorf("%s is in %s, want %s", name, got, theirs.items[6])
			} else if !isShared && !fitsFlags(got, flags) {
				t.Errorf("%s has the flags %s, but is in %s", name, flags, got)
			}
		}
		for _, category := range c.do("ACL CAT").items {
			var want []string
			for _, name := range slices.Sorted(maps.Keys(ourCommands)) {
				if slices.ContainsFunc(ourCommands[name].items[6].items, func(r reply) bool { return r.text == "@"+category.text }) {
					want = append(want, name)
				}
			}
			c.expect("ACL CAT "+category.text, fmt.Sprint(want))
			c.expect("COMMAND LIST FILTERBY ACLCAT "+category.text, fmt.Sprint(want))
		}
		c.expect("ACL CAT", strings.TrimSuffix(redis.connect().do("ACL CAT").String(), "]")+" leaderboard]")
	})

	t.Run("every name in a rule", func(t *testing.T) {
		rules := []string{"ACL", "SETUSER", "u", "reset"}
		for _, name := range slices.Sorted(maps.Keys(redisCommands)) {
			rules = append(rules, "+"+name)
		}
		newServerPair(t, ours, redis, "2").run(rules, strings.Fields("ACL GETUSER u"))
	})

	t.Run("access to each key", func(t *testing.T) {
		w := newServerPair(t, ours, redis, "2")
		w.run(strings.Fields("ACL SETUSER u reset +@all ~all &all %R~read %W~write"))
		for _, call := range calls {
			var dryRuns [][]string
			for limited := range max(strings.Count(call, " K"), 1) {
				for _, key := range []string{"read", "write", "none"} {
					position := -1
					dryRuns = append(dryRuns, dryRunOf(call, func() string {
						if position++; position == limited {
							return key
						}
						return "all"
					}))
				}
			}
			w.run(dryRuns...)
		}
	})

	for seed := range *streamSeeds {
		t.Run(fmt.Sprint("random rules, seed", seed), func(t *testing.T) {
			w := newServerPair(t, ours, redis, strconv.Itoa(2+seed%2))
			r := randomRules{stream: &stream{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}, calls: calls}
			w.run(strings.Fields("ACL DELUSER u"), strings.Fields("ACL SETUSER u"))
			for range 60 {
				r.focus = r.focus[:0]
				for range 4 {
					r.focus = append(r.focus, r.pick(calls...))
				}
				commands := [][]string{r.setUser(), {"ACL", "GETUSER", "u"}, {"ACL", "LIST"}}
				for range 30 {
					commands = append(commands, dryRunOf(r.call(), func() string { return r.pick("a", "ab", "b", "b:1", "a*", "c") }))
				}
				w.run(commands...)
			}
		})
	}

	for _, protocol := range []string{"2", "3"} {
		t.Run("replies in RESP"+protocol, func(t *testing.T) {
			w := newServerPair(t, ours, redis, protocol)
			for line := range strings.Lines(strings.TrimPrefix(aclDialogue, "\n")) {
				w.play(line, [][]string{strings.Fields(line)})
			}
			compareACLLogs(t, w)
			compareGeneratedPasswords(t, w)
		})
	}

	// This comes last, because only rankd counts these denials.
	t.Run("patterns of SORT", func(t *testing.T) {
		w := newServerPair(t, ours, redis, "2")
		for _, rights := range []string{"~a", "~a %R~*", "~a (%R~* +get)", "~a (%R~* +sort)"} {
			for _, line := range []string{"ACL SETUSER u reset on nopass +sort " + rights, "AUTH u any", "SORT a BY w*", "SORT a GET #", "SORT a BY nosort", "AUTH default any"} {
				w.run(strings.Fields(line))
			}
		}
	})
}

// fitsFlags judges the categories of a command that Redis lacks.
func fitsFlags(categories, flags string) bool {
	isIn := func(category string) bool { return strings.Contains(categories, "@"+category) }
	has := func(flag string) bool { return strings.Contains(flags, "+"+flag) }
	if has("admin") {
		return isIn("admin") && isIn("dangerous") && !isIn("read") && !isIn("write")
	}
	return isIn("write") == has("write") && isIn("read") == has("readonly") && isIn("fast") == has("fast") && isIn("slow") != has("fast")
}

// randomRules draws rules and calls that mostly concern the same few commands, so that the rules matter.
type randomRules struct {
	*stream
	calls, focus []string
}

func (r *randomRules) call() string {
	if r.oneIn(3) {
		return r.pick(r.pick(r.calls...), "publish K K", "subscribe K K", "psubscribe K K")
	}
	return r.pick(r.focus...)
}

func (r *randomRules) setUser() []string {
	args := []string{"ACL", "SETUSER", "u"}
	if r.oneIn(4) {
		args = append(args, "reset")
	}
	for range r.IntN(8) {
		switch r.IntN(8) {
		case 0:
			args = append(args, r.pick("on", "OFF", "nopass", "resetpass", ">a", ">b", "clearselectors", "skip-sanitize-payload", "sanitize-payload", ""))
		case 1:
			args = append(args, "("+r.right()+" "+r.right()+" "+r.right()+")")
		case 2:
			args = append(args, "(+@all", r.right(), r.right()+")")
		default:
			args = append(args, r.right())
		}
	}
	return args
}

func (r *randomRules) right() string {
	sign, pattern := r.pick("+", "+", "-"), r.pick("a", "a*", "b", "b:?", "[ab]", "*b", `a\*`)
	switch r.IntN(10) {
	case 0, 1, 2:
		return r.pick("~", "%R~", "%W~", "%rw~") + pattern
	case 3:
		return "&" + pattern
	case 4:
		return r.pick("allkeys", "%R~*", "%RW~*", "resetkeys", "resetkeys", "allchannels", "resetchannels", "resetchannels", "allcommands", "+@all", "-@ALL")
	case 5, 6:
		return sign + "@" + r.pick(slices.DeleteFunc(acl.CategoryNames(), func(name string) bool { return name == "leaderboard" })...)
	}
	words := append(strings.Fields(r.pick(r.focus...)), "K")
	if r.oneIn(2) {
		return sign + words[0]
	}
	if words[1] == "K" {
		return "+" + words[0] + "|" + r.pick("a", "B")
	}
	return sign + words[0] + "|" + words[1]
}

// aclDialogue ends with denials of each kind, which compareACLLogs looks at.
const aclDialogue = `
ACL DELUSER u nobody
ACL WHOAMI
ACL USERS
ACL GETUSER default
ACL GETUSER nobody
ACL DELUSER default
ACL DELUSER nobody default
ACL SETUSER
ACL SETUSER "a b"
ACL SETUSER u on +nosuch
ACL USERS
ACL SETUSER u +@nosuch
ACL SETUSER u +
ACL SETUSER u +get|
ACL SETUSER u +config|nosuch
ACL SETUSER u +config|get|port
ACL SETUSER u -select|0
ACL SETUSER u %X~a
ACL SETUSER u %~a
ACL SETUSER u %
ACL SETUSER u "~a b"
ACL SETUSER u "&a b"
ACL SETUSER u #abc
ACL SETUSER u #CA978112CA1BBDCAFAC231B39A23DC4DA786EFF8147C4E72B9807785AFEE48BB
ACL SETUSER u !ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb
ACL SETUSER u (+get ~a
ACL SETUSER u (
ACL SETUSER u )
ACL SETUSER u (on)
ACL SETUSER u ((+get))
ACL SETUSER u ~* ~a
ACL SETUSER u &* &a
ACL SETUSER u %R ~ & () "(  )" > >a #ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb
ACL GETUSER u
ACL LIST
ACL CAT nosuch
ACL CAT all
ACL CAT a b
ACL GENPASS 0
ACL GENPASS 4097
ACL GENPASS x
ACL GENPASS 8 8
ACL LOG x
ACL LOG -1
ACL LOG 1 2
ACL DRYRUN nobody GET a
ACL DRYRUN u nosuch
ACL DRYRUN u GET
ACL DRYRUN u CONFIG
ACL DRYRUN u CONFIG nosuch
ACL DRYRUN u CONFIG GET
ACL nosuch
ACL SETUSER u reset on >a ~a &a +get +sort +publish +@transaction +eval +acl|whoami
ACL LOG RESET
CONFIG RESETSTAT
AUTH u b
AUTH u a
ACL WHOAMI
GET b
SET a 1
GET b
PUBLISH b hello
MULTI
GET c
EXEC
EVAL "return redis.pcall('get', 'd')" 0
AUTH default any
`

func compareACLLogs(t *testing.T, w *serverPair) {
	varying := regexp.MustCompile(`(age-seconds ,?|timestamp-[a-z-]+ :)[\d.]+|(client-info )id=.*?( entry-id)`)
	logOf := func(c *connection) string { return varying.ReplaceAllString(c.do("ACL LOG").String(), "$1$2$3") }
	if got, want := logOf(w.ours), logOf(w.redis); got != want || !strings.Contains(got, "context lua") {
		t.Errorf("ACL LOG gave\n%s\nwant\n%s", got, want)
	}
	for _, reason := range []string{"auth", "cmd", "key", "channel"} {
		field := "acl_access_denied_" + reason
		if got, want := w.ours.info(field), w.redis.info(field); got != want {
			t.Errorf("%s is %q, want %q", field, got, want)
		}
	}
}

func compareGeneratedPasswords(t *testing.T, w *serverPair) {
	for _, line := range []string{"ACL GENPASS", "ACL GENPASS 1", "ACL GENPASS 33", "ACL GENPASS 4096"} {
		if got, want := w.ours.do(line).text, w.redis.do(line).text; len(got) != len(want) || strings.Trim(got, "0123456789abcdef") != "" {
			t.Errorf("%s gave %q, want one like %q", line, got, want)
		}
	}
	if first := w.ours.do("ACL GENPASS").text; first == w.ours.do("ACL GENPASS").text {
		t.Error("ACL GENPASS repeats itself")
	}
}
