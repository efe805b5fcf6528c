package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// transferCommands returns the commands that copy a sorted set to another server, as `rankd import` sends them.
func (c *client) transferCommands(key string, count int) (commands []argv) {
	const staging, cellsPerRow = "staging", 5
	var header argv
	for cursor, mode := "0", "NEW"; header == nil || cursor != "0"; {
		piece := c.call("LB.DUMP", key, cursor, strconv.Itoa(count)).items
		header, cursor = piece[0].texts(), piece[2].text
		if rows := piece[1].texts(); len(rows) > 0 || header[0] == "BOARD" {
			commands = append(commands, slices.Concat(argv{"LB.STAGE", staging, mode, strconv.Itoa(len(rows) / cellsPerRow)}, rows, header))
			mode = "MORE"
		}
	}
	info := c.call("LB.INFO", key)
	archives := info.items[slices.Index(info.texts(), "archives")+1].texts()
	return append(commands, slices.Concat(argv{"LB.RESTORE", staging, key, "NX", strconv.Itoa(len(archives))}, archives, header))
}

func TestAGameGoesOnAfterItsBoardsHaveMovedToAnotherServer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, g := startGame(t)
		for range 50 {
			g.play(source)
		}
		target := g.newServer(t)
		for _, member := range g.banned {
			target.call("LB.BAN", member)
		}
		// The names of archives sort after those of their boards, and they have to move first.
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(g.boards))) {
			for _, args := range source.transferCommands(key, 1+g.IntN(8)) {
				if got := target.call(args...); got.marker == '-' {
					t.Fatalf("%q: %s", args, got)
				}
			}
		}
		clear(g.tokens)
		g.checkAll(target)
		for range 30 {
			g.play(target)
		}
		g.checkAll(target)
		replayed := newClient(t, drawLayout(t))
		replayed.replay(target.log...)
		if !maps.Equal(replayed.digest(100), target.digest(100)) {
			t.Fatalf("a replay has other digests than the original")
		}
	})
}

func TestAnyStagedArgumentsLeaveDataThatCanBeSavedAndReplayed(t *testing.T) {
	odd := append([]string{"BOARD", "ARCHIVE", "PLAIN", "MORE", "NEW", "\x01\x02", "4503599627370496", "86400001", "1,2,3"}, oddArguments...)
	rapid.Check(t, func(t *rapid.T) {
		source, g := startGame(t)
		for range 10 {
			g.play(source)
		}
		target := g.newServer(t)
		for _, key := range slices.Repeat(slices.Sorted(maps.Keys(g.boards)), 3) {
			commands := source.transferCommands(key, 100)
			// A word of the header changes in every command alike, because a mismatch would only be refused.
			word, fromEnd := g.pick(odd...), 1+g.IntN(len(commands[0])-2)
			for _, args := range commands {
				if at := len(args) - fromEnd; at > 1 {
					args[at] = word
				}
				target.call(args...)
			}
			target.advance(target.time + 2_000_000)
			target.pipeline(argv{"LB.SUBMIT", key, "p1", "1"}, argv{"LB.SUBMIT", key, "p1", "1,1,1"}, argv{"LB.ROTATE", key}, argv{"DEL", "staging"})
		}
		replayed, restored := newClient(t, drawLayout(t)), newClient(t, drawLayout(t))
		replayed.replay(target.log...)
		restored.restore(target.save(100))
		restored.checkStructure()
		if want := target.digest(100); !maps.Equal(replayed.digest(100), want) || !maps.Equal(restored.digest(100), want) {
			t.Fatalf("a replay or a restore has other digests than the original")
		}
	})
}

func TestBadTransferCommandsAreNamedAndChangeNothing(t *testing.T) {
	c := newLevel2Client(t)
	c.runAll(`SET text x; ZADD taken 1 a; LB.STAGE s NEW 1 a 1 0 "" "" BOARD 1 0 0`)
	before := c.dump()
	for line, want := range map[string]string{
		"LB.DUMP text 0 1": "WRONGTYPE", "LB.DUMP s x 1": "cursor", "LB.DUMP s 0 0": "COUNT",
		"LB.STAGE s NEW 0 BOARD 1 0 0": "exists", "LB.STAGE t MORE 0 BOARD 1 0 0": "no such key", "LB.STAGE s MORE 0 BOARD 2 0 0": "not staged",
		"LB.STAGE t NEW 1 BOARD 1 0 0": "count", "LB.STAGE t NEW 0 PLAIN 0 0 0": "without rows", "LB.STAGE t NEW 0 BOARD 0 0 0": "header",
		`LB.STAGE s MORE 2 b 1 0 "" "" c x 0 "" "" BOARD 1 0 0`: "float", `LB.STAGE s MORE 1 b 1 5 "" "" BOARD 1 0 0`: "TIES MEMBER",
		`LB.STAGE s MORE 1 b 1 0 x "" BOARD 1 0 0`: "WINDOW", `LB.STAGE t NEW 1 b 1 0 x "" BOARD 1 0 0 KEEP SUM WINDOW 2`: "history",
		`LB.STAGE t NEW 1 b 1 9223372036854775807 "" "" BOARD 1 0 0 TIES FIRST`: "out of range",
		"LB.RESTORE s s NX 0 BOARD 1 0 0":                                       "same", "LB.RESTORE t u NX 0 BOARD 1 0 0": "no such key", "LB.RESTORE text u NX 0 PLAIN 0 0 0": "not staged",
	} {
		if got := c.run(line); got.marker != '-' || !strings.Contains(got.text, want) {
			t.Errorf("%s gave %s, want an error with %s", line, got, want)
		}
	}
	c.expect("LB.RESTORE s taken NX 0 BOARD 1 0 0", "0")
	c.expectDump(before)
}
