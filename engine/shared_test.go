package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// sharedGroup is one engine of an installation whose log and network the test plays.
type sharedGroup struct {
	*client
	name string
}

func newSharedGroup(t *testing.T, name string, time int) sharedGroup {
	g := sharedGroup{newClient(t, board.DefaultLayout()), name}
	g.time = time
	g.upgrade()
	g.mustLog(StartGroupCall("installation", name, name == "g1", 0, 0))
	return g
}

func (g sharedGroup) logCall(call Call) reply {
	request := &Request{Calls: []Call{call}, Out: &resp.Writer{LimitBytes: 1 << 20}}
	g.apply(g.prepare(&Batch{Requests: []*Request{request}, Time: g.time}))
	return decodeReplies(request.Out.Buffer)[0]
}

func (g sharedGroup) mustLog(call Call) {
	g.t.Helper()
	if got := g.logCall(call); got.marker == '-' {
		g.t.Fatalf("%s: %s: %s", g.name, call.Args[0], got)
	}
}

func (g sharedGroup) order(line string) reply {
	var args [][]byte
	for _, arg := range parseLine(line) {
		args = append(args, []byte(arg))
	}
	return g.logCall(OrderSharedCall(g.engine.Users().Version, args))
}

// followOnce applies every update twice, as a deposed leader may.
func (g sharedGroup) followOnce(other sharedGroup) (wasBehind bool) {
	update := other.engine.SharedUpdate(new(g.engine.SharedState()))
	if update != nil {
		g.mustLog(ApplySharedCall(update))
		g.mustLog(ApplySharedCall(update))
	}
	return update != nil
}

func (g sharedGroup) follow(other sharedGroup) {
	for g.followOnce(other) {
	}
}

func (g sharedGroup) settings() string {
	s := g.engine.SharedState()
	return fmt.Sprint(g.run("LB.BANS 0 COUNT 100000"), g.run("LB.BANS 0 COUNT 7"), g.run("LB.TEMPLATE LIST"), *g.engine.Users(), s.Number, s.TokenWindowSeconds, s.TokenCap,
		g.run("LB.FEED INFO").texts()[:6])
}

func TestAGroupCopiesTheWholeStateWhileItChanges(t *testing.T) {
	t.Parallel()
	home, fresh, stale := newSharedGroup(t, "g1", 1000), newSharedGroup(t, "g2", 1000), newSharedGroup(t, "g3", 1000)
	for _, line := range []string{"LB.TEMPLATE SET old* CAP 5", "LB.BAN forgiven", "LB.FEED ON"} {
		home.order(line)
	}
	stale.follow(home)
	for i := range 2500 {
		home.order(fmt.Sprint("LB.BAN cheat", i))
	}
	for _, line := range []string{
		"LB.TEMPLATE DEL old*", `LB.TEMPLATE SET week* KEEP SUM WINDOW 3 RESET "0 0 * * 1" TZ Europe/Berlin`, "LB.UNBAN forgiven",
		"LB.TOKENS CAP 77", "LB.FEED ON MATCH week* MAXBYTES 4096", `acl.edit ada "" rules`,
	} {
		if got := home.order(line); got.marker == '-' {
			t.Fatalf("%s: %s", line, got)
		}
	}
	home.mustLog(TrimSharedCall(home.engine.SharedState().Number))
	for round := 0; fresh.followOnce(home) == stale.followOnce(home) && round < 3; round++ {
		home.order(fmt.Sprint("LB.UNBAN cheat", round))
		home.order(fmt.Sprint("LB.BAN cheat", round))
		home.order(fmt.Sprint("LB.ERASE cheat", 2000+round))
	}
	for _, g := range []sharedGroup{fresh, stale} {
		g.follow(home)
		if got, want := g.settings(), home.settings(); got != want {
			t.Errorf("%s has\n%.300s ... %s\nand the home\n%.300s ... %s", g.name, got, got[len(got)-300:], want, want[len(want)-300:])
		}
	}
}

