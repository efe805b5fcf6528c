package engine

import (
	"strings"
	"testing"

	"rankd/engine/handover"
	"rankd/engine/internal/value/sets"
)

// rowsOutside counts the rows of the parts that one group does not hold.
func (c *drivenCluster) rowsOutside(group int) (rows int) {
	for _, key := range c.parts() {
		if key.Space() != c.groups[group].engine.space {
			rows += sets.Board(&key).Len()
		}
	}
	return rows
}

func (c *drivenCluster) waitOutGrace() {
	c.t.Helper()
	c.recover()
	c.pass(headlessGraceMillis)
	c.recover()
	c.recover()
}

func TestSpreadBoardOutlivesTheLossOfAnyGroup(t *testing.T) {
	t.Parallel()
	for lost := range 3 {
		c := newDrivenCluster(t, uint64(lost))
		c.both("LB.CREATE {b} TIES FIRST ARCHIVE 3 PARTS 4; EXPIRE {b} 1000")
		c.fill("{b}", 20)
		c.both("LB.ROTATE {b}")
		c.fill("{b}", 20)
		kept := c.rowsOutside(lost)
		c.groups[lost].runAll("FLUSHALL")
		c.waitOutGrace()
		c.expectChange("LB.ROTATE {b}", "-SPREAD "+[]string{"2", "1", "1"}[lost]+" of the 4 parts")
		c.expectChange("LB.ALTER {b} PARTS 4", "+OK")
		c.expectChange("LB.ALTER {b}:season:1 PARTS 4", "+OK")
		state := c.state()
		if got := strings.Count(state, " m"); got != kept || !strings.Contains(state, "season 2") || !strings.Contains(state, "archives [{b}:season:1]") {
			t.Fatalf("without group %d, %d of %d rows are left:\n%s", lost, got, kept, state)
		}
		c.groups[0].expect("TTL {b}", "995")
	}
}

// Any group may come back from a backup of any moment, even one in the middle of a change.
func TestSpreadBoardAgreesWithItselfAfterAGroupIsRestored(t *testing.T) {
	t.Parallel()
	for seed := range uint64(45) {
		c, restored := newDrivenCluster(t, seed), int(seed%3)
		c.both("LB.CREATE {b} KEEP SUM PARTS 3")
		first := len(c.groups[restored].log)
		for _, line := range []string{"LB.ROTATE {b}", "LB.ALTER {b} ORDER ASC", "LB.ROTATE {b}", "EXPIRE {b} 1000"} {
			c.fill("{b}", 6)
			c.both(line)
		}
		kept, entries := c.rowsOutside(restored), first+c.random.IntN(len(c.groups[restored].log)-first)
		c.restore(restored, entries)
		c.waitOutGrace()
		for _, name := range []string{"{b}", "{b}:season:1", "{b}:season:2"} {
			c.expectChange("LB.ALTER "+name+" PARTS 3", "+OK")
		}
		if state := c.state(); c.rowsOutside(restored) != kept || !strings.Contains(state, "season 3") || !strings.Contains(state, "archives [{b}:season:1 {b}:season:2]") {
			t.Fatalf("seed %d: the other groups have %d of their %d rows:\n%s", seed, c.rowsOutside(restored), kept, state)
		}
		c.groups[0].expect("TTL {b}", "995")
	}
}

func TestSpreadPartsWaitWhileAnotherKeyHasTheirName(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3")
	c.fill("{b}", 20)
	kept := c.rowsOutside(0)
	c.groups[0].runAll("FLUSHALL; ZADD {b} 1 newcomer")
	c.waitOutGrace()
	if _, displaced, _ := c.drivers[1].CheckParts(c.model.time); len(displaced) != 1 {
		t.Errorf("the check reports %q", displaced)
	}
	c.expectChange("LB.CREATE {b} PARTS 3", "-SPREAD a spread board of this name has lost its head")
	c.groups[0].runAll("DEL {b}")
	c.expectChange("LB.CREATE {b} PARTS 3", "+OK")
	if got := c.rowsOutside(0); got != kept {
		t.Errorf("%d of %d rows are left", got, kept)
	}
	c.groups[0].runAll("FLUSHALL")
	c.expectChange("DEL {b}", "1")
	if state := c.state(); state != "" {
		t.Errorf("DEL has left %s", state)
	}
}

func TestSpreadPartsOfAnEarlierBoardAreDropped(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3")
	c.fill("{b}", 20)
	backup := len(c.groups[2].log)
	c.both("DEL {b}; LB.CREATE {b} PARTS 2")
	c.fill("{b}", 5)
	c.restore(2, backup)
	c.recover()
	c.expectModel()
}

func TestSpreadBoardStaysGoneAfterAFlushOfOneGroupAfterAnother(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	c.both("LB.CREATE {b} PARTS 3")
	c.fill("{b}", 20)
	for _, g := range c.groups {
		g.runAll("FLUSHALL")
		c.recover()
		c.pass(headlessGraceMillis / 3)
	}
	c.waitOutGrace()
	if state := c.state(); state != "" {
		t.Errorf("the flush has left %s", state)
	}
}

func TestSpreadHeadThatWasStillBeingCreatedIsReclaimed(t *testing.T) {
	t.Parallel()
	c := newDrivenCluster(t, 1)
	first := len(c.groups[0].log)
	c.both("LB.CREATE {b} PARTS 3")
	c.fill("{b}", 20)
	kept := c.rowsOutside(0)
	c.restore(0, first+1)
	e := c.groups[0].engine
	if keys := e.SpreadKeys(); len(keys) != 1 || keys[0].Phase != HeadCopying {
		t.Fatalf("the backup has %v", keys)
	}
	answers := [][]byte{c.drivers[1].DescribeAll(), c.drivers[2].DescribeAll()}
	data, err := c.drivers[0].ReclaimBoards(answers, e.Slots().Served, c.model.time)
	if err != nil {
		t.Fatal(err)
	}
	c.groups[0].mustLog(StepCall(&handover.Step{Kind: handover.Pause}))
	c.groups[0].mustLog(StepCall(&handover.Step{Kind: handover.Settle, Version: e.Slots().Version, Claims: e.Slots().Claims, Data: data}))
	if phase := e.SpreadKeys()[0].Phase; phase != HeadPublishing {
		t.Fatalf("the head is in the phase %s", phase)
	}
	c.recover()
	c.expectChange("LB.ALTER {b} PARTS 3", "+OK")
	if state := c.state(); strings.Count(state, " m") != kept {
		t.Errorf("want the %d rows of the other groups in:\n%s", kept, state)
	}
}
