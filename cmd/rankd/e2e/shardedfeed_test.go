package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"rankd/engine/slot"
)

func fieldsOf(r reply) map[string]string {
	fields := map[string]string{}
	for pair := range slices.Chunk(r.items, 2) {
		fields[pair[0].text] = pair[1].text
	}
	return fields
}

// takeScores reads until the cursor stays the same, and gives each event as key=score.
func (c *connection) takeScores(cursor, options string) (next, scores string) {
	c.t.Helper()
	var seen []string
	versions := map[string]int{}
	for next == "" || next != cursor {
		if next != "" {
			cursor = next
		}
		page := c.do("LB.CHANGES " + cursor + " " + options)
		if page.kind == '-' {
			return cursor, strings.Join(append(seen, strings.Fields(page.text)[0]), " ")
		}
		for _, event := range page.items[1].items {
			fields := fieldsOf(event)
			version, _ := strconv.Atoi(fields["version"])
			if version <= versions[fields["key"]] {
				c.t.Fatalf("%s comes after version %d", event, versions[fields["key"]])
			}
			versions[fields["key"]], seen = version, append(seen, fields["key"]+"="+fields["score"])
		}
		next = page.items[0].text
	}
	return next, strings.Join(seen, " ")
}

func (c *connection) expectScores(cursor, options, want string) (next string) {
	c.t.Helper()
	next, got := c.takeScores(cursor, options)
	if got != want {
		c.t.Fatalf("LB.CHANGES %s %s gave %q, want %q", cursor, options, got, want)
	}
	return next
}

func slotOf(key string) string { return strconv.Itoa(slot.Of([]byte(key))) }

// startUnshardedGroup starts the first group of an installation, but does not enable sharding.
func startUnshardedGroup(t *testing.T, size int) *shards {
	s := &shards{network: newNetwork(t)}
	startAll(s.planGroup(size).nodes)
	return s
}

func TestOneCursorFollowsKeysThroughAllGroups(t *testing.T) {
	t.Parallel()
	s := startUnshardedGroup(t, 1)
	n1 := s.groups[0].nodes[0]
	c, blocked := n1.connect(), n1.connect()
	n1.expectEventually("LB.FEED ON", "+OK")
	old := fieldsOf(c.do("LB.FEED INFO"))["cursor"]
	c.run("ZADD a 1 m")
	blocked.startWaiting(c, "LB.CHANGES $ MATCH b BLOCK 0")
	c.run("SHARDING ENABLE")
	n2, n3 := s.addGroup(1).nodes[0], s.addGroup(1).nodes[0]
	for i, group := range []string{"g3", "g2", "g1", "g2"} {
		s.move(slotOf("a"), group)
		c.run(fmt.Sprint("ZADD a ", i+2, " m"))
	}
	s.move(slotOf("b"), "g3")
	c.run("ZADD b 1 m")
	expectContains(t, blocked.receive().String(), "key b ")

	const all = "a=1 a=2 a=3 a=4 a=5"
	other := n2.connectToClusterPort()
	other.run("HELLO 3")
	c.expectScores(old, "MATCH a COUNT 1", all)
	other.expectScores("0", "MATCH a", all)
	other.expectScores("$", "BLOCK 1", "")
	if page := c.do("LB.CHANGES 0 COUNT 2"); len(page.items[1].items) != 2 {
		t.Errorf("COUNT 2 gave %s", page)
	}
	for _, cursor := range []string{"x", "1-1.", "1-1.a", "1-1.a-!", "+"} {
		c.expectError("LB.CHANGES "+cursor, "invalid cursor")
	}
	c.expectError("LB.CHANGES 1-1", "FEEDGAP")
	info := fieldsOf(other.do("LB.FEED INFO"))
	if info["events"] != "6" || info["groups"] != "3" {
		t.Errorf("LB.FEED INFO gave %v", info)
	}

	// While a group is down, the others' events come, and then an error instead of the end.
	c.run("ZADD b 2 m; ZADD a 6 m")
	n3.kill()
	cursor := c.expectScores(info["cursor"], "", "a=6 CLUSTERDOWN")
	c.expectError("LB.FEED INFO", "CLUSTERDOWN the group g3")
	n3.start()
	s.awaitGroups()
	current := c.expectScores(cursor, "", "b=2")

	// A removed group leaves a gap only for a reader that had not read its events.
	c.run("LB.FEED INFO")
	s.move(slotOf("b"), "g1")
	c.run("SHARDING REMOVE g3; ZADD b 3 m")
	n3.wait()
	if current = c.expectScores(current, "COUNT 1", "b=3"); strings.Count(current, ".") != 1 {
		t.Errorf("the cursor %s still names the removed group", current)
	}
	c.expectScores(cursor, "", "FEEDGAP")
	c.expectScores("0", "MATCH b COUNT 1", "b=3")

	other.run("LB.FEED OFF")
	c.expectError("LB.CHANGES "+current, "FEEDOFF")
	other.run("LB.FEED ON; ZADD a 7 m")
	c.expectError("LB.CHANGES "+current, "FEEDGAP")
	c.expectScores("0", "", "a=7")
}