func TestOnlyTheHomeOrdersChanges(t *testing.T) {
	t.Parallel()
	home, other := newSharedGroup(t, "g1", 1000), newSharedGroup(t, "g2", 1000)
	other.follow(home)
	home.order(`acl.edit ada "" rules`)
	for want, got := range map[string]reply{
		SharedNotHome:                   other.order("LB.BAN ada"),
		SharedUsersChanged:              home.logCall(OrderSharedCall(0, [][]byte{[]byte("lb.ban"), []byte("ada")})),
		"ERR syntax error":              home.order("DEL ada"),
		"may have at most":              home.order("LB.BAN " + strings.Repeat("x", 300<<10)),
		"ERR unknown option":            home.order("LB.ERASE ada NOW 1"),
		"just been enabled":             home.run("LB.BAN ada"),
		"LB.TOKENS concerns all groups": home.exec(argv{"LB.TOKENS", "CAP", "1"}),
		"LB.UNBAN concerns all groups":  home.call("EVAL", "return redis.call('LB.UNBAN', 'ada')", "0"),
		"cannot be read":                home.logCall(ApplySharedCall([]byte("\x00\x01"))),
	} {
		if !strings.Contains(got.String(), want) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
	if number := home.engine.SharedState().Number; number != 1 {
		t.Errorf("the refused changes have brought the number to %d", number)
	}
}

func TestAFullLogRefusesBansButNoChangeOfUsers(t *testing.T) {
	t.Parallel()
	home, name := newSharedGroup(t, "g1", 1000), strings.Repeat("x", 250<<10)
	var got reply
	for i := 0; i < 300 && got.marker != '-'; i++ {
		got, home.log = home.logCall(OrderSharedCall(0, [][]byte{[]byte("lb.unban"), []byte(name)})), nil
	}
	if !strings.Contains(got.String(), "no more can be kept") || home.order(`acl.edit ada "" rules`).String() != "1" {
		t.Fatalf("the last change gave %s, and the users are %v", got, home.engine.Users())
	}
	home.mustLog(TrimSharedCall(1))
	if got := home.order("LB.BAN ada").String(); got != "1" {
		t.Errorf("a ban after a trim gave %s", got)
	}
}

// movingBoards runs the same commands on two groups, between which slots move, and on an engine without sharding.
type movingBoards struct {
	t      *testing.T
	random *rand.Rand
	plain  *client
	groups []sharedGroup
	keys   []string

	// A reader keeps a copy of the rows from the feed's parts.
	places   map[string]int
	copied   map[string]map[string]string
	versions map[string]int
}

func (m *movingBoards) owner(key string) (sharedGroup, bool) {
	i := slices.IndexFunc(m.groups, func(g sharedGroup) bool { return g.engine.Slots().Serves(slot.Of([]byte(key))) })
	return m.groups[max(i, 0)], i >= 0
}

func (m *movingBoards) catchUp(g sharedGroup) {
	for _, other := range m.groups {
		g.follow(other)
	}
}

// stir makes a few random changes. A group gets the shared changes late, but before it takes a write.
func (m *movingBoards) stir() {
	for range m.random.IntN(5) {
		member, key, g := fmt.Sprint("m", m.random.IntN(4)), m.keys[m.random.IntN(len(m.keys))], m.groups[m.random.IntN(len(m.groups))]
		switch choice := m.random.IntN(12); {
		case choice < 4:
			if owner, isServed := m.owner(key); isServed {
				m.catchUp(owner)
				line := fmt.Sprint("ZINCRBY ", key, " 1 ", member)
				owner.expect(line, m.plain.run(line).String())
			}
		case choice < 7:
			line := []string{"LB.BAN %s", "LB.UNBAN %s", "LB.UNBAN %s", "LB.ERASE %s", "LB.ERASE %s MATCH " + key}[m.random.IntN(5)]
			if home, isServed := m.owner(""); isServed {
				if got, want := home.order(fmt.Sprintf(line, member)).String(), m.plain.run(fmt.Sprintf(line, member)).String(); got != want {
					m.t.Fatalf("%s gave %s, want %s", line, got, want)
				}
			}
		case choice == 7:
			m.catchUp(g)
		case choice == 8:
			g.mustLog(TrimSharedCall(min(m.groups[0].engine.SharedState().Number, m.groups[1].engine.SharedState().Number)))
		case choice == 9 && m.random.IntN(3) == 0:
			m.sweep(g)
		case choice > 9:
			m.readFeed(g, 1+m.random.IntN(3))
		}
	}
}

func (m *movingBoards) sweep(g sharedGroup) {
	g.engine.Sweep(func(request Request) bool {
		g.apply(g.prepare(&Batch{Requests: []*Request{&request}, Time: g.time}))
		return true
	})
}

// readFeed fails if the events of a key come out of order.
func (m *movingBoards) readFeed(g sharedGroup, count int) (hasMoved bool) {
	part, err := g.engine.ReadFeedPart(&FeedQuery{Places: m.places, Pattern: []byte("*"), Count: count, MaxBytes: 1 << 20})
	if err != nil || part.Error != "" {
		m.t.Fatal(err, part.Error)
	}
	for _, event := range decodeReplies(part.Replies) {
		fields := map[string]string{}
		for pair := range slices.Chunk(event.texts(), 2) {
			fields[pair[0]] = pair[1]
		}
		key, rows := fields["key"], m.copied[fields["key"]]
		version, _ := strconv.Atoi(fields["version"])
		if version <= m.versions[key] {
			m.t.Fatalf("the event %s comes after version %d", event, m.versions[key])
		}
		m.versions[key] = version
		switch {
		case fields["type"] == "set":
			rows[fields["member"]] = fields["score"]
		case fields["type"] == "remove":
			delete(rows, fields["member"])
		case fields["erased"] != "":
			maps.DeleteFunc(rows, func(member, _ string) bool {
				return fmt.Sprintf("%x", sha256.Sum256([]byte(member))) == fields["erased"]
			})
		case fields["type"] == "rescan": // An erasure with a pattern has cleared this event, and the row's removal follows.
		default:
			m.t.Fatalf("a move has caused the event %s", event)
		}
	}
	hasMoved, m.places[part.Name] = m.places[part.Name] != part.Next, part.Next
	return hasMoved
}

// move stirs between all steps, and sometimes aborts or starts another attempt.
func (m *movingBoards) move(key string) {
	source, _ := m.owner(key)
	target := m.groups[1-slices.Index(m.groups, source)]
	for _, g := range m.groups {
		if g.engine.SharedState().IsSweepingArrival {
			m.sweep(g)
		}
	}
	n := slot.Of([]byte(key))
	move := handover.Move{Target: target.name, Slots: slot.Range(n, n)}
	step := func(g sharedGroup, kind handover.Kind, data []byte) {
		g.mustLog(StepCall(&handover.Step{Kind: kind, Move: move, Data: data}))
		m.stir()
	}
	step(source, handover.Begin, nil)
	for isReady := false; !isReady; isReady = m.random.IntN(4) > 0 {
		move = *source.engine.Slots().Move
		move.Attempt++
		step(source, handover.Attempt, nil)
		step(target, handover.Accept, nil)
		export, err := source.engine.StartExport(move.Slots)
		m.must(err)
		send := func() {
			for chunk, err := export.Next(); chunk != nil || err != nil; chunk, err = export.Next() {
				m.must(err)
				move.Chunks++
				step(target, handover.Chunk, chunk)
			}
		}
		send()
		step(source, handover.Freeze, nil)
		send()
		m.inherit(source, target)
		step(target, handover.Verify, binary.BigEndian.AppendUint64(nil, export.Checksum()))
		export.Close()
	}
	if m.random.IntN(4) == 0 {
		step(source, handover.Abort, nil)
		step(target, handover.Discard, nil)
		return
	}
	step(source, handover.Release, nil)
	move.Carried = source.engine.Slots().Move.Carried
	step(target, handover.Own, nil)
	step(source, handover.Finish, nil)
}

func (m *movingBoards) inherit(source, target sharedGroup) {
	for {
		pieces, _, err := source.engine.SharedDeparture()
		m.must(err)
		target.follow(source)
		m.stir()
		got := target.logCall(InheritSharedCall(pieces[0]))
		if got.marker != '-' {
			return
		} else if !strings.Contains(got.String(), "further changes") {
			m.t.Fatal(got)
		}
	}
}

func (m *movingBoards) must(err error) {
	if err != nil {
		m.t.Helper()
		m.t.Fatal(err)
	}
}

func (m *movingBoards) compare() {
	for _, g := range m.groups {
		m.catchUp(g)
		m.sweep(g)
		if state := g.engine.SharedState(); state.Backlog > 0 || state.IsSweepingArrival {
			m.t.Fatalf("a sweep has left %s with %+v", g.name, state)
		}
	}
	for m.readFeed(m.groups[1], 100) || m.readFeed(m.groups[0], 100) {
	}
	for _, key := range m.keys {
		line := "ZRANGE " + key + " 0 -1 WITHSCORES"
		owner, _ := m.owner(key)
		want := m.plain.run(line)
		owner.expect(line, want.String())
		rows := map[string]string{}
		for pair := range slices.Chunk(want.texts(), 2) {
			rows[pair[0]] = pair[1]
		}
		if !maps.Equal(rows, m.copied[key]) {
			m.t.Fatalf("the feed gives %s the rows %v, want %v", key, m.copied[key], rows)
		}
	}
}

func TestBansAndErasuresReachMovingBoardsAsIfTheyHadStayed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			// The second group's clock is behind. The empty key has slot 0, so the home moves too.
			m := &movingBoards{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), plain: newClient(t, board.DefaultLayout()),
				groups: []sharedGroup{newSharedGroup(t, "g1", 9_000_000), newSharedGroup(t, "g2", 1000)},
				keys:   []string{"a", "b", "c", "d"}, places: map[string]int{}, copied: map[string]map[string]string{}, versions: map[string]int{},
			}
			m.plain.upgrade()
			for _, line := range []string{"LB.TEMPLATE SET ? KEEP SUM", "LB.FEED ON MATCH ?"} {
				m.groups[0].order(line)
				m.plain.runAll(line)
			}
			m.catchUp(m.groups[1])
			for _, key := range m.keys {
				m.copied[key] = map[string]string{}
				// With this many keys a group sweeps only when the test says so.
				for i := range 130 * int(min(seed%4, 1)) {
					m.groups[0].runAll(fmt.Sprintf("SET {%s}%d x", key, i))
				}
			}
			for round := range 12 {
				m.move(append(m.keys, "")[m.random.IntN(len(m.keys)+1)])
				if round%4 == 3 {
					m.compare()
				}
			}
		})
	}
}
