package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const (
	crashParts   = 4
	crashMembers = 40

	rotated = "spread, season 3, no rows; archive 2 has all rows"
	// A rotation deletes the oldest archive in a step of its own, so this state may show, but must pass.
	unpruned = "spread, season 3, no rows; archive 1 has [earlier 1]; archive 2 has all rows"
)

// A crashedChange takes a board from one state to another. A state is given as by describeBoard.
type crashedChange struct {
	name string
	// In the commands, $ stands for the board's key.
	setup   []string
	command string
	// states has the state before the command first, and that after it last.
	states []string
}

var (
	crashRows      = addRowsLine("$", crashMembers, func(i int) int { return i % 5 })
	crashCreate    = fmt.Sprint("LB.CREATE $ ARCHIVE 1 PARTS ", crashParts)
	crashedChanges = []crashedChange{
		{"creating", nil, crashCreate, []string{"none", "ordinary, season 1, no rows", "spread, season 1, no rows"}},
		{"spreading", []string{"LB.CREATE $", crashRows}, fmt.Sprint("LB.ALTER $ PARTS ", crashParts),
			[]string{"ordinary, season 1, all rows", "spread, season 1, all rows"}},
		{"rotating", []string{crashCreate, "ZADD $ 1 earlier", "LB.ROTATE $ IFSEASON 1", crashRows}, "LB.ROTATE $ IFSEASON 2",
			[]string{"spread, season 2, all rows; archive 1 has [earlier 1]", rotated}},
		{"deleting", []string{crashCreate, crashRows}, "DEL $", []string{"spread, season 1, all rows", "none"}},
	}
)

// A crashCase kills a leader when a change has sent some calls to the other group.
type crashCase struct {
	change crashedChange
	// The proxies hold the next call or its answer, and deliver it once the leader is dead.
	calls          int
	holdsTheAnswer bool
	// victim is 0 for the group of the board's head, and 1 for the other.
	victim int
}

func (c crashCase) String() string {
	return fmt.Sprintf("%s, g%d dies at %v after %d others", c.change.name, c.victim+1, holdPoint{partCall, c.holdsTheAnswer}, c.calls)
}

type crashRun struct {
	*faultyGroups
	boards int
}

func TestSpreadChangesSurviveCrashes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	start := func(t *testing.T, nodesEach int) *crashRun {
		return &crashRun{faultyGroups: &faultyGroups{shards: startSpreadShards(t, 2, nodesEach), random: random}}
	}
	if *spreadRounds == 0 {
		r, first := start(t, 1), random.IntN(2)
		for i, change := range crashedChanges {
			c := crashCase{change, random.IntN(3), random.IntN(2) == 0, (first + i) % 2}
			for !r.goThrough(c) {
				if c.calls == 0 {
					t.Fatalf("%s made no call to the other group", change.name)
				}
				c.calls--
			}
		}
		return
	}
	// A sole node finishes from its own log, and in a group of three another node takes over.
	for _, nodesEach := range []int{1, 3} {
		t.Run(fmt.Sprint(nodesEach, " nodes a group"), func(t *testing.T) {
			r := start(t, nodesEach)
			for _, change := range crashedChanges {
				for variant := range 4 {
					c := crashCase{change, 0, variant%2 == 0, variant / 2}
					for r.goThrough(c) {
						c.calls++
					}
					if c.calls == 0 {
						t.Fatalf("%s made no call to the other group", change.name)
					}
				}
			}
		})
	}
}

