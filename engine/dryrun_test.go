package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
	"rankd/engine/internal/script"
	"rankd/engine/internal/value/hashes"
)

const (
	// runArguments takes commands from ARGV, each led by its length.
	runArguments = `local replies, i = {}, 1
		while i <= #ARGV do
			local n = tonumber(ARGV[i])
			replies[#replies + 1] = redis.pcall(unpack(ARGV, i + 1, i + n))
			i = i + n + 1
		end `
	// The loops are bounded in case the script is not stopped.
	killSelf = "redis.pcall('KILL') for i = 1, 1e7 do end"
	overeat  = "for i = 1, 100 do redis.call('APPEND', 'hog', string.rep('x', 1e6)) end"
)

func asScript(commands []argv) argv { return scriptThen("return replies", commands) }

func scriptThen(ending string, commands []argv) argv {
	args := argv{"EVAL", runArguments + ending, "0"}
	for _, c := range commands {
		args = append(append(args, strconv.Itoa(len(c))), c...)
	}
	return args
}

func TestScriptDoesWhatItsCommandsWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		direct, scripted, m := newClient(t, drawLayout(t)), newClient(t, drawLayout(t)), drawModel(t)
		directHost, scriptedHost := direct.attachHost(), scripted.attachHost()
		for range 15 {
			commands := m.pipelineWithRandomPops()
			request := direct.request(commands...)
			direct.apply(&Batch{Requests: []*Request{request}, Time: m.time})
			scripted.time = m.time
			got := scripted.call(asScript(commands)...).items
			if len(scripted.log) < len(direct.log) { // Pops depend on the count of entries.
				scripted.advance(m.time)
			}
			for i, want := range decodeReplies(request.Out.Buffer) {
				if want.null {
					want = nullBulk // Lua turns both kinds of null into false.
				}
				if inOrder(commands[i], got[i]).String() != inOrder(commands[i], want).String() {
					t.Fatalf("%q\n got %s\nwant %s", commands[i], got[i], want)
				}
			}
			if scripted.db != direct.db {
				t.Fatalf("a script's SELECT outlived it")
			}
			direct.db, scripted.db = request.DB, request.DB
		}
		scripted.expectState(direct.state())
		// A script's flush of nothing is not logged.
		keys := func(h *fakeHost) []string {
			return slices.DeleteFunc(h.heard, func(s string) bool { return s == "flush" })
		}
		if got, want := keys(scriptedHost), keys(directHost); !slices.Equal(got, want) {
			t.Fatalf("the host heard %q, want %q", got, want)
		}
	})
}

// localState returns the state, and what else a dry run could disturb on this node alone.
func (c *client) localState() string {
	var lines strings.Builder
	fmt.Fprintln(&lines, c.state(), c.engine.SizeBytes(), c.engine.Stats().Databases, c.engine.Stats().ExpiredKeys)
	for db := range Databases {
		for _, name := range modelKeys {
			if key := c.engine.space.Find(db, []byte(name)); hashes.Dict(&key).IsPacked() {
				for field := range hashes.Dict(&key).All() {
					fmt.Fprintf(&lines, "%q ", field)
				}
			}
		}
	}
	return lines.String()
}

func TestADryRunLeavesNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		c.limitBytes = 1 << 20
		c.play(m, 12)
		h, want := c.attachHost(), c.localState()
		for range 4 {
			c.time = m.time + m.random.IntN(10)
			c.dryRun(c.request(m.pipelineWithRandomPops()...), c.request(asScript(m.pipelineWithRandomPops()), m.arbitraryCommand()))
			if got := c.localState(); got != want {
				t.Fatalf("a dry run left\n%s\nwant\n%s", got, want)
			}
		}
		h.expectHeard(t, "")
	})
}

func TestADryRunReturnsTheMemoryThatItTook(t *testing.T) {
	mapped := MappedBytes()
	c := newClient(t, board.DefaultLayout())
	c.fill("large", 60_000)
	c.runAll("SET text abc; HSET hash f v")
	grow := argv{"HSET", "hash"}
	for i := range 20_000 {
		grow = append(grow, strconv.Itoa(i), strings.Repeat("v", 100))
	}
	for _, commands := range [][]argv{
		{grow},
		parseLines("SETRANGE text 3000000 x"),
		parseLines("COPY large copy"),
		parseLines("RENAME large moved; FLUSHALL; SET large 1"),
		parseLines("ZUNIONSTORE large 1 large"),
	} {
		c.dryRun(c.request(commands...))
		c.checkSize()
	}
	// Large values are freed in the background, and Close waits for that.
	c.engine.Close()
	if MappedBytes() != mapped {
		t.Errorf("%d bytes are still mapped", MappedBytes()-mapped)
	}
}

