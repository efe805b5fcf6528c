package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var streamSeeds = flag.Int("seeds", 6, "how many random streams to compare with Redis")

// needProgram returns the path of a program. If the program is missing, it skips the test, or fails it in
// CI.
func needProgram(t *testing.T, name, version string) (path string) {
	t.Helper()
	path, err := exec.LookPath(name)
	if output, _ := exec.Command(name, "--version").Output(); err == nil && strings.Contains(string(output), version) {
		return path
	}
	report := t.Skipf
	if os.Getenv("CI") != "" {
		report = t.Fatalf
	}
	report("%s %s is not on PATH; see Tests in docs/architecture.md", name, version)
	return ""
}

func startRedis(t *testing.T) *process {
	t.Helper()
	return launch(t, needProgram(t, "redis-server", "v=8.8."), t.TempDir(), "--bind", "127.0.0.1", "--save", "")
}

// serverPair holds a connection to rankd and one to Redis, which must give the same replies.
type serverPair struct {
	t           *testing.T
	ours, redis *connection
	// anyZero makes -0 equal to 0. Redis keeps the sign only in its encoding for large sorted sets.
	anyZero bool
	queued  [][]string
	history []string
}

func newServerPair(t *testing.T, ours, redis *process, protocol string) *serverPair {
	w := &serverPair{t: t, ours: ours.connect(), redis: redis.connect()}
	for _, c := range []*connection{w.ours, w.redis} {
		c.do("HELLO " + protocol)
		c.expect("FLUSHALL", "+OK")
	}
	return w
}

// play sends commands in one write, and compares each reply.
func (w *serverPair) play(raw string, commands [][]string) {
	w.t.Helper()
	w.ours.send(raw)
	w.redis.send(raw)
	for _, args := range commands {
		got, want := w.ours.receive(), w.redis.receive()
		w.history = append(w.history, fmt.Sprintf("%.200s => %.200q", fmt.Sprintf("%q", args), want))
		if !w.agree(args, got, want) {
			w.t.Fatalf("after\n%s\nrankd: %.2000q\nRedis: %.2000q", strings.Join(w.history[max(0, len(w.history)-12):], "\n"), got, want)
		}
		if want.String() == "+QUEUED" {
			w.queued = append(w.queued, args)
		} else if strings.EqualFold(args[0], "multi") && want.kind == '+' {
			w.queued = nil
		}
	}
}

func (w *serverPair) run(commands ...[]string) {
	w.t.Helper()
	var raw strings.Builder
	for _, args := range commands {
		raw.WriteString(encode(args...))
	}
	w.play(raw.String(), commands)
}

// agree reports whether two replies match. They may differ only where the order is undefined, or where the
// reply depends on chance or on the clock.
func (w *serverPair) agree(args []string, got, want reply) bool {
	if got.kind != want.kind || got.kind == '-' || got.kind == '+' {
		return w.equal(got, want)
	}
	switch name := strings.ToLower(args[0]); name {
	case "exec":
		agreed := len(got.items) == len(want.items) && got.text == want.text
		for i := 0; agreed && i < len(want.items); i++ {
			agreed = w.agree(w.queued[i], got.items[i], want.items[i])
		}
		return agreed
	case "eval":
		if len(args) > 3 && strings.HasSuffix(args[1], passThrough) {
			return w.agree(args[3:], got, want)
		}
	case "keys", "smembers", "sinter", "sunion", "sdiff", "hkeys", "hvals":
		return w.equal(sorted(got, 1), sorted(want, 1))
	case "hgetall":
		return w.equal(sorted(got, 2), sorted(want, 2))
	case "scan", "sscan", "hscan", "zscan":
		// Only a scan that finishes in one call has a defined result.
		if got.items[0].text != "0" || want.items[0].text != "0" || args[1+oneIf(name != "scan")] != "0" {
			return true
		}
		return w.equal(sorted(got.items[1], 1), sorted(want.items[1], 1)) || w.equal(sorted(got.items[1], 2), sorted(want.items[1], 2))
	case "xreadgroup", "xpending", "xinfo":
		return w.equal(withoutStreamTimes(got), withoutStreamTimes(want))
	case "spop", "srandmember", "hrandfield", "zrandmember", "randomkey":
		return shape(got) == shape(want)
	case "ttl", "expiretime", "pttl", "pexpiretime":
		slack := waitTimeout.Seconds() * math.Pow(1000, float64(oneIf(name[0] == 'p')))
		a, _ := strconv.ParseFloat(got.text, 64)
		b, _ := strconv.ParseFloat(want.text, 64)
		return a == b || min(a, b) > 0 && math.Abs(a-b) < slack
	}
	return w.equal(got, want)
}

