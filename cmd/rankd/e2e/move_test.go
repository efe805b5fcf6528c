package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

// startMove returns the move's ID.
func (n *node) startMove(slots any, target string) (id string) {
	n.t.Helper()
	eventually(n.t, "a move starts", func() bool {
		id = n.ask(fmt.Sprint("SHARDING MOVE ", slots, " ", target))
		return !strings.HasPrefix(id, "-")
	})
	return id
}

// awaitMove returns what the source says of a move, once no group that is up takes part in any.
func (n *node) awaitMove(id string) (move groups.MoveStatus) {
	n.t.Helper()
	eventually(n.t, "the move "+id+" ends", func() bool {
		status := n.shardingStatus()
		for _, m := range groupIn(status, id[:strings.LastIndex(id, "-")]).Moves {
			if m.ID == id {
				move = m
			}
		}
		return (move.Step == "done" || move.Step == "failed") && !slices.ContainsFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Moving })
	})
	return move
}

func (s *shards) named(name string) *node {
	all := s.all()
	return all[slices.IndexFunc(all, func(n *node) bool { return n.name == name })]
}

// incrementer keeps adding 1 to a score, and knows between which bounds that must end.
type incrementer struct {
	acknowledged, unknown atomic.Int64
	stop                  func()
}

func startIncrementer(n *node, key string) *incrementer {
	c := new(incrementer)
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for !stopped.Load() {
			reply := n.ask("ZINCRBY " + key + " 1 counter")
			if _, err := strconv.Atoi(reply); err == nil {
				c.acknowledged.Add(1)
			} else if !strings.HasPrefix(reply, "-TRYAGAIN") && !strings.HasPrefix(reply, "-CLUSTERDOWN") {
				c.unknown.Add(1)
			}
		}
	})
	c.stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	n.t.Cleanup(c.stop)
	return c
}

func (c *incrementer) awaitWrites(t *testing.T) {
	t.Helper()
	before := c.acknowledged.Load()
	eventually(t, "writes succeed", func() bool { return c.acknowledged.Load() > before+10 })
}

func TestMoveUnderWritesSurvivesTheLossOfLeaders(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 3)
	const key, members = "board", 2000
	moved := slot.Of([]byte(key))
	bystander := s.addGroup(1).nodes[0]
	var rows strings.Builder
	for i := range members {
		fmt.Fprintf(&rows, " %d p%d", i, i)
	}
	bystander.expectEventually("ZADD "+key+rows.String(), fmt.Sprint(":", members))
	writes := startIncrementer(bystander, key)
	writes.awaitWrites(t)

	// The source's leader dies with the slot frozen, and with a target that has promised to keep its copy.
	ready, own := s.holdAt(holdPoint{step: handover.Verify, answer: true}), s.holdAt(holdPoint{step: handover.Own})
	id := bystander.moveUntil(ready, moved, "g2")
	s.named(ready.from).kill()
	// The next leader copies again. The target's leader dies when the slot is released, but not yet owned.
	id = cmp.Or(bystander.moveUntil(own, moved, "g2"), id)
	s.named(own.to).kill()
	if move := bystander.awaitMove(id); move.Step != "done" {
		t.Fatalf("the move ended as %+v", move)
	}
	writes.awaitWrites(t)
	writes.stop()

	score, err := strconv.Atoi(bystander.ask("ZSCORE " + key + " counter"))
	must(t, err)
	if least := int(writes.acknowledged.Load()); score < least || score > least+int(writes.unknown.Load()) {
		t.Errorf("the score is %d after %d acknowledged writes and %d of unknown outcome", score, least, writes.unknown.Load())
	}
	bystander.expectEventually("ZCARD "+key, fmt.Sprint(":", members+1))
	status := bystander.shardingStatus()
	if g1, g2 := groupIn(status, "g1"), groupIn(status, "g2"); g1.Keys != 0 || g2.Keys != 1 || g2.Slots != slot.Range(moved, moved) || g1.Slots.Has(moved) {
		t.Errorf("g1 has %d keys in %v, and g2 has %d in %v", g1.Keys, g1.Slots, g2.Keys, g2.Slots)
	}
}

func TestFailedMovesLeaveTheSlotsWithTheSource(t *testing.T) {
	t.Parallel()
	s := startShards(t, 2, 1)
	source, target := s.groups[0].nodes[0], s.groups[1].nodes[0]
	source.expectEventually("SET {k}a 1", "+OK")
	moved := slot.Of([]byte("k"))
	expectFailure := func(id, words string) {
		t.Helper()
		if move := source.awaitMove(id); move.Step != "failed" || !strings.Contains(move.Failure, words) {
			t.Fatalf("the move ended as %+v, want a failure with %q", move, words)
		}
		source.expectEventually("SET {k}a 1", "+OK")
	}
	for line, want := range map[string]string{
		"SHARDING MOVE 5-1 g2": "-ERR \"5-1\" is neither", "SHARDING MOVE 1 g9": "-ERR there is no group",
		"SHARDING ADOPT 7": "-ERR g1 has the slots 7", "SHARDING ABORT g2": ":0",
	} {
		if got := target.ask(line); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", line, got, want)
		}
	}

	chunk := s.holdAt(holdPoint{step: handover.Chunk})
	id := target.moveUntil(chunk, moved, "g2")
	target.expectEventually(fmt.Sprint("SHARDING MOVE ", moved, " g2"), id)
	target.expectEventually("SHARDING ABORT g2", ":1")
	chunk.release()
	expectFailure(id, "SHARDING ABORT")

	target.expectEventually("CONFIG SET maxmemory 1", "+OK")
	expectFailure(source.startMove(moved, "g2"), "g2 is full")
	if output, succeeded := rankd(t, "cluster", "move", "--addr", source.address(), "--slots", fmt.Sprint(moved), "--to", "g2", "--dry-run"); succeeded || !strings.Contains(output, "above its maxmemory") {
		t.Errorf("a plan that overfills its target gives %s", output)
	}
	target.expectEventually("CONFIG SET maxmemory 1gb", "+OK")

	ready := s.holdAt(holdPoint{step: handover.Verify, answer: true})
	id = source.moveUntil(ready, moved, "g2")
	target.kill()
	expectFailure(id, "after the freeze")
	// The target comes back with a copy that it has promised to keep, and learns from the source that it need not.
	target.start()
	s.move(strconv.Itoa(moved), "g2")
	source.expectEventually("GET {k}a", "1")
}

func TestWritesThatOutrunTheCopyAbortTheMove(t *testing.T) {
	if *moveRounds == 0 {
		t.Skip("the source waits 10 s before it gives up; give -move-rounds")
	}
	t.Parallel()
	s := startShards(t, 2, 1)
	source, target := s.groups[0].nodes[0], s.groups[1].nodes[0]
	source.expectEventually("SETRANGE {k}large 1999999 x", ":2000000")
	s.slow(source.name, target.name, 0, fiftyMegabits)
	id, c := source.startMove(slotText("k"), "g2"), source.connect()
	// A key that is replaced as a whole is sent again from its start.
	eventually(t, "the move ends", func() bool {
		c.expect("COPY {k}large {k}copy REPLACE", ":1")
		time.Sleep(20 * time.Millisecond)
		return !groupIn(source.shardingStatus(), "g1").Moving
	})
	if move := source.awaitMove(id); move.Step != "failed" || !strings.Contains(move.Failure, "outrun the copy") {
		t.Fatalf("the move ended as %+v", move)
	}
	s.move(slotText("k"), "g2")
	target.expectEventually("STRLEN {k}copy", ":2000000")
}
