package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

var moveRounds = flag.Int("move-rounds", 0, "how often moves go through every fault at every step (default a sample)")

// holdPoints has each pair of states that the source and the target of a move can be in.
var holdPoints = []holdPoint{
	{handover.Accept, false}, {handover.Accept, true}, {handover.Chunk, false}, {handover.Chunk, true},
	{handover.Verify, false}, {handover.Verify, true}, {handover.Own, false}, {handover.Own, true}, {handover.Discard, false},
}

// A moveFault strikes the leader of one side of a move, or its whole group. Its run function calls struck once the
// fault is in place, and returns when the fault is over.
type moveFault struct {
	name string
	run  func(r *moveRun, leader *node, struck func())
}

// leaderFaults last until the slots have moved, so the old leader comes back to a group that has other slots.
var leaderFaults = []moveFault{
	{"kill the leader", func(r *moveRun, leader *node, struck func()) {
		leader.kill()
		struck()
		r.finishWithout(leader)
		leader.start()
	}},
	{"cut off the leader", func(r *moveRun, leader *node, struck func()) {
		r.isolate(leader)
		struck()
		r.finishWithout(leader)
	}},
	{"pause the leader", func(r *moveRun, leader *node, struck func()) {
		pauseWhile(&cluster{network: r.network, nodes: r.all()}, r.history, leader, func() {
			struck()
			r.finishWithout(leader)
		})
	}},
}

var groupFaults = []moveFault{
	{"kill all nodes", func(_ *moveRun, leader *node, struck func()) {
		for _, n := range leader.cluster.nodes {
			n.kill()
		}
		struck()
		startAll(leader.cluster.nodes)
	}},
	{"cut off all nodes", func(r *moveRun, leader *node, struck func()) {
		r.isolate(leader.cluster.nodes...)
		struck()
		other := 1 - slices.Index(r.groups, leader.cluster)
		leader.expectDown(registerKey(other), r.groups[other].name)
	}},
}

type moveCase struct {
	fault    moveFault
	point    holdPoint
	inTarget bool
	isLate   bool // The held bytes arrive after the fault, and otherwise at its start.
}

func (c moveCase) String() string {
	side, arrival := "source", "at once"
	if c.inTarget {
		side = "target"
	}
	if c.isLate {
		arrival = "late"
	}
	return fmt.Sprintf("%s of the %s at %v, which arrives %s", c.fault.name, side, c.point, arrival)
}

// drawMoveCases returns each fault of a leader once if rounds is 0. Otherwise a round has every fault on either side
// at every point, and two rounds have both arrivals of each.
func drawMoveCases(random *rand.Rand, rounds int) (cases []moveCase) {
	toss := func() bool { return random.IntN(2) == 0 }
	if rounds == 0 {
		for _, f := range leaderFaults {
			cases = append(cases, moveCase{f, holdPoints[random.IntN(len(holdPoints))], toss(), toss()})
		}
		return cases
	}
	var round []moveCase
	for _, f := range slices.Concat(leaderFaults, groupFaults) {
		for _, point := range holdPoints {
			round = append(round, moveCase{f, point, false, toss()}, moveCase{f, point, true, toss()})
		}
	}
	for range rounds {
		random.Shuffle(len(round), func(a, b int) { round[a], round[b] = round[b], round[a] })
		cases = append(cases, round...)
		for i := range round {
			round[i].isLate = !round[i].isLate
		}
	}
	return cases
}

// moveRun is two groups with clients on both ports of each node. The first two registers stay in the first and
// the second group, and the others move back and forth.
type moveRun struct {
	*shards
	history        *history
	moving         slot.Set
	source, target *cluster
}

// ballastMembers is more than one chunk holds.
const ballastMembers = 17_000

func ballastKey() string { return "{" + registerKey(registerCount-1) + "}ballast" }

func startMoveRun(t *testing.T) (r *moveRun, stopClients func()) {
	s := startShards(t, 2, 3)
	r = &moveRun{shards: s, source: s.groups[0], target: s.groups[1]}
	s.move(slotText(registerKey(1)), "g2")
	for i := 2; i < registerCount; i++ {
		r.moving.Add(slot.Of([]byte(registerKey(i))))
	}
	fill := fmt.Sprintf(`EVAL "for i=1,%d do redis.call('zadd',KEYS[1],i,i) end return 1" 1 %s`, ballastMembers, ballastKey())
	s.all()[0].expectEventually(fill, ":1")

	r.history = &history{t: t, began: time.Now(), journals: newJournals(t)}
	var ports []clientPort
	for _, n := range s.all() {
		// The clients of the cluster port follow no redirect, so a former owner keeps being asked.
		ports = append(ports, clientPort{n.address(), shardedRefusals}, clientPort{net.JoinHostPort("127.0.0.1", n.clusterPort), clusterRefusals})
	}
	return r, r.history.startClients(ports)
}

