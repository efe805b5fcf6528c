package engine

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"

	"pgregory.net/rapid"
)

type copiedKey struct {
	db   int
	name string
}

type copiedRow struct{ score, tie, data string }

// A consumer keeps a copy of all sorted sets by following the feed, in the way that the manual describes.
type consumer struct {
	cursor  string
	version int
	keys    map[copiedKey]map[string]copiedRow
	// scannedAt is the feed's version at the latest scan of each key.
	scannedAt map[copiedKey]int
	// mayMissEvents says that an erasure may have cleared events that the consumer has not read yet.
	mayMissEvents bool
}

// fields returns the entries of a map reply.
func (r reply) fields() map[string]string {
	fields := map[string]string{}
	for pair := range slices.Chunk(r.items, 2) {
		if !pair[1].null {
			fields[pair[0].text] = pair[1].text
		}
	}
	return fields
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// storedRows looks at the keyspace itself, so that it makes no key catch up and logs nothing.
func (c *client) storedRows(k copiedKey) map[string]copiedRow {
	key := c.engine.space.Find(k.db, []byte(k.name))
	content, rows := key.StoredContent(), map[string]copiedRow{}
	if content == nil || content.Kind() != sets.SortedSet {
		return rows
	}
	format := sets.ConfigOf(content).Format
	for entry := range sets.BoardOf(content).All() {
		row := copiedRow{score: string(number.AppendScore(nil, entry.Score)), data: string(score.DataOf(&entry))}
		if format.Len > 0 {
			row.score = string(format.AppendText(nil, format.Of(&entry)))
		}
		if entry.Tie != 0 {
			row.tie = strconv.FormatInt(entry.Tie, 10)
		}
		rows[string(entry.Member)] = row
	}
	return rows
}

func (c *client) storedKeys() (keys []copiedKey) {
	for db := range Databases {
		for name := range c.engine.space.Stored(db) {
			keys = append(keys, copiedKey{db, string(name)})
		}
	}
	return keys
}

func startConsumer(c *client) *consumer {
	c.runAll("LB.FEED ON")
	f := &consumer{cursor: c.run("LB.FEED INFO").fields()["cursor"], keys: map[copiedKey]map[string]copiedRow{}, scannedAt: map[copiedKey]int{}}
	for _, k := range c.storedKeys() {
		f.scan(c, k)
	}
	return f
}

func (f *consumer) scan(c *client, k copiedKey) {
	f.keys[k], f.scannedAt[k] = c.storedRows(k), atoi(c.run("LB.FEED INFO").fields()["version"])
}

// follow reads up to count events, and reports whether there were any.
func (f *consumer) follow(c *client, count int) (hadEvents bool) {
	page := c.call("LB.CHANGES", f.cursor, "COUNT", strconv.Itoa(count))
	if len(page.items) != 2 || len(page.items[1].items) > count {
		c.t.Fatalf("LB.CHANGES %s gave %s", f.cursor, page)
	}
	f.cursor = page.items[0].text
	for _, event := range page.items[1].items {
		f.apply(c, event.fields())
	}
	return len(page.items[1].items) > 0
}

func (f *consumer) apply(c *client, event map[string]string) {
	k, version := copiedKey{atoi(event["db"]), event["key"]}, atoi(event["version"])
	if version <= f.version {
		c.t.Fatalf("%v follows version %d", event, f.version)
	}
	f.version = version
	archive, isInScan := copiedKey{k.db, event["archive"]}, version <= f.scannedAt[k]
	if event["type"] == "season" && archive.name != "" && version > f.scannedAt[archive] {
		f.keys[archive] = f.keys[k]
		if isInScan {
			f.scan(c, archive)
		}
	}
	if isInScan {
		return
	}
	row, member := f.keys[k][event["member"]], event["member"]
	if member != "" && row.score != event["previous"] && !f.mayMissEvents {
		c.t.Fatalf("%v follows the row %v", event, row)
	}
	switch event["type"] {
	case "set":
		if f.keys[k] == nil {
			f.keys[k] = map[string]copiedRow{}
		}
		f.keys[k][member] = copiedRow{event["score"], event["tie"], event["data"]}
	case "remove":
		delete(f.keys[k], member)
	case "season", "delete":
		delete(f.keys, k)
	case "rescan":
		if event["erased"] == "" {
			f.scan(c, k)
		}
		maps.DeleteFunc(f.keys[k], func(member string, _ copiedRow) bool {
			return fmt.Sprintf("%x", sha256.Sum256([]byte(member))) == event["erased"]
		})
	default:
		c.t.Fatalf("%v has an unknown type", event)
	}
}

func (f *consumer) expectEqual(c *client) {
	for hadEvents := true; hadEvents; {
		hadEvents = f.follow(c, 7)
	}
	for _, k := range slices.AppendSeq(c.storedKeys(), maps.Keys(f.keys)) {
		if want := c.storedRows(k); !maps.Equal(f.keys[k], want) {
			c.t.Fatalf("the copy of %v is %v, want %v", k, f.keys[k], want)
		}
	}
}

func TestTheFeedRebuildsEverySortedSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		c.limitBytes = 1 << 20
		c.sendRandomWrites(m)
		c.upgrade()
		follower := startConsumer(c)
		for range 30 {
			c.sendRandomWrites(m)
			if c.run("LB.FEED INFO").fields()["on"] != "1" { // An arbitrary command may turn it off.
				follower = startConsumer(c)
			}
			follower.mayMissEvents = follower.mayMissEvents || strings.Contains(string(c.log[len(c.log)-1]), "lb.erase")
			if m.oneIn(2) {
				follower.expectEqual(c)
			}
		}
		follower.expectEqual(c)
	})
}

func TestTheFeedFollowsAGameAtAnyLag(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, g := startGame(t)
		prompt, slow, late := startConsumer(c), startConsumer(c), startConsumer(c)
		prompt.mayMissEvents, slow.mayMissEvents, late.mayMissEvents = true, true, true
		for range 60 {
			g.play(c)
			prompt.follow(c, 100)
			if !c.engine.space.HasBacklog() { // An erased row that is still stored has already left the feed.
				prompt.expectEqual(c)
			}
			slow.follow(c, 1)
			if g.oneIn(12) {
				g.sweepBetweenWrites(c)
			}
		}
		c.sweep()
		restored := newClient(t, drawLayout(t))
		restored.restore(c.save(500))
		slow.expectEqual(restored)
		late.expectEqual(c)
	})
}

func TestTheFeedFollowsPrecomputedWrites(t *testing.T) {
	for seed, write := range slices.Repeat(longWrites, 3) {
		s := newLongScenario(t, seed)
		follower := startConsumer(s.client)
		follower.mayMissEvents = true
		s.runPrecomputed(write)
		follower.expectEqual(s.client)
		s.expectEqualToReplay(fmt.Sprintf("seed %d: %q", seed, write))
	}
}
