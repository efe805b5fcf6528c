package engine

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"testing"

	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

type scoresByKey map[string]map[string]string

// spreadFollower keeps a copy of all boards from the feed, as the manual tells a reader to. It reads the groups at uneven speeds.
type spreadFollower struct {
	*drivenCluster
	places map[string]int
	copied scoresByKey
	// The versions are those of each key's latest event of a row and of its head.
	rowVersions, headVersions map[string]int
	// stale has the keys that wait for a scan, which can only be made while no change is under way.
	stale map[string]bool
	seen  map[string]int // counts the events by type
}

func newSpreadFollower(t *testing.T, seed uint64) *spreadFollower {
	f := &spreadFollower{newDrivenCluster(t, seed), map[string]int{}, scoresByKey{}, map[string]int{}, map[string]int{}, map[string]bool{}, map[string]int{}}
	f.share("LB.FEED ON MATCH {b}")
	return f
}

func (f *spreadFollower) share(line string) {
	f.groups[0].order(line)
	for _, g := range f.groups[1:] {
		g.follow(f.groups[0])
	}
}

func (f *spreadFollower) read(g sharedGroup, count int) (hasMoved bool) {
	page, err := g.engine.ReadFeedPart(&FeedQuery{Places: f.places, Pattern: []byte("*"), Count: count, MaxBytes: 1 << 20})
	if err != nil || page.Error != "" {
		f.t.Fatal(err, page.Error)
	}
	for _, event := range decodeReplies(page.Replies) {
		f.take(event.fields())
	}
	hasMoved, f.places[page.Name] = f.places[page.Name] != page.Next, page.Next
	return hasMoved
}

func (f *spreadFollower) take(event map[string]string) {
	key, kind, version := event["key"], event["type"], atoi(event["version"])
	f.seen[kind]++
	if f.copied[key] == nil {
		f.copied[key] = map[string]string{}
	}
	rows := f.copied[key]
	switch {
	case kind == "set":
		if version <= f.headVersions[key] {
			f.t.Fatalf("%v comes after the head's version %d", event, f.headVersions[key])
		}
		rows[event["member"]], f.rowVersions[key] = event["score"], max(f.rowVersions[key], version)
	case kind == "remove":
		delete(rows, event["member"])
	case kind == "season":
		if version <= f.rowVersions[key] {
			f.t.Fatalf("%v comes after a row's version %d", event, f.rowVersions[key])
		}
		if archive := event["archive"]; archive != "" {
			f.copied[archive], f.stale[archive] = rows, f.stale[archive] || f.stale[key]
		}
		f.copied[key], f.headVersions[key] = nil, version
	case kind == "delete":
		clear(rows)
	case event["erased"] != "":
		maps.DeleteFunc(rows, func(member, _ string) bool {
			return fmt.Sprintf("%x", sha256.Sum256([]byte(member))) == event["erased"]
		})
	default:
		f.stale[key] = true
	}
}

// stored reads the rows of every key, whether they are in the key or in parts.
func (f *spreadFollower) stored() scoresByKey {
	rows := scoresByKey{}
	for _, key := range slices.AppendSeq(keysOf(f.groups[0].engine), maps.Values(f.parts())) {
		name := string(part.Visible(key.Name()))
		for entry := range sets.Board(&key).All() {
			if rows[name] == nil {
				rows[name] = map[string]string{}
			}
			rows[name][string(entry.Member)] = fmt.Sprint(entry.Score)
		}
	}
	return rows
}

func (f *spreadFollower) expectExactCopy() {
	f.t.Helper()
	for hasMoved := true; hasMoved; {
		hasMoved = false
		for _, i := range f.random.Perm(len(f.groups)) {
			hasMoved = f.read(f.groups[i], 1+f.random.IntN(20)) || hasMoved
		}
	}
	want := f.stored()
	for key, isStale := range f.stale {
		if isStale {
			f.copied[key] = maps.Clone(want[key])
		}
	}
	clear(f.stale)
	maps.DeleteFunc(f.copied, func(_ string, rows map[string]string) bool { return len(rows) == 0 })
	if !maps.EqualFunc(f.copied, want, maps.Equal) {
		f.t.Fatalf("the copy is\n%v\nwant\n%v", f.copied, want)
	}
}

// sweepParts applies the bans and erasures to every part, also to a fenced one.
func (f *spreadFollower) sweepParts() {
	for _, g := range f.groups {
		g.engine.Sweep(func(request Request) bool {
			g.apply(g.prepare(&Batch{Requests: []*Request{&request}, Time: g.time}))
			return true
		})
	}
}

func TestSpreadEventsKeepAnExactCopy(t *testing.T) {
	t.Parallel()
	changes := []string{
		"LB.ROTATE {b}", "LB.ROTATE {b}", "LB.ROTATE {b}", "LB.ALTER {b} PARTS 3", "LB.ALTER {b} KEEP SUM WINDOW 2", "LB.ALTER {b} WINDOW NONE",
		"LB.ALTER {b} ARCHIVE 0", "LB.ALTER {b} ARCHIVE 2", "LB.ALTER {b} ORDER ASC", "LB.ALTER {b} ORDER DESC", "DEL {b}", "PEXPIRE {b} 5",
	}
	seen := map[string]int{}
	for seed := range uint64(10) {
		f := newSpreadFollower(t, seed)
		for range 60 {
			if f.change("LB.CREATE {b} ARCHIVE 2") == ":1" && f.random.IntN(2) == 0 {
				f.change("LB.ALTER {b} PARTS 3")
			}
			f.groups[f.random.IntN(3)].time += f.random.IntN(9) // The clocks differ, so versions do not rise by themselves.
			for range f.random.IntN(12) {
				f.write(fmt.Sprintf([]string{"ZINCRBY {b} 1 m%d", "ZINCRBY {b} 2 m%d", "ZREM {b} m%d"}[f.random.IntN(3)], f.random.IntN(8)))
			}
			f.callsLeft = f.random.IntN(30)
			f.change(changes[f.random.IntN(len(changes))])
			if f.random.IntN(2) == 0 {
				f.share(fmt.Sprintf("%s m%d", []string{"LB.BAN", "LB.UNBAN", "LB.UNBAN", "LB.ERASE"}[f.random.IntN(4)], f.random.IntN(4)))
				f.sweepParts()
			}
			f.pass(10)
			f.recover()
			f.sweepParts()
			if f.random.IntN(3) > 0 {
				f.expectExactCopy()
			}
		}
		f.expectExactCopy()
		for _, g := range f.groups {
			g.expectReplayAgrees()
		}
		for kind, n := range f.seen {
			seen[kind] += n
		}
	}
	if len(seen) != 5 {
		t.Errorf("the events were only %v", seen)
	}
}

func TestSpreadingRaisesNoEventAndADeadlineNoGate(t *testing.T) {
	t.Parallel()
	f := newSpreadFollower(t, 1)
	f.both("LB.CREATE {b} TIES FIRST")
	f.fill("{b}", 20)
	f.expectExactCopy()
	clear(f.seen)
	f.both("LB.ALTER {b} PARTS 3")
	f.expectExactCopy()
	if len(f.seen) > 0 {
		t.Errorf("the spreading has raised %v", f.seen)
	}
	f.fill("{b}", 20)
	f.both("EXPIRE {b} 100; PERSIST {b}")
	if page, _ := f.groups[0].engine.ReadFeedPart(&FeedQuery{}); len(page.Needs) > 0 {
		t.Errorf("the head's group waits for %v", page.Needs)
	}
}
