package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/part"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// plantCommand stands in for the driver of changes. It gives a key the config of a board, with a Spread.
var plantCommand = control("test.plant", 4, command.Upkeep, func(x *executor, args [][]byte) error {
	config := sets.CopyOfConfig(new(x.ctx.Space.Find(0, args[2])))
	config.Spread = rules.ReadSpread(&wire.Reader{Data: args[3]})
	sets.SetConfig(new(x.ctx.Space.Find(0, args[1])), config)
	return nil
})

func (c *client) plant(key, rulesOf []byte, spread rules.Spread) {
	c.logOwn(Request{Calls: []Call{plantCommand.call(key, rulesOf, spread.AppendTo(nil))}, Out: new(resp.Writer)})
}

func (c *client) plantHead(b *SpreadBoard, phase rules.Phase) {
	c.plant(b.Name, b.Name, rules.Spread{Layout: b.Layout, Phase: phase, Version: 1})
}

func (c *client) plantParts(b *SpreadBoard, spread rules.Spread) {
	spread.Layout, spread.IsPart, spread.Version = b.Layout, true, 1
	for _, key := range b.Keys {
		c.plant(key, b.Name, spread)
	}
}

// plantBoard makes an empty spread board of four parts, which are all in the client's group.
func (c *client) plantBoard(name, withRules string) *SpreadBoard {
	c.t.Helper()
	c.runAll("LB.CREATE " + name + " " + withRules)
	b := newSpreadBoard([]byte(name), &part.Layout{ID: 7, Slots: []uint16{10, 20, 30, 40}})
	c.plantHead(b, rules.Settled)
	c.plantParts(b, rules.Spread{Phase: rules.Serving})
	return b
}

// verdicts sends a request, and gives for each call the reason of its stand-in, or else the start of its reply.
func (c *client) verdicts(request *Request) string {
	c.t.Helper()
	names := map[StandInReason]string{SlotUnserved: "unserved", BoardIsSpread: "spread", AsksForParts: "driver", BoardWaits: "waits", PartIsGone: "gone"}
	var verdicts []string
	for _, r := range c.send(request) {
		verdicts = append(verdicts, strings.Fields(r.String())[0])
	}
	for _, mark := range request.Unserved {
		verdicts[mark.Call] = names[ReadStandIn(request.Out.Buffer[mark.Start:mark.End]).Reason]
	}
	return strings.Join(verdicts, " ")
}

func (c *client) expectVerdicts(wants map[string]string) {
	c.t.Helper()
	for _, lines := range slices.Sorted(maps.Keys(wants)) {
		inner, isTransaction := strings.CutPrefix(lines, "MULTI;")
		request := c.request(parseLines(inner)...)
		if isTransaction {
			request.Calls = []Call{Exec(request.Calls, Watches{})}
		}
		if got := c.verdicts(request); got != wants[lines] {
			c.t.Fatalf("%s\n got %s\nwant %s", lines, got, wants[lines])
		}
	}
}