func TestAbortedScriptChangesNothingAndItsNeighboursHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, without, m := newClient(t, drawLayout(t)), newClient(t, drawLayout(t)), drawModel(t)
		c.attachHost().budgetBytes = 1 << 20
		c.play(m, 6)
		without.replay(c.log...)
		without.time, without.db = c.time, c.db
		watched := argv{"WATCH", m.anyKey()}
		c.pipeline(watched)
		without.pipeline(watched)

		ending, cause := killSelf, errKilled
		if m.oneIn(2) {
			ending, cause = overeat, script.ErrMemory
		}
		first, aborted, last := m.pipelineWithRandomPops(), scriptThen(ending, m.pipelineWithRandomPops()), m.pipelineWithRandomPops()
		run := func(c *client, middle argv) (answer reply) {
			requests := []*Request{c.request(first...), c.request(middle), c.request(last...)}
			requests[2].Calls = []Call{Exec(requests[2].Calls, c.watches), c.request(probes["logged"]).Calls[0]}
			c.apply(c.dryRun(requests...))
			return decodeReplies(requests[1].Out.Buffer)[0]
		}
		if got := run(c, aborted); got.marker != '-' || got.text != cause.Error() {
			t.Fatalf("got %s, want %v", got, cause)
		}
		run(without, argv{"PING"})
		c.expectState(without.state())
	})
}

func TestScriptIsStoppedBeforeOneCommandPassesItsBudget(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.attachHost().budgetBytes = 1 << 20
	c.fill("large", 100_000)
	c.run("SET text abc")
	want := c.state()
	for _, line := range []string{"SETRANGE text 500000000 x", "ZREMRANGEBYRANK large 1 70000", "ZPOPMIN large 99999", "COPY large copy"} {
		n := allocatedBytes(func() {
			if got := c.call(asScript(parseLines("APPEND text d;" + line))...); got.text != script.ErrMemory.Error() {
				t.Errorf("%s: got %.100s", line, got)
			}
		})
		if n > 50<<20 {
			t.Errorf("%s allocated %d bytes", line, n)
		}
	}
	c.expectState(want)
}

func TestLoopOverASmallHashFitsASmallBudget(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.attachHost().budgetBytes = 4 << 20
	for i := range 100 {
		c.call("HSET", "k", strconv.Itoa(i), strings.Repeat("v", 100))
	}
	c.expect(`EVAL "for i = 1, 2000 do redis.call('HINCRBY', 'k', 'n', 1) end return redis.call('HGET', 'k', 'n')" 0`, `"2000"`)
}

func TestScriptThatFailsKeepsItsEarlierWrites(t *testing.T) {
	c := newClient(t, tinyLayout())
	if got := c.call(scriptThen("error('no')", parseLines("SET k 1"))...); got.marker != '-' {
		t.Errorf("got %s", got)
	}
	c.expect("GET k", `"1"`)
	if entry := string(c.log[0]); strings.Contains(entry, "eval") {
		t.Errorf("the script is in the log: %q", entry)
	}
}

func TestOvertakenEffectsAreSkipped(t *testing.T) {
	c, follower := newClient(t, tinyLayout()), newClient(t, tinyLayout())
	h := c.attachHost()
	effects := c.dryRun(c.request(asScript(parseLines("SET k script; PUBLISH news 1"))))
	c.run("SET k first")
	c.log = append(c.log, effects.Entry())
	if c.engine.Apply(effects) {
		t.Error("they were applied")
	}
	h.expectHeard(t, "0:k")
	c.expect("GET k", `"first"`)
	c.call(asScript(parseLines("APPEND k !"))...)
	follower.replay(c.log...)
	follower.expectState(c.state())
	follower.expect("GET k", `"first!"`)
}

func TestGrowthIsRefusedUnlessAScriptHasBegunToWrite(t *testing.T) {
	const refused = "-OOM full"
	for source, want := range map[string]string{
		"return redis.pcall('SET', 'new', 1)":                         refused,
		"redis.call('GET', 'k') return redis.pcall('SADD', 'new', 1)": refused,
		"return redis.call('DEL', 'k')":                               "1",
		"redis.call('DEL', 'k') return redis.call('SET', 'new', 1)":   "+OK",
		"#!lua\nreturn redis.call('DEL', 'k')":                        refused,
		"#!lua flags=no-writes\nreturn redis.call('GET', 'k')":        `"1"`,
		"#!lua flags=allow-oom\nreturn redis.call('SET', 'new', 1)":   "+OK",
	} {
		c := newClient(t, tinyLayout())
		c.run("SET k 1")
		c.growthRefusal = refused[1:]
		if got := c.call("EVAL", source, "0").String(); got != want || want == refused && len(c.log) != 1 {
			t.Errorf("%q: got %s and %d entries, want %s", source, got, len(c.log), want)
		}
	}
}

func TestADryRunIsCutShortBetweenCalls(t *testing.T) {
	c := newClient(t, tinyLayout())
	increment := asScript(parseLines("INCR k; INCR k"))
	first, second := c.request(increment, increment), c.request(increment)
	c.apply(c.engine.DryRunScripts(&DryRun{Batch: Batch{Requests: []*Request{first, second}}, TimeIsUp: func() bool { return true }}))
	if len(first.Calls) != 1 || len(second.Calls) != 0 || len(second.Out.Buffer) != 0 {
		t.Errorf("%d and %d calls were answered, want 1 and 0", len(first.Calls), len(second.Calls))
	}
	c.expect("GET k", `"2"`)
}
