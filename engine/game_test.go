package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (g *gameModel) checkKey(c *client, key string) {
	b, style := g.boards[key], g.pick("ORDINAL", "COMPETITION", "DENSE")
	options, standings := " STYLE "+style+" WITHDATA", g.standings(b)
	for from, cursor := 0, "0"; from == 0 || cursor != "0"; from += 5 {
		page := c.call("LB.PAGE", key, cursor, "5", "STYLE", style, "WITHDATA")
		if want := g.rows(b, style, from, from+5); len(page.items) != 2 || page.items[1].String() != want || (page.items[0].text == "0") != (from+5 >= len(standings)) {
			c.t.Fatalf("%s from %d under %s:\n got %s\nwant %s", key, from, b.String(), page, want)
		}
		cursor = page.items[0].text
	}
	if len(standings) == 0 {
		return
	}
	place := g.IntN(len(standings))
	row := standings[place]
	c.expect(fmt.Sprint("LB.AMONG ", key, " 1 ", row.name, options), g.rows(b, style, place, place+1))
	c.expect(fmt.Sprint("LB.CUTOFF ", key, " 100"), fmt.Sprintf("[%q]", b.text(standings[len(standings)-1].score)))
	c.expect(fmt.Sprint("ZSCORE ", key, " ", row.name), fmt.Sprintf(`"%d"`, row.score[0]))
	sameFirstField := slices.DeleteFunc(standings, func(other *gameRow) bool { return other.score[0] != row.score[0] })
	c.expect(fmt.Sprint("ZCOUNT ", key, " ", row.score[0], " ", row.score[0]), strconv.Itoa(len(sameFirstField)))
}

func (g *gameModel) checkAll(c *client) {
	c.time = g.time
	keys := slices.Sorted(maps.Keys(g.boards))
	for _, key := range keys {
		g.checkKey(c, key)
	}
	c.sweep()
	if got := slices.Sorted(slices.Values(c.run("KEYS [ac]*").texts())); !slices.Equal(got, keys) {
		c.t.Fatalf("the keys are %q, want %q", got, keys)
	}
	c.expect("LB.BANS 0", fmt.Sprintf(`["0" %q]`, g.banned))
	c.checkStructure()
}

// sweep does what the leader does in the background.
func (c *client) sweep() {
	c.engine.Sweep(func(request Request) bool {
		c.apply(c.prepare(&Batch{Requests: []*Request{&request}, Time: c.time}))
		return true
	})
}

// deferSweeps adds so many keys that a ban or an erasure is not applied at once.
func (c *client) deferSweeps() {
	args := argv{"MSET"}
	for i := range 130 {
		args = append(args, fmt.Sprint("other:", i), "x")
	}
	c.call(args...)
}

// play sends a write by any of the ways that lead to the log, with a read of some key beside it.
func (g *gameModel) play(c *client) {
	g.passTime([]int{0, 0, 1, 5000, 200_000}[g.IntN(5)] + 7_200_000*map[bool]int{true: 1}[g.oneIn(60)])
	c.time = g.time
	if g.oneIn(4) {
		c.dryRun(c.request(parseLines("LB.BAN p1; LB.UNBAN p2; LB.ERASE p3; LB.ALTER all TIES LAST; LB.ROTATE cup; LB.LOAD all country:br; COPY cup country:de REPLACE")...))
	}
	line, want := g.write()
	read := g.anyKey()
	var got []reply
	switch commands := []argv{parseLine(line), {"ZCARD", read}}; g.IntN(4) {
	case 0:
		got = c.exec(commands...).items
	case 1:
		got = c.call(append(argv{"EVAL", "return {redis.pcall(unpack(ARGV, 2)), redis.call('zcard', ARGV[1])}", "0", read}, commands[0]...)...).items
	case 2:
		got = c.pipeline(commands...)
	default:
		got = []reply{c.call(commands[0]...), c.call(commands[1]...)}
	}
	if text := got[0].String(); text != want && (want[0] != '-' || !strings.HasPrefix(text, want)) {
		c.t.Fatalf("%s\n got %s\nwant %s", line, text, want)
	}
	if size := len(g.standings(g.boards[read])); got[1].String() != strconv.Itoa(size) {
		c.t.Fatalf("after %s, %s has %s members, want %d", line, read, got[1], size)
	}
	for _, key := range gameBoardNames { // A cap is applied when its board catches up, and the model applies it at once.
		if b := g.boards[key]; b != nil && b.cap > 0 && strings.HasPrefix(line, "LB.UNBAN") {
			g.checkKey(c, key)
		}
	}
	if g.oneIn(2) {
		g.checkKey(c, g.anyKey())
	}
}

// sweepBetweenWrites lets the game go on before each of the sweep's entries.
func (g *gameModel) sweepBetweenWrites(c *client) {
	c.engine.Sweep(func(request Request) bool {
		g.play(c)
		c.apply(c.prepare(&Batch{Requests: []*Request{&request}, Time: c.time}))
		return true
	})
}

// newServer returns an engine that has the model's time and templates, and no boards.
func (g *gameModel) newServer(t *rapid.T) *client {
	c := newClient(t, drawLayout(t))
	c.time = g.time
	c.upgrade()
	if rapid.Bool().Draw(t, "defers sweeps") {
		c.deferSweeps()
	}
	if rapid.Bool().Draw(t, "has a feed") {
		c.runAll("LB.FEED ON MAXBYTES 1500")
	}
	c.runAll("LB.TEMPLATE SET country:* " + g.template.String() + "; LB.TEMPLATE SET count* CAP 1")
	return c
}

func startGame(t *rapid.T) (*client, *gameModel) {
	g := newGameModel(rapid.Uint64().Draw(t, "seed"))
	g.template = g.drawRules(g.IntN(2))
	c := g.newServer(t)
	for key, fields := range []int{0, 3} {
		b := &gameBoard{gameRules: g.drawRules(fields), season: 1}
		g.boards[gameBoardNames[key]] = b
		c.runAll("LB.CREATE " + gameBoardNames[key] + " " + b.String())
	}
	return c, g
}

func TestAGameAgreesWithAPlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, g := startGame(t)
		for range 60 {
			g.play(c)
			if g.oneIn(12) {
				g.sweepBetweenWrites(c)
			}
		}
		saved := len(c.log)
		data, err := c.saveWhile(1000, func(int) error {
			g.play(c)
			return nil
		})
		if err != nil {
			t.Fatalf("Save: %v", err)
		}
		replayed, restored := newClient(t, drawLayout(t)), newClient(t, drawLayout(t))
		replayed.replay(c.log...)
		restored.restore(data)
		restored.replay(c.log[saved:]...)
		if want := c.digest(1 << 20); !maps.Equal(replayed.digest(1<<20), want) || !maps.Equal(restored.digest(100), want) {
			t.Fatalf("a replay or a restore has other digests than the original")
		}
		g.checkAll(c)
		for range 20 {
			g.play(restored)
		}
		g.checkAll(restored)
	})
}
