package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// setTableCommand stands in for the steps of a move, and leaves the keys where they are.
var setTableCommand = control("test.table", 2, command.Upkeep, func(x *executor, args [][]byte) error {
	table := new(handover.Table)
	if err := table.UnmarshalBinary(args[1]); err != nil {
		return err
	}
	x.storeSlots(table, false)
	x.ctx.Out.OK()
	return nil
})

func (c *client) sendCall(call Call) reply {
	c.t.Helper()
	return c.send(&Request{Calls: []Call{call}, Out: &resp.Writer{LimitBytes: c.limitBytes}})[0]
}

func (c *client) logOwn(request Request) (applied bool) {
	c.apply(c.prepare(&Batch{Requests: []*Request{&request}, Time: c.time}))
	return true
}

func (c *client) startSharding() {
	c.t.Helper()
	if got := c.sendCall(EnableShardingCall("one", "g1")).String(); got != "+OK" {
		c.t.Fatalf("enabling gave %s", got)
	}
}

func (c *client) enableSharding() {
	c.t.Helper()
	c.startSharding()
	c.engine.RenameArchives(c.logOwn)
}

func newShardedClient(t failer) *client {
	c := newClient(t, board.DefaultLayout())
	c.upgrade()
	c.enableSharding()
	return c
}

func (c *client) changeTable(change func(*handover.Table)) {
	table := *c.engine.Slots()
	change(&table)
	encoded, _ := table.MarshalBinary()
	c.logOwn(Request{Calls: []Call{setTableCommand.call(encoded)}, Out: new(resp.Writer)})
}

// giveSlot makes a group the owner of a key's slot, at the next epoch.
func (c *client) giveSlot(key, owner string) {
	n := slot.Of([]byte(key))
	c.changeTable(func(t *handover.Table) {
		t.Claims = t.Claims.Merge(handover.Claims{{First: n, Last: n, Epoch: t.Claims.Of(n).Epoch + 1, Owner: owner}})
		t.Served = t.Owned()
	})
}

func (c *client) freezeSlot(key string) {
	n := slot.Of([]byte(key))
	c.changeTable(func(t *handover.Table) {
		t.Move = &handover.Move{MoveID: handover.MoveID{Source: t.Group}, Target: "g2", Slots: slot.Range(n, n), Phase: handover.Freezing}
		t.Served = t.Served.Without(t.Move.Slots)
	})
}

func (c *client) thaw() { c.changeTable(func(t *handover.Table) { t.Move, t.Served = nil, t.Owned() }) }

func (c *client) expectPrefix(line, want string) {
	c.t.Helper()
	if got := c.run(line).String(); !strings.HasPrefix(got, want) {
		c.t.Fatalf("%s\n got %s\nwant %s...", line, got, want)
	}
}

// expectReplayAgrees replays the client's log on a new engine.
func (c *client) expectReplayAgrees() {
	c.t.Helper()
	follower := newClient(c.t, tinyLayout())
	follower.replay(c.log...)
	if got, want := follower.digest(1<<10), c.digest(1<<10); !maps.Equal(got, want) {
		c.t.Fatalf("the replay has the digests\n%v\nwant\n%v", got, want)
	}
}

// marks describes the marks of a request, after checking that each points at its stand-in.
func marks(t failer, request *Request) (calls []string) {
	t.Helper()
	for _, mark := range request.Unserved {
		if got := string(request.Out.Buffer[mark.Start:mark.End]); got != "-"+string(errUnserved)+"\r\n" {
			t.Fatalf("the mark of call %d points at %q", mark.Call, got)
		}
		calls = append(calls, fmt.Sprint(mark.Call, "@", mark.Slot))
	}
	return calls
}

func markOfB(call int) string { return fmt.Sprint(call, "@", slot.Of([]byte("b"))) }

func TestKeysOfOneCallMustShareASlot(t *testing.T) {
	c := newShardedClient(t)
	c.runAll("ZADD a 1 m; RPUSH {a}list 1 2; MSET {a}w1 9 {a}w2 8 b 1")
	before := c.dump()
	for _, args := range parseLines(`RENAME a b; COPY a b; ZUNIONSTORE b 1 a; ZUNION 2 a b; MSETNX a 1 c 2; BLPOP a b 0; WATCH a b; LB.LOAD b a;
		LB.MSUBMIT 2 a m 1 c m 1; XREAD STREAMS a b 0 0; EVAL "return 1" 2 a b; SORT {a}list STORE b; SORT {a}list BY w*; SORT_RO {a}list GET {b}*;
		SORT {a}list GET {a*}; EVAL "return redis.call('get','b')" 1 a; EVAL_RO "return redis.call('mget','a','b')" 0;
		EVAL "redis.call('exists','a') return redis.call('del','b')" 0; LB.RESTORE {a}s a NX 1 b BOARD 1 0 0`) {
		if got := c.call(args...).String(); !strings.HasPrefix(got, "-CROSSSLOT") || !strings.Contains(got, "hash tag") {
			t.Errorf("%q gave %s", args, got)
		}
	}
	for _, lines := range []string{"SET c 1; GET a", "MGET a b", "DEL a b"} {
		if got := c.exec(parseLines(lines)...).String(); got != "-"+CrossSlot {
			t.Errorf("the transaction %q gave %s", lines, got)
		}
	}
	c.runAll("WATCH a")
	if got := c.exec(parseLine("SET c 1")).String(); got != "-"+CrossSlot {
		t.Errorf("a transaction that watches another slot gave %s", got)
	}
	c.expectDump(before)
	c.expect("SORT {a}list BY {a}w* GET # GET {a}w*", `["2" "8" "1" "9"]`)
	c.expect(`EVAL "return redis.call('get','{a}w1')" 1 a`, `"9"`)
	c.expect("DEL a b c", "2")
	c.expectReplayAgrees()
}

