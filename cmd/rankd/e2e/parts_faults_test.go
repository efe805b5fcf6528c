package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rankd/engine/slot"
)

var spreadRounds = flag.Int("spread-rounds", 0, "how often spread boards go through every kind of board and fault (default a sample)")

// faultyGroups is an installation whose slots move and whose leaders die, by a seeded choice.
type faultyGroups struct {
	*shards
	random *rand.Rand
}

func TestSpreadBoardsUnderFaults(t *testing.T) {
	t.Parallel()
	// The sample has only one group that can elect another leader, because each node costs time.
	s := startShards(t, 1, 3)
	for range 2 {
		s.addGroup(1 + 2*oneIf(*spreadRounds > 0))
	}
	s.spread()
	f := &faultyGroups{shards: s, random: rand.New(rand.NewPCG(*faultSeed, 0))}
	t.Log("seed", *faultSeed)
	f.checkAGroupThatIsDown()
	f.compareWithOrdinaryBoards()
	for round := range max(1, *spreadRounds) {
		f.checkReadsUnderWrites(round)
	}
	f.all()[0].expectEventually("FLUSHALL", "+OK")
	f.awaitStoredKeys(0)
}

func (f *faultyGroups) anyNode() *node {
	up := running(f.all())
	return up[f.random.IntN(len(up))]
}

// startSomeMove starts to move a range of one group's slots, unless a move is under way. It does not wait.
func (f *faultyGroups) startSomeMove() (hasStarted bool) {
	asked := f.anyNode()
	status := asked.shardingStatus()
	order := f.random.Perm(len(status.Groups))
	source, target := status.Groups[order[0]], status.Groups[order[1]]
	if source.Slots.Len() < target.Slots.Len() {
		source, target = target, source
	}
	first := f.random.IntN(slot.Count * 3 / 4)
	moved := source.Slots.Intersect(slot.Range(first, first+slot.Count/4))
	return moved.Len() > 0 && !strings.HasPrefix(asked.ask(fmt.Sprint("SHARDING MOVE ", moved, " ", target.Name)), "-")
}

// killLeader kills the leader of a group, and calls meanwhile. If the group can elect another, the node stays down
// until then. A sole node starts again at once.
func (f *faultyGroups) killLeader(group *cluster, meanwhile func()) {
	leader := leaderOf(group.nodes)
	leader.kill()
	if len(group.nodes) == 1 {
		leader.start()
	}
	meanwhile()
	if len(group.nodes) > 1 {
		leaderOf(group.nodes)
		leader.start()
	}
}

// storedKeys counts the keys of all groups, with the parts that clients do not see. It gives -1 if a group is down.
func (s *shards) storedKeys() (total int) {
	asked := running(s.all())[0].connect()
	defer func() { _ = asked.Close() }()
	for _, group := range s.groups {
		sizes := asked.do("SHARDING SIZES " + group.name)
		if sizes.kind == '-' {
			return -1
		}
		for row := range slices.Chunk(sizes.items, 3) {
			total += row[1].integer()
		}
	}
	return total
}

func (s *shards) awaitStoredKeys(want int) {
	s.t.Helper()
	got := 0
	defer func() {
		if got != want {
			s.t.Logf("they hold %d", got)
		}
	}()
	eventually(s.t, fmt.Sprint("the groups hold ", want, " keys and parts"), func() bool {
		got = s.storedKeys()
		return got == want
	})
}

// integer returns the whole number in a reply of any type, or -1.
func (r reply) integer() int {
	n := -1
	_, _ = fmt.Sscan(r.text, &n)
	return n
}

// mayPass reports whether a reply is an error that a client should expect while groups fail.
func mayPass(r reply) bool { return isRefusal(r) || isUnknown(r, nil) }

// insist repeats a command that is harmless to repeat, until its reply is not caused by a fault.
func (n *node) insist(line string) (r reply) {
	n.t.Helper()
	c := n.connect()
	defer func() { _ = c.Close() }()
	defer func() {
		if mayPass(r) {
			n.t.Logf("the last reply was %s", r)
		}
	}()
	eventually(n.t, fmt.Sprintf("%s answers %.80s", n.name, line), func() bool {
		r = c.do(line)
		return !mayPass(r)
	})
	return r
}

func (n *node) insistOn(line string, wanted ...string) {
	n.t.Helper()
	if got := n.insist(line).String(); !slices.Contains(wanted, got) {
		n.t.Fatalf("%s answers %.200s with %.300s, want %.300s", n.name, line, got, wanted)
	}
}

// addRowsLine returns a ZADD of the members m0 to m<n-1>, each with the score that a function gives for its number.
func addRowsLine(key string, n int, score func(i int) int) string {
	var line strings.Builder
	line.WriteString("ZADD " + key)
	for i := range n {
		fmt.Fprintf(&line, " %d m%04d", score(i), i)
	}
	return line.String()
}