// goThrough returns false if the change made too few calls for the case, and so nobody died.
func (r *crashRun) goThrough(c crashCase) (hasCrashed bool) {
	r.boards++
	key := r.keyIn("g1", fmt.Sprint("board", r.boards, "x"))
	asked := r.groups[1-c.victim].nodes[0]
	for _, line := range c.change.setup {
		asked.insist(strings.ReplaceAll(line, "$", key))
	}
	r.expectState(asked, key, c.change.states[:1])

	// The command goes to the head's leader, so the proxies see only the calls that the change makes.
	client, command := leaderOf(r.groups[0].nodes).connect(), strings.ReplaceAll(c.change.command, "$", key)
	defer func() { _ = client.Close() }()
	h := r.holdAfter(holdPoint{partCall, c.holdsTheAnswer}, c.calls)
	client.pipeline(command)
	answered := make(chan reply, 1)
	go func() {
		answer, err := readReply(client.reader)
		if err != nil {
			answer = reply{kind: '-', text: "UNKNOWN " + err.Error()}
		}
		answered <- answer
	}()
	eventually(r.t, "the change ends or is held", func() bool { return h.isReached() || len(answered) > 0 })
	r.holds.withdraw(h)
	hasCrashed = len(answered) == 0
	if hasCrashed {
		r.killLeader(r.groups[c.victim], h.release)
	}
	h.release()

	answer, allowed := <-answered, c.change.states
	done := allowed[len(allowed)-1:]
	switch {
	case answer.kind != '-':
		allowed = done
	case isRefusal(answer):
		allowed = allowed[:len(allowed)-1]
	}
	state := r.expectState(asked, key, allowed)
	if hasCrashed {
		r.t.Logf("%v: the reply is %s, and the board is: %s", c, answer, state)
	}

	if again := asked.insist(command); again.kind == '-' && !isErrorAmong(again, []string{"WRONGSEASON"}) {
		r.t.Fatalf("sent again, %s gives %s", command, again)
	}
	r.expectState(asked, key, done)
	for _, name := range asked.insist("KEYS *").items {
		asked.insist("DEL " + name.text)
	}
	r.awaitStoredKeys(0)
	return hasCrashed
}

// expectState checks that the board is in one of some states, and waits until the groups hold nothing else. A new
// leader may still be finishing the change, so a state counts only if it is read twice.
func (r *crashRun) expectState(asked *node, key string, allowed []string) (state string) {
	r.t.Helper()
	stored, keys := 0, -1
	defer func() {
		if stored != keys {
			r.t.Logf("the groups hold %d keys and parts, and the board needs %d: %s", stored, keys, state)
		}
	}()
	eventually(r.t, "no part is an orphan", func() bool {
		state, keys = describeBoard(asked, key)
		stored = r.storedKeys()
		if again, _ := describeBoard(asked, key); again != state {
			return false
		}
		if state == unpruned && slices.Contains(allowed, rotated) {
			return false
		}
		if !slices.Contains(allowed, state) {
			r.t.Fatalf("the board is: %s; want one of %q", state, allowed)
		}
		return stored == keys
	})
	return state
}

// describeBoard also returns the number of keys and parts that the board and its archives need.
func describeBoard(asked *node, key string) (state string, keys int) {
	describeRows := func(key string) string {
		rows := asked.insist("ZRANGE " + key + " 0 -1 WITHSCORES")
		scores, right := fieldsOf(rows), 0
		for i := range crashMembers {
			right += oneIf(scores[fmt.Sprintf("m%04d", i)] == fmt.Sprint(i%5))
		}
		switch {
		case rows.String() == "[]":
			return "no rows"
		case right == crashMembers && len(rows.items) == 2*crashMembers:
			return "all rows"
		}
		return rows.String()
	}
	info := asked.insist("LB.INFO " + key)
	if info.String() == "nil" {
		return "none", 0
	}
	kind, keysEach := "ordinary", 1
	if fieldsOf(info)["parts"] == fmt.Sprint(crashParts) {
		kind, keysEach = "spread", 1+crashParts
	}
	state, keys = fmt.Sprintf("%s, season %s, %s", kind, fieldsOf(info)["season"], describeRows(key)), keysEach
	for pair := range slices.Chunk(info.items, 2) {
		if pair[0].text != "archives" {
			continue
		}
		for _, archive := range pair[1].items {
			state += fmt.Sprintf("; archive %s has %s", archive.text[strings.LastIndexByte(archive.text, ':')+1:], describeRows(archive.text))
			keys += keysEach
		}
	}
	return state, keys
}
