package skiplist

import (
	"errors"
	"fmt"
	"math"
)

// Check verifies the structure of every list in O(n) time, and returns the first inconsistency that
// it finds. blockOf returns the block that the owner has recorded for a handle.
func (a *Arena) Check(blockOf func(handle uint32) BlockID) error {
	blocks := 0
	for i, list := range a.lists {
		if list == nil {
			continue
		}
		c := checker{arena: a, blockOf: blockOf, lastAt: map[uint8]BlockID{}, lastScore: math.NaN()}
		if err := c.list(list, i); err != nil {
			return fmt.Errorf("list %d: %w", i, err)
		}
		blocks += c.blocks
	}
	if held := a.bottom.Len() + a.lanes.Len(); held != blocks {
		return fmt.Errorf("%d blocks are held but %d are in use", held, blocks)
	}
	return nil
}

type checker struct {
	arena      *Arena
	blockOf    func(handle uint32) BlockID
	lastAt     map[uint8]BlockID // the block last visited on each level
	lastScore  float64
	lastHandle uint32
	blocks     int
}

func (c *checker) list(l *List, position int) error {
	root := c.arena.block(l.root)
	if entries, runs := c.arena.totals(l.root); entries != l.length || runs != l.runs {
		return fmt.Errorf("it has %d entries in %d runs but the root counts %d in %d", l.length, l.runs, entries, runs)
	}
	if !root.isRoot || int(root.parent) != position || l.root.isLane() && root.count < 2 {
		return errors.New("bad root")
	}
	if err := c.visit(l.root); err != nil {
		return err
	}
	if l.length > 0 && l.lastScore != c.lastScore {
		return errors.New("its last score is stale")
	}
	for level, id := range c.lastAt {
		if c.arena.block(id).next != noBlock {
			return fmt.Errorf("level %d goes on past its last block", level)
		}
	}
	return nil
}

func (c *checker) visit(id BlockID) error {
	b := c.arena.block(id)
	c.blocks++
	prev, seen := c.lastAt[b.level]
	if !seen && b.prev != noBlock || seen && (b.prev != prev || c.arena.block(prev).next != id) {
		return fmt.Errorf("block %#x is badly linked", id)
	}
	c.lastAt[b.level] = id
	fewest := c.arena.minLen
	if b.isRoot {
		fewest = 0
	} else if b.level == 0 && b.next == noBlock {
		fewest = 1
	}
	if int(b.count) < fewest || int(b.count) > c.arena.blockLen {
		return fmt.Errorf("block %#x holds %d entries", id, b.count)
	}
	if id.isLane() {
		return c.visitLane(id)
	}
	return c.visitBottom(id)
}

func (c *checker) visitLane(id BlockID) error {
	lane := c.arena.lane(id)
	for slot, childID := range lane.children[:lane.count] {
		child := c.arena.block(childID)
		entries, runs := c.arena.totals(childID)
		switch {
		case child.isRoot || child.parent != id || int(child.slot) != slot || child.level != lane.level-1:
			return fmt.Errorf("block %#x does not point back to its parent", childID)
		case child.scores[0] != lane.scores[slot] || child.handles[0] != lane.handles[slot]:
			return fmt.Errorf("the first entry of block %#x is stale in its parent", childID)
		case entries != int(lane.spans[slot]) || runs != int(lane.runs[slot]):
			return fmt.Errorf("block %#x is miscounted in its parent", childID)
		}
		if err := c.visit(childID); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) visitBottom(id BlockID) error {
	b := c.arena.leaf(id)
	var runStarts uint64
	for slot, score := range b.scores[:b.count] {
		if score < c.lastScore {
			return fmt.Errorf("block %#x is out of order", id)
		}
		if sameRun := c.arena.SameRun; score != c.lastScore || sameRun != nil && !sameRun(score, c.lastHandle, b.handles[slot]) {
			runStarts |= 1 << slot
		}
		if c.blockOf(b.handles[slot]) != id {
			return fmt.Errorf("the owner was not told that handle %d is in block %#x", b.handles[slot], id)
		}
		c.lastScore, c.lastHandle = score, b.handles[slot]
	}
	if runStarts != b.runStarts {
		return fmt.Errorf("block %#x marks runs %b, not %b", id, b.runStarts, runStarts)
	}
	return nil
}