func TestShardingHasOnlyDatabaseZero(t *testing.T) {
	c := newLevel2Client(t)
	stranded := connect(t, c.engine)
	stranded.runAll("SELECT 3")
	c.enableSharding()
	c.expect("SELECT 1", "-ERR SELECT is not allowed in cluster mode")
	c.expect("SELECT x", "-ERR value is not an integer or out of range")
	c.expect("MOVE a 0", "-ERR MOVE is not allowed in cluster mode")
	c.expect("SWAPDB 0 0", "-ERR SWAPDB is not allowed in cluster mode")
	c.expect("COPY {a}1 {a}2 DB 1", "-ERR DB index is out of range")
	c.expect("COPY {a}1 {a}2 DB 0", "0")
	c.expectPrefix(`EVAL "return redis.call('select',1)" 0`, "-ERR SELECT is not allowed")
	for _, line := range []string{"SET a 1", "GET a", "DBSIZE", `EVAL "return 1" 0`} {
		stranded.expect(line, "-"+string(errOtherDatabase))
	}
	stranded.runAll("PING; SELECT 0; SET a 1")
}

func TestAnUnservedCallIsMarkedOnEveryPath(t *testing.T) {
	c := newShardedClient(t)
	c.runAll("MSET a 1 b 2")
	c.freezeSlot("b")
	const catches = `"redis.call('publish','c','m') pcall(redis.call,'set','b','9') return 1"`
	for lines, want := range map[string][]string{
		"SET a 1; SET b 9; GET b; GET a":            {markOfB(1), markOfB(2)},
		"GET b; GET a; MGET a b":                    {markOfB(0), markOfB(2)},
		"MSET a 9 b 9":                              {markOfB(0)},
		"BLPOP b 0":                                 {markOfB(0)},
		`EVAL "return 1" 1 b; SET b 9`:              {markOfB(0), markOfB(1)},
		"EVAL " + catches + " 0":                    {markOfB(0)},
		`EVAL_RO "return redis.pcall('get','b')" 0`: {markOfB(0)},
		`EVAL "return redis.error_reply('` + string(errUnserved[:8]) + `')" 1 a`: nil,
	} {
		request := c.request(parseLines(lines)...)
		forwarder := c.engine.NewForwarder()
		forwarder.Add(request)
		received, release, err := c.engine.Receive(forwarder.Message(true))
		if err != nil {
			t.Fatal(err)
		}
		onLeader := &received[0]
		calls := onLeader.Calls
		c.send(onLeader)
		onLeader.Calls = calls
		request.Out.OK() // A follower's output may hold earlier replies.
		if _, _, err := request.TakeAnswer(onLeader.AppendAnswer(nil, true)); err != nil {
			t.Fatal(err)
		}
		release()
		if got := marks(t, request); !slices.Equal(got, want) || request.NothingReady {
			t.Errorf("%s: the marks are %v, want %v; NothingReady is %v", lines, got, want, request.NothingReady)
		}
	}
	transaction := c.request(parseLine("SET b 9"))
	transaction.Calls = []Call{Exec(append(transaction.Calls, Gap()), Watches{})}
	c.send(transaction)
	if got := marks(t, transaction); !slices.Equal(got, []string{markOfB(0)}) {
		t.Errorf("a transaction has the marks %v", got)
	}
	if got := c.exec(parseLine(`EVAL "return redis.call('get','b')" 0`)).String(); !strings.HasPrefix(got, "[-"+string(errUndeclaredKey)) {
		t.Errorf("a transaction without keys gave %s", got)
	}
	c.thaw()
	c.expect("MGET a b", `["1" "2"]`)
	c.expectReplayAgrees()
}

func TestAReadThatMayStreamDoesNotFollowAMark(t *testing.T) {
	c := newShardedClient(t)
	c.freezeSlot("b")
	if answered := c.engine.Read(c.request(parseLines("GET b; SMEMBERS b; SMEMBERS a")...), 0); answered != 2 {
		t.Errorf("the run answered %d calls, want 2", answered)
	}
}