func TestSpreadHeadRunsRefusesOrHandsBackEachCall(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("{a}b", "")
	c.runAll("ZADD {a}z 1 m; RPUSH {a}l x")
	c.expectVerdicts(map[string]string{
		"TYPE {a}b; EXISTS {a}b x; TTL {a}b; MGET {a}b; OBJECT ENCODING {a}b": `+zset 1 -1 [$-1] "skiplist"`,
		"GET {a}b; HSET {a}b f v; SETNX {a}b v; BLPOP {a}b 0":                 "-WRONGTYPE -WRONGTYPE 0 -WRONGTYPE",
		"SET {a}b v; ZPOPMIN {a}b; RENAME {a}z {a}b; COPY {a}b {a}c":          "-SPREAD -SPREAD -SPREAD -SPREAD",
		"ZUNIONSTORE {a}c 2 {a}z {a}b; LB.MSUBMIT 1 {a}b m 1; DELEX {a}b":     "-SPREAD -SPREAD -SPREAD",
		"BLPOP {a}l {a}b 0; MSET x 1 {a}b 2; LLEN {a}l; EXISTS x":             "-SPREAD -SPREAD 1 0",
		"ZRANGE {a}b - + BYLEX":                                           "-SPREAD",
		"WATCH {a}b":                                                      "-SPREAD",
		`EVAL "return 1" 1 {a}b`:                                          "-SPREAD",
		`EVAL "return redis.call('zcard','{a}b')" 0`:                      "-SPREAD",
		"MULTI; SET {a}c 1; TYPE {a}b":                                    "-SPREAD",
		"MULTI; LB.CREATE {a}c PARTS 4":                                   "-SPREAD",
		"ZADD {a}b 1 m; ZSCORE {a}b m; LB.RANK {a}b m; EXPIRE {a}b 9":     "spread spread spread spread",
		"LB.CREATE {a}c PARTS 4; EXISTS {a}c":                             "driver waits",
		"DEL x {a}b; SET {a}b v; RENAME {a}z {a}y; MGET x {a}z; EXISTS x": "spread waits waits waits 0",
		"ZCARD {a}b; EXISTS {a}b; EXISTS {a}z":                            "spread waits 1",
	})
	c.expect("EXISTS {a}c {a}y", "0")

	request := c.request(parseLine("DEL x {a}b"))
	c.send(request)
	standIn := ReadStandIn(request.Out.Buffer)
	if got := standIn.Board(b.Name); !slices.EqualFunc(got.Keys, b.Keys, slices.Equal) || request.Unserved[0].Slot != slot.Of(b.Name) {
		t.Errorf("the stand-in is %+v, with the marks %v", standIn, request.Unserved)
	}
	c.plantHead(b, rules.Deleting)
	c.expectVerdicts(map[string]string{"ZCARD {a}b": "waits", "DEL {a}b": "spread", "EXISTS {a}b": "1"})
	c.expectReplayAgrees()
}

// No command may take the empty head for the board, whatever is added to the tables later.
func TestSpreadHeadIsChangedByNoCommand(t *testing.T) {
	c := newShardedClient(t)
	c.plantBoard("b", "")
	serial := sets.Serial(new(c.engine.space.Find(0, []byte("b"))))
	for _, listed := range Commands() {
		for _, filler := range []string{"b", "1"} {
			args := argv(strings.Split(listed.Name, "|"))
			for len(args) < max(listed.Arity, -listed.Arity) {
				if at := len(args); at == listed.Keys.CountAt || at != listed.Keys.First && at != listed.Keys.CountAt+1 && filler == "1" {
					args = append(args, "1")
				} else {
					args = append(args, "b")
				}
			}
			request := c.request(args)
			if request.Calls[0].Slot() == NoSlot {
				continue
			}
			got := c.verdicts(request)
			if isOnRows := listed.Group == "sorted-set" || listed.Group == "leaderboard"; isOnRows && got != "spread" && got[0] != '-' {
				t.Errorf("%q ran on the head, and gave %s", args, got)
			}
			if head := c.engine.space.Find(0, []byte("b")); sets.Serial(&head) != serial || sets.Board(&head).Len() > 0 || head.Deadline() != 0 {
				t.Fatalf("%q changed the head", args)
			}
		}
	}
}

func TestSpreadBoardServesWhileItIsCopiedAndWritesWaitWhileItIsFrozen(t *testing.T) {
	c := newShardedClient(t)
	c.runAll("LB.CREATE {a}b; ZADD {a}b 1 m")
	b := newSpreadBoard([]byte("{a}b"), &part.Layout{ID: 7, Slots: []uint16{10, 20}})
	c.plantHead(b, rules.Copying)
	c.expectVerdicts(map[string]string{
		"ZADD {a}b 2 n; RENAME {a}b {a}c; COPY {a}b {a}c": "1 -SPREAD 1",
		"MULTI; TYPE {a}b": "[+zset]",
	})
	if copied := c.engine.space.Find(0, []byte("{a}c")); sets.Config(&copied).Spread != nil {
		t.Error("a copy of the board is a head too")
	}
	c.plantHead(b, rules.Frozen)
	c.expectVerdicts(map[string]string{
		"ZCARD {a}b; ZADD {a}b 3 o; ZCARD {a}b": "2 waits waits",
		"MULTI; ZCARD {a}b":                     "waits",
		`EVAL "return 1" 1 {a}b`:                "waits",
		`EVAL "redis.call('set','{a}s',1) return redis.pcall('zrem','{a}b','m')" 0`: "unserved",
	})
	c.expectVerdicts(map[string]string{"ZCARD {a}b; EXISTS {a}s": "2 0"})
	c.expectReplayAgrees()
}