// stopAt starts a move, and returns once it has come to a point.
func (r *moveRun) stopAt(point holdPoint) (id string, held []*hold) {
	h, asked := r.holdAt(point), r.target.nodes[0]
	if point.step != handover.Discard {
		return asked.moveUntil(h, r.moving, r.target.name), []*hold{h}
	}
	// Only an abort leads here, and the source aborts if it does not hear that the target is ready.
	held = []*hold{h}
	for !h.isReached() {
		ready := r.holdAt(holdPoint{handover.Verify, true})
		held = append(held, ready)
		id = asked.moveUntil(ready, r.moving, r.target.name)
		eventually(r.t, "the freeze ends", func() bool { return h.isReached() || groupIn(asked.shardingStatus(), r.source.name).Frozen.Len() == 0 })
		select {
		case <-h.reached:
		case <-time.After(100 * time.Millisecond): // A new leader has thawed the slots.
		}
	}
	return id, held
}

// finishWithout waits until the target has the slots, and all slots take writes. It starts the move again if that has failed.
func (r *moveRun) finishWithout(lost *node) {
	asked := r.target.except(lost)[0]
	eventually(r.t, r.target.name+" gets the slots", func() bool {
		status := asked.shardingStatus()
		if !slices.ContainsFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Moving || g.Error != "" }) {
			if r.moving.Without(groupIn(status, r.target.name).Slots).Len() == 0 {
				return true
			}
			asked.ask(fmt.Sprint("SHARDING MOVE ", r.moving, " ", r.target.name))
		}
		time.Sleep(20 * time.Millisecond) // The clients need the processor more.
		return false
	})
	r.history.journals.awaitAppends()
}

func (r *moveRun) goThrough(c moveCase) {
	for _, group := range r.groups {
		group.awaitRoles(3, 0)
	}
	r.t.Logf("at %v: %v", time.Since(r.history.began).Round(time.Millisecond), c)
	id, held := r.stopAt(c.point)
	release := func() {
		for _, h := range held {
			h.release()
		}
	}
	struck, leader := release, held[0].from
	if c.isLate {
		struck = func() {}
	}
	if c.inTarget {
		leader = held[0].to
	}
	c.fault.run(r, r.named(leader), struck)
	r.heal()
	release()
	r.finishWithout(nil)
	move := r.target.nodes[0].awaitMove(id)
	r.t.Log("\tthe move:", move.Step, move.Failure)
	r.source, r.target = r.target, r.source
}

func (r *moveRun) expectWritesThroughBothPorts() {
	var byPort [2]int
	for e := range r.history.journals.acknowledged {
		byPort[(e.client-1)%2]++
	}
	if byPort[0] == 0 || byPort[1] == 0 {
		r.t.Errorf("the ordinary port took %d appends, and the cluster port %d", byPort[0], byPort[1])
	}
}

// expectOneCopy checks that each slot has one owner, and that no group has kept keys of the other.
func (r *moveRun) expectOneCopy(reader *node) {
	eventually(r.t, "the groups are verified", func() bool {
		output, succeeded := rankd(r.history.t, "cluster", "verify", "--addr", reader.address())
		if strings.Contains(output, "the nodes differ") {
			r.t.Fatal(output)
		}
		return succeeded && strings.Contains(output, "exactly one owner")
	})
	const keysPerRegister = 3 // the register, its marks and its journal
	eventually(r.t, "each group has its own keys and no others", func() bool {
		status := reader.shardingStatus()
		owner, other := groupIn(status, r.source.name), groupIn(status, r.target.name)
		return owner.Keys == (registerCount-1)*keysPerRegister+1 && other.Keys == keysPerRegister &&
			owner.Frozen.Len()+owner.Staged.Len()+other.Frozen.Len()+other.Staged.Len() == 0
	})
	reader.expectEventually("ZCARD "+ballastKey(), fmt.Sprint(":", ballastMembers))
}

func TestMovesAreLinearizableUnderFaults(t *testing.T) {
	t.Parallel()
	// Each part has new groups, because the checker's memory grows with the square of a history's length.
	const casesPerPart = 15
	part := 0
	for cases := range slices.Chunk(drawMoveCases(rand.New(rand.NewPCG(*faultSeed, 0)), *moveRounds), casesPerPart) {
		part++
		t.Run(fmt.Sprint("part", part), func(t *testing.T) {
			r, stopClients := startMoveRun(t)
			defer stopClients()
			r.history.journals.awaitAppends()
			for _, c := range cases {
				r.goThrough(c)
			}
			stopClients()
			reader := r.all()[0]
			r.history.expectCorrect(reader)
			r.history.journals.check(reader)
			r.expectWritesThroughBothPorts()
			r.expectOneCopy(reader)
		})
	}
}