func TestAWatchEndsWhenItsSlotMoves(t *testing.T) {
	c := newShardedClient(t)
	for _, test := range []struct {
		between func()
		want    string
	}{
		{func() { c.freezeSlot("a"); c.thaw() }, "[+OK]"},
		{func() { c.giveSlot("b", "g2") }, "[+OK]"},
		{func() { c.giveSlot("a", "g2"); c.giveSlot("a", "g1") }, "*-1"},
		{func() {}, "[+OK]"},
	} {
		c.runAll("WATCH a")
		test.between()
		if got := c.exec(argv{"SET", "a", test.want}).String(); got != test.want {
			t.Errorf("EXEC gave %s, want %s", got, test.want)
		}
		c.expectReplayAgrees()
	}
}

func TestNestedCommandsGiveNoPartialAnswer(t *testing.T) {
	c := newShardedClient(t)
	c.runAll("SET a 1")
	c.expect(`EVAL "return redis.call('dbsize')" 0`, "1")
	c.giveSlot("b", "g2")
	for _, args := range parseLines("DBSIZE; KEYS *; SCAN 0; RANDOMKEY; FLUSHDB; FLUSHALL") {
		inScript := c.call(append(argv{"EVAL", "return redis.call(unpack(ARGV))", "0"}, args...)...)
		for _, got := range []reply{inScript, c.exec(args), c.exec(parseLine("SET a 2"), args)} {
			if got.marker != '-' || !strings.Contains(got.text, "every group") {
				t.Errorf("%q gave %s", args, got)
			}
		}
	}
	c.expect("GET a", `"1"`)
	request := c.request(parseLines("DBSIZE; FLUSHALL")...)
	request.Calls, request.GroupOnly = []Call{Exec(request.Calls, Watches{})}, true
	if got := c.send(request)[0].String(); got != "[1 +OK]" {
		t.Errorf("a transaction for one group gave %s", got)
	}
	c.expectReplayAgrees()
}

func TestFlushesAndRewindsWaitForAHandover(t *testing.T) {
	c := newShardedClient(t)
	c.runAll("MSET a 1 b 2")
	c.freezeSlot("b")
	for _, line := range []string{"FLUSHALL", "FLUSHDB", "CLOCK REWIND"} {
		c.expectPrefix(line, "-TRYAGAIN")
	}
	c.thaw()
	c.expect("DBSIZE", "2")
	c.runAll("CLOCK REWIND; FLUSHALL")
}

// drawSlotCommand makes a command on keys of three slots.
func drawSlotCommand(random *rand.Rand) argv {
	key := func() string { return []string{"a", "{a}x", "b", "{b}:season:1", "c"}[random.IntN(5)] }
	forms := []string{
		"ZINCRBY K 1 m", "LB.SUBMIT K m 5 ID t", `LB.CREATE K RESET "* * * * *"`, "LB.ROTATE K", "ZCARD K", "ZUNION 2 K K", "EXISTS K K", "DEL K K",
		"RENAME K K", "ZUNIONSTORE K 1 K", "LB.MSUBMIT 2 K m 1 K n 2 ID t", "PEXPIRE K 90000", "DBSIZE",
		`EVAL "return redis.call('zincrby',ARGV[1],1,'s')" 1 K K`, `EVAL "redis.call('zincrby',ARGV[1],1,'s') return redis.call('zcard',ARGV[2])" 0 K K`,
	}
	args := parseLine(forms[random.IntN(len(forms))])
	for i := range args {
		if args[i] == "K" {
			args[i] = key()
		}
	}
	return args
}

func TestReplayReachesTheSameVerdictsAndUnservedKeysStayAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		c := newShardedClient(t)
		digestOf := func(n int) map[string]uint64 {
			digest := c.digest(1 << 20)
			maps.DeleteFunc(digest, func(name string, _ uint64) bool {
				key, isData := strings.CutPrefix(name, "0 ")
				return !isData || slot.Of([]byte(key)) != n
			})
			return digest
		}
		play := func(timePasses bool) {
			for range 6 {
				commands := []argv{drawSlotCommand(random), drawSlotCommand(random), drawSlotCommand(random)}[:1+random.IntN(3)]
				if random.IntN(3) == 0 {
					c.exec(commands...)
				} else {
					c.pipeline(commands...)
				}
				if timePasses {
					c.time += random.IntN(30_000)
				}
			}
		}
		for range 2 {
			play(true)
			frozen := []string{"a", "b", "c"}[random.IntN(3)]
			c.freezeSlot(frozen)
			before := digestOf(slot.Of([]byte(frozen)))
			play(false)
			if after := digestOf(slot.Of([]byte(frozen))); !maps.Equal(before, after) {
				t.Fatalf("the frozen slot of %q went from %v to %v", frozen, before, after)
			}
			c.thaw()
		}
		c.expectReplayAgrees()
	})
}