func TestSpreadPartServesOnlyWithinItsSeasonAndDeadline(t *testing.T) {
	c := newShardedClient(t)
	c.advance(1000)
	b := c.plantBoard("b", `RESET "* * * * *"`)
	expect := func(b *SpreadBoard, want string) {
		t.Helper()
		for _, line := range []string{"ZSCORE b m", "ZADD b XX 1 m"} {
			request := c.request(parseLine(line))
			pieces, _ := new(Splitter).Split(c.engine, b, &request.Calls[0], 1)
			request.Calls[0] = pieces[0].Call
			request.Calls[0].Args = resp.CloneArgs(pieces[0].Call.Args)
			if got := c.verdicts(request); got != want && (want != "" || len(request.Unserved) > 0) {
				t.Errorf("%s gave %s, want %q", line, got, want)
			}
		}
	}
	expect(b, "")
	expect(newSpreadBoard(b.Name, &part.Layout{ID: 8, Slots: b.Layout.Slots}), "gone")
	for _, phase := range []rules.Phase{rules.Dormant, rules.Fenced} {
		c.plantParts(b, rules.Spread{Phase: phase})
		expect(b, "waits")
	}
	c.plantParts(b, rules.Spread{Phase: rules.Serving, Deadline: 2000})
	c.time = 2000
	expect(b, "")
	c.time = 2001
	expect(b, "gone")
	c.plantParts(b, rules.Spread{Phase: rules.Serving})
	c.time = 60_000
	expect(b, "waits")
	if season := sets.Config(new(c.engine.space.Find(0, b.Name))).Season; season != 1 {
		t.Errorf("the head went to season %d by its own timer", season)
	}
	c.freezeSlot(string(b.Keys[part.Of([]byte("m"), len(b.Keys))]))
	expect(b, "unserved")
	c.expectReplayAgrees()
}

func TestSpreadPartsAreHidden(t *testing.T) {
	c := newShardedClient(t)
	b := c.plantBoard("b", "")
	key := strconv.Quote(string(b.Keys[0]))
	expectOnlyTheHead := func(c *client) {
		t.Helper()
		c.expect("DBSIZE", "1")
		c.expect("KEYS *", `["b"]`)
		c.expect("SCAN 0 COUNT 100", `["0" ["b"]]`)
		for range 20 {
			c.expect("RANDOMKEY", `"b"`)
		}
		if c.engine.CountKeysInSlot(20) != 0 || c.engine.KeysInSlot(20, 9) != nil || c.engine.Stats().Databases[0].Keys != 1 {
			t.Error("a part counts as a key")
		}
		if found := c.engine.SpreadBoard(b.Name); found == nil || found.Layout.ID != b.Layout.ID {
			t.Errorf("the registry has %v", found)
		}
	}
	expectOnlyTheHead(c)
	if sizes := c.engine.SlotSizes(); len(sizes) != 5 {
		t.Errorf("a rebalance would see %v", sizes)
	}
	c.expectVerdicts(map[string]string{
		"TYPE " + key + "; DEL " + key + "; SET " + strconv.Quote(string(b.Layout.Key([]byte("other"), 0))) + " v": "-ERR -ERR -ERR",
		"MULTI; ZCARD " + key:                              "-ERR",
		`EVAL "return redis.call('del',ARGV[1])" 0 ` + key: "-ERR",
	})
	c.freezeSlot(string(b.Keys[0]))
	expectOnlyTheHead(c)
	c.thaw()
	c.runAll(`EVAL "redis.call('flushall') return redis.call('dbsize')" 0`)
	c.expect("DBSIZE", "0")
	if c.engine.SpreadBoard(b.Name) != nil {
		t.Error("the registry lists a flushed board")
	}
	c.plantBoard("b", "")
	c.dryRun(c.request(parseLine(`EVAL "return redis.call('flushall')" 0`)))
	expectOnlyTheHead(c)
	restored := newClient(t, tinyLayout())
	restored.restore(c.save(1 << 10))
	expectOnlyTheHead(restored)
	restored.expectVerdicts(map[string]string{"ZCARD b": "spread"})
}