func (w *serverPair) equal(got, want reply) bool {
	if got.kind != want.kind || (got.items == nil) != (want.items == nil) {
		return false
	}
	return (got.text == want.text || w.sameScore(got.text, want.text)) && slices.EqualFunc(got.items, want.items, w.equal)
}

// sameScore accepts other digits for a long score that read back as the same double.
func (w *serverPair) sameScore(got, want string) bool {
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	isLong := max(len(got), len(want)) > 15 && strings.ContainsAny(got+want, ".e")
	return errA == nil && errB == nil && a == b && (isLong || w.anyZero && (a == 0 || math.Abs(a) > 1e15))
}

// sorted sorts the items of a reply, in groups of width items that stay together.
func sorted(r reply, width int) reply {
	groups := slices.Collect(slices.Chunk(r.items, width))
	slices.SortFunc(groups, func(a, b []reply) int { return cmp.Compare(a[0].text, b[0].text) })
	r.items = slices.Concat(groups...)
	return r
}

func shape(r reply) string {
	text := string(r.kind)
	if r.items != nil {
		text += r.text
	}
	for _, item := range r.items {
		text += shape(item)
	}
	return text
}

func (w *serverPair) compareAllData() {
	w.t.Helper()
	for _, db := range []string{"0", "1"} {
		w.run([]string{"SELECT", db}, []string{"KEYS", "*"})
		for _, key := range w.redis.do("KEYS *").items {
			k := key.text
			w.run([]string{"TYPE", k}, []string{"PEXPIRETIME", k}, []string{"GET", k}, []string{"HGETALL", k},
				[]string{"SMEMBERS", k}, []string{"ZRANGE", k, "0", "-1", "WITHSCORES"})
		}
	}
}

func TestRandomStreamsGetRedisReplies(t *testing.T) {
	redis := startRedis(t)
	for seed := range *streamSeeds {
		if testing.Short() && seed > 0 {
			break
		}
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			dir, large := t.TempDir(), seed%3 == 2
			ours := start(t, dir)
			w, s := newServerPair(t, ours, redis, strconv.Itoa(2+seed%2)), newStream(uint64(seed), large)
			w.anyZero = large
			for round := range 400 {
				var commands [][]string
				for range 1 + s.IntN(40) {
					commands = append(commands, s.next()...)
				}
				w.run(commands...)
				if round%50 == 25 {
					w.compareAllData()
					w.run([]string{"SELECT", "0"})
				} else if round == 350 {
					w.ours.expect("BGSAVE", "+Background saving started")
				}
			}
			w.compareAllData()

			ours.kill()
			w.ours = start(t, dir).connect()
			w.ours.do("HELLO " + strconv.Itoa(2+seed%2))
			w.compareAllData()
		})
	}
}

func TestKnownTrapsGetRedisReplies(t *testing.T) {
	ours, redis := start(t, t.TempDir()), startRedis(t)
	paths, _ := filepath.Glob("testdata/cases/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool { return line[0] == '#' || line[0] == '\n' })
		for _, protocol := range []string{"2", "3"} {
			for _, linesPerWrite := range []int{1, len(lines)} {
				t.Run(fmt.Sprintf("%s/resp%s/by%d", filepath.Base(path), protocol, linesPerWrite), func(t *testing.T) {
					w := newServerPair(t, ours, redis, protocol)
					for group := range slices.Chunk(lines, linesPerWrite) {
						var commands [][]string
						for _, line := range group {
							commands = append(commands, strings.Fields(line))
						}
						w.play(strings.Join(group, ""), commands)
					}
					w.compareAllData()
				})
			}
		}
	}
}