// readShardedBoards is readBoards for an installation with sharding.
func (c *connection) readShardedBoards() boardCopy {
	rows := boardCopy{}
	for _, key := range c.do("KEYS *b*").items {
		board := key.text
		var season int
		if match := archiveKey.FindStringSubmatch(key.text); match != nil {
			board = strings.TrimSuffix(strings.TrimPrefix(match[1], "{"), "}")
			season, _ = strconv.Atoi(match[2])
		} else {
			season, _ = strconv.Atoi(fieldsOf(c.do("LB.INFO " + board))["season"])
		}
		for _, row := range c.do("LB.TOP " + key.text + " 1000000").items {
			rows[copiedRow{0, board, season, row.items[1].text}] = [2]string{row.items[2].text, ""}
		}
	}
	return rows
}

// churnBoards writes, bans, erases and ends seasons until it is stopped, or has sent a bounded number of commands.
func churnBoards(t *testing.T, n *node, boards []string) (stop func()) {
	client := redis.NewClient(&redis.Options{Addr: n.address()})
	var isStopped atomic.Bool
	var done sync.WaitGroup
	done.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for i := 0; i < 20_000 && !isStopped.Load(); i++ {
			board, member := boards[random.IntN(len(boards))], fmt.Sprint("m", random.IntN(12))
			args := []any{"ZINCRBY", board, 1, member}
			if rare := [][]any{
				{"LB.BAN", member}, {"LB.UNBAN", member}, {"LB.UNBAN", member}, {"LB.ERASE", member}, {"LB.ERASE", member, "MATCH", board + "*"},
				{"LB.ROTATE", board}, {"ZREM", board, member},
			}; random.IntN(4) == 0 {
				args = rare[random.IntN(len(rare))]
			}
			_ = client.Do(t.Context(), args...).Err() // The copy must equal the boards whichever commands fail.
		}
	})
	stop = func() {
		isStopped.Store(true)
		done.Wait()
		_ = client.Close()
	}
	t.Cleanup(stop)
	return stop
}

func TestSinksStayExactThroughEnablingMovesAndAFailover(t *testing.T) {
	t.Parallel()
	s, dir, d := startUnshardedGroup(t, 1), t.TempDir(), startDatabase(t, "mariadbd", "MariaDB")
	n1, output, boards := s.groups[0].nodes[0], filepath.Join(dir, "events"), []string{"b0", "b1", "b2", "b3", "b4", "{b5}"}
	n1.expectEventually("LB.FEED ON MATCH *b?*", "+OK")
	c := n1.connect()
	c.run("LB.TEMPLATE SET *b* ARCHIVE 2 TIES FIRST")
	for _, board := range boards {
		c.run(fmt.Sprintf("ZADD %s 1 old; LB.ROTATE %[1]s; ZADD %[1]s 1 new", board))
	}
	// With so many keys, bans and erasures reach the boards in the background.
	fill := "MSET"
	for i := range 2000 {
		fill += fmt.Sprintf(" k%d x", i)
	}
	c.run(fill)
	jsonSink := spawnProgram(t, "sh", "-c", `exec "$@" >>"$0"`, output, binary, "sink", "jsonl", "--addr", n1.address(), "--cursor-file", filepath.Join(dir, "cursor"))
	startSink(t, "mysql", "--addr", n1.address(), "--dsn", d.dsn)
	expectCopies := func(readBoards func() boardCopy) {
		t.Helper()
		expectCopyOf(t, readBoards, d.readTable)
		expectCopyOf(t, readBoards, func() boardCopy {
			lines, _ := os.ReadFile(output) // The file may not exist yet.
			return replayJSON(t, string(lines))
		})
	}
	eventually(t, "the sinks have scanned", func() bool {
		return len(d.readTable()) == 12 && strings.Contains(jsonSink.output(), "the scan is done")
	})

	c.run("SHARDING ENABLE")
	expectCopies(c.readShardedBoards)
	s.addGroup(1)
	g3 := s.addGroup(3)
	stop := churnBoards(t, n1, boards)
	s.spread()
	s.move("0-5000", "g3")
	leader, _ := g3.roles()
	leader.kill()
	s.move("0-5000", "g2")
	s.move("5461-10921", "g1")
	stop()
	expectCopies(c.readShardedBoards)

	// A flush of one group makes the sinks scan, and they must keep the rows of the others.
	for _, group := range []string{"g2", "g3"} {
		c.run("ZADD " + s.keyIn(group, "b") + " 1 kept")
	}
	n1.connectToClusterPort().run("MSET" + strings.ReplaceAll(fill[len("MSET"):], " k", " {"+s.keyIn("g1", "k")+"}") + "; FLUSHALL")
	expectCopies(c.readShardedBoards)
	if scans := strings.Count(jsonSink.output(), "scanning all"); scans != 2 {
		t.Errorf("the sink should scan all boards at its start and when sharding comes on:\n%s", jsonSink.output())
	}
}
