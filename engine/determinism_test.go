package engine

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
)

// state returns the dump and everything else that decides what later entries do: the time,
// the order of sets, and how old a watch of each key may be.
func (c *client) state() string {
	c.t.Helper()
	var lines strings.Builder
	space := c.engine.space
	fmt.Fprintf(&lines, "%sentry %d at %d\n", c.dump(), space.Entries(), space.Time())
	for _, db := range []int{0, 1, Databases - 1} {
		for _, name := range slices.Concat(modelKeys, []string{"set"}) {
			key := space.Find(db, []byte(name))
			fmt.Fprintf(&lines, " %d", sort.Search(space.Entries()+1, func(entry int) bool {
				return !key.ChangedSince(keyspace.Watch{Entry: entry, Existed: key.Exists()})
			}))
			for entry := range sets.Board(&key).All() {
				if key.Kind() == sets.Set {
					fmt.Fprintf(&lines, " %q", entry.Member)
				}
			}
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

func (c *client) expectState(want string) {
	c.t.Helper()
	if got := c.state(); got != want {
		c.t.Fatalf("the state is\n%swant\n%s", got, want)
	}
}

// pipelineWithRandomPops adds SPOP calls to a pipeline. The model cannot predict their
// results, so afterwards it is good only for generating commands.
func (m *model) pipelineWithRandomPops() []argv {
	commands, _ := m.pipeline()
	for range m.random.IntN(3) {
		pop := argv{"SPOP", m.keyFor("set"), strconv.Itoa(m.random.IntN(4))}
		commands = slices.Insert(commands, m.random.IntN(len(commands)+1), pop[:oneOf(m, 2, 3)])
	}
	return commands
}

// sendRandomWrites sends commands in any of the ways that lead to the log.
func (c *client) sendRandomWrites(m *model) {
	commands := m.pipelineWithRandomPops()
	c.time = m.time - oneOf(m, 0, 0, 0, 10) // A new leader's clock may be behind.
	if m.oneIn(20) {
		c.upgrade()
	}
	switch m.random.IntN(8) {
	case 0:
		c.pipeline(m.arbitraryCommand())
	case 1, 2:
		c.exec(commands...)
		c.call("WATCH", m.anyKey())
	case 3:
		c.pipeline(asScript(commands))
	case 4:
		c.exec(append(m.pipelineWithRandomPops(), asScript(commands))...)
	case 5:
		c.dryRun(c.request(commands...))
	default:
		c.pipeline(commands...)
	}
}

func TestReplayFromAnySnapshotAndLayoutReachesTheSameState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		leader, m := newClient(t, drawLayout(t)), drawModel(t)
		leader.limitBytes = 1 << 20
		for range rapid.IntRange(0, 20).Draw(t, "before") {
			leader.sendRandomWrites(m)
		}
		saved, atStart, left := len(leader.log), leader.state(), 20
		data, err := leader.saveWhile(300, func(int) error {
			if left > 0 && m.oneIn(2) {
				left--
				leader.sendRandomWrites(m)
			}
			return nil
		})
		if err != nil {
			t.Fatalf("Save: %v", err)
		}
		for range left {
			leader.sendRandomWrites(m)
		}
		want := leader.state()

		follower := newClient(t, drawLayout(t))
		follower.replay(leader.log...)
		follower.expectState(want)
		follower.restore(data)
		follower.expectState(atStart)
		follower.replay(leader.log[saved:]...)
		follower.expectState(want)
		if got, want := follower.digest(100), leader.digest(700); !maps.Equal(got, want) {
			t.Fatalf("the digest is %v, want %v", got, want)
		}
		follower.checkSize()
	})
}

func TestRandomPopsReachEveryMember(t *testing.T) {
	c, popped := newClient(t, tinyLayout()), map[string]bool{}
	for range 100 {
		c.runAll("DEL k; SADD k a b c d e f")
		member := c.run("SPOP k").text
		c.expect("SISMEMBER k "+member, "0")
		popped[member] = true
	}
	if len(popped) != 6 {
		t.Errorf("only %v came up", popped)
	}
}
