package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// group is a keyspace with its own part of a feed, and its own clock.
type group struct {
	*keyspace.Keyspace
	name string
	time int
}

func newGroup(t *testing.T, name string, time int) *group {
	g := &group{keyspace.New(board.DefaultLayout(), value.Types()), name, time}
	t.Cleanup(g.Close)
	g.Slots = new(handover.Table)
	g.apply(func() {
		(&shared.State{FeedID: 1, FeedPart: name}).Write(g.Keyspace)
		feed.Configure(g.Keyspace, feed.Settings{Pattern: []byte("b*"), MaxBytes: feed.DefaultMaxBytes})
	})
	return g
}

func (g *group) apply(changes func()) {
	g.StartEntry(g.time)
	feed.StartEntry(g.Keyspace)
	changes()
	feed.EndEntry(g.Keyspace)
}

func (g *group) change(name []byte, change func(*keyspace.Key)) {
	g.apply(func() { change(new(g.Find(0, name))) })
}

func put(key *keyspace.Key) {
	sets.Put(key, board.Entry{Member: []byte("m"), Score: float64(key.Space().Entries())})
}

func (g *group) follow(positions ...[]byte) {
	g.apply(func() { feed.Follow(g.Keyspace, positions...) })
}

// read moves the places past the group's events that no gate holds back.
func (g *group) read(t *testing.T, places feed.Places) (events []feed.Event) {
	t.Helper()
	page, err := feed.ReadPart(g.Keyspace, g.name, places, feed.AllKeys, func(event *feed.Event) bool {
		events = append(events, *event)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	places[g.name] = page.Next
	return events
}

func TestEventsWaitForThePositionsThatTheyFollow(t *testing.T) {
	head, fast, places := newGroup(t, "head", 1000), newGroup(t, "fast", 9000), feed.Places{}
	fast.change([]byte("b"), put)
	earlier := feed.Position(fast.Keyspace)
	fast.change([]byte("b"), put)
	head.follow(feed.Position(fast.Keyspace), earlier, nil)
	_, _, last := feed.Bounds(head.Keyspace)
	head.follow(earlier, feed.Position(fast.Keyspace))
	if _, _, again := feed.Bounds(head.Keyspace); again != last {
		t.Error("following the same positions again has added an event")
	}
	head.change([]byte("b"), put)
	if early := head.read(t, places); len(early) > 0 {
		t.Fatalf("%v has passed the gate", early)
	}
	first, second := fast.read(t, places), head.read(t, places)
	if len(first) != 2 || len(second) != 1 || second[0].Version <= first[1].Version {
		t.Fatalf("the events are %v and then %v", first, second)
	}
}

func TestTheLimitOnGatesSparesAReaderThatKeepsUp(t *testing.T) {
	const others, changes = 40, 110 // That makes more gates than a group keeps.
	head, places := newGroup(t, "head", 1000), feed.Places{}
	var groups []*group
	for i := range others {
		groups = append(groups, newGroup(t, fmt.Sprint(i), 1000))
	}
	for range changes {
		var positions [][]byte
		for _, g := range groups {
			g.change([]byte("b"), put)
			g.read(t, places)
			positions = append(positions, feed.Position(g.Keyspace))
		}
		head.follow(positions...)
		head.change([]byte("b"), put)
		if events := head.read(t, places); len(events) != 1 {
			t.Fatalf("the reader got %v", events)
		}
	}
	if start, oldest, _ := feed.Bounds(head.Keyspace); oldest == start {
		t.Error("no gate has been dropped")
	}
}

func TestAPartsEventsDependOnItsPhase(t *testing.T) {
	names := map[feed.EventType]string{feed.Set: "set", feed.Remove: "remove", feed.Rescan: "rescan"}
	remove := func(key *keyspace.Key) { sets.Remove(key, new(sets.Board(key).Find([]byte("m")))) }
	drop := func(key *keyspace.Key) { key.Delete() }
	silentPut := func(key *keyspace.Key) { feed.Silently(key.Space(), func() { put(key) }) }
	for _, c := range []struct {
		phase  rules.Phase
		change func(*keyspace.Key)
		want   string
	}{
		{rules.Dormant, put, ""},
		{rules.Dormant, feed.MarkStale, ""},
		{rules.Dormant, drop, ""},
		{rules.Serving, put, "set b 7"},
		{rules.Serving, remove, "remove b 7"},
		{rules.Serving, drop, "rescan b 7"},
		{rules.Fenced, silentPut, ""},
		{rules.Fenced, drop, ""},
		{rules.Fenced, remove, "remove b 7; rescan {b}:season:7 7"},
		{rules.Fenced, put, "set b 7; rescan b 7; rescan {b}:season:7 7"},
	} {
		g, layout := newGroup(t, "g", 1000), &part.Layout{Slots: []uint16{1, 2}}
		name := layout.Key([]byte("b"), 1)
		g.change(name, func(key *keyspace.Key) {
			spread := &rules.Spread{Layout: layout, IsPart: true, Phase: c.phase}
			sets.SetConfig(key, rules.BoardConfig{Rules: rules.Rules{Archives: 1}, Season: 7, Spread: spread})
			silentPut(key)
		})
		g.change(name, c.change)
		var got []string
		for _, event := range g.read(t, feed.Places{}) {
			got = append(got, fmt.Sprintf("%s %s %d", names[event.Type], event.Key, event.Season))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("in phase %d the events are %q, want %q", c.phase, got, c.want)
		}
	}
}