func TestSpreadNamesAreOrdinaryWithoutShardingAndStopItsStart(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.upgrade()
	key := string((&part.Layout{ID: 7, Slots: []uint16{10, 20}}).Key([]byte("b"), 0))
	c.call("SET", key, "v")
	c.expect("KEYS *", fmt.Sprintf("[%q]", key))
	c.expect("DBSIZE", "1")
	if got := c.sendCall(EnableShardingCall("one", "g1")).String(); !strings.Contains(got, strconv.Quote(key)) || c.engine.Slots() != nil {
		t.Fatalf("enabling gave %s", got)
	}
	c.call("RENAME", key, "k")
	c.enableSharding()
	c.expect("GET k", `"v"`)

	// No prefix of a part's name may become one by getting an archive.
	for from := range key {
		for to := from; to <= len(key); to++ {
			name := []byte(key[from:to])
			archive := slices.Concat(slot.ArchivePrefix(name), []byte(rules.ArchiveInfix+"123456789"))
			if part.IsKey(archive) && !part.IsKey(name) {
				t.Errorf("the board %q would get the archive %q", name, archive)
			}
		}
	}
}

// The log has only the keys of reads, so a verdict on a write must not depend on them.
func TestSpreadVerdictsAreTheSameInAReplay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c := newShardedClient(t)
	c.plantBoard("{a}b", "")
	c.runAll("LB.CREATE {a}f")
	frozen := newSpreadBoard([]byte("{a}f"), &part.Layout{ID: 9, Slots: []uint16{10, 20}})
	lines := []string{"ZINCRBY K 1 m", "ZCARD K", "TYPE K", "INCR {a}n", "INCR other", "SETNX K v", "HSET K f v", "PERSIST K", "EXISTS K other",
		"COPY {a}z K REPLACE", "LB.CREATE K PARTS 2", "MSETNX other2 1 K 2", `EVAL_RO "return 1" 1 K`}
	for range 300 {
		c.plantHead(frozen, rules.Copying+rules.Phase(random.IntN(2)))
		var commands []argv
		for range 1 + random.IntN(6) {
			line := lines[random.IntN(len(lines))]
			key := []string{"{a}b", "{a}f", "{a}z"}[random.IntN(3)]
			if key == "{a}f" && strings.HasPrefix(line, "COPY") {
				key = "{a}b"
			}
			commands = append(commands, parseLine(strings.ReplaceAll(line, " K", " "+key)))
		}
		request := c.request(commands...)
		if cut := random.IntN(2 * len(commands)); cut < len(commands) {
			request.Calls = append(request.Calls[:cut:cut], Exec(request.Calls[cut:], Watches{}))
		}
		c.send(request)
	}
	c.expectReplayAgrees()
}

func TestSpreadWriteBehindAnUnservedReadCatchesUpAsInAReplay(t *testing.T) {
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3")
	g := c.groups[0]
	for i := range 200 { // A smaller database is swept at once.
		g.runAll(fmt.Sprint("SET {b}", i, " v"))
	}
	g.order("LB.BAN cheat")
	g.expectVerdicts(map[string]string{"SET {b}0 w; ZSCORE {b} m; SETNX {b} v": "+OK spread waits"})
	g.expectReplayAgrees()
}
