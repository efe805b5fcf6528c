// Package skiplist is a blocked, pointer-free order-statistic skiplist.
//
// Each level is a linked list of blocks. The bottom level holds the entries,
// each a score and a 32-bit handle whose meaning belongs to the caller. A block
// above it (a lane) holds one entry for each block below, with the number of
// entries and of distinct scores under it. Blocks split when full and merge
// when sparse, so every operation is O(log n) in the worst case, with no
// randomness.
//
// The caller remembers which block holds each handle. Rank and removal then
// scan one block and climb, with no comparisons, however many scores tie.
//
// Nothing here is synchronised. Scores must not be NaN.
package skiplist

import (
	"fmt"
	"slices"

	"rankd/skiplist/slab"
)

// Owner keeps track of where its handles are.
type Owner interface {
	// Placed reports that handles now sit in block.
	Placed(handles []uint32, block BlockID)
}

// Arena holds the blocks of several lists. Lists of one arena split and join
// by relinking blocks.
type Arena struct {
	bottom slab.Array[block]
	lanes  slab.Array[lane]
	lists  []*List   // nil where a list was joined into another
	freed  []BlockID // holes left by the operation under way
	owner  Owner

	blockLen  int // entries in a full block
	mergedLen int // the most that a merge or a bulk build puts in a block
	minLen    int // the fewest in any block but a root or the last at the bottom
}

// NewArena makes an arena whose blocks hold blockLen entries, from 4 to
// MaxBlockLen. Release must be called to return its memory.
func NewArena(owner Owner, blockLen int) *Arena {
	if blockLen < 4 || blockLen > MaxBlockLen {
		panic(fmt.Sprintf("skiplist: block length %d is out of range", blockLen))
	}
	// The slack keeps the next insert from undoing a merge.
	mergedLen := blockLen * 7 / 8
	return &Arena{owner: owner, blockLen: blockLen, mergedLen: mergedLen, minLen: (mergedLen + 1) / 2}
}

// Release frees every list of the arena.
func (a *Arena) Release() {
	a.bottom.Resize(0)
	a.lanes.Resize(0)
	a.lists = nil
}

// SizeBytes is the memory that the blocks take.
func (a *Arena) SizeBytes() int { return a.bottom.SizeBytes() + a.lanes.SizeBytes() }

func (a *Arena) leaf(id BlockID) *block { return a.bottom.At(uint32(id)) }

func (a *Arena) lane(id BlockID) *lane { return a.lanes.At(uint32(id &^ laneBit)) }

func (a *Arena) block(id BlockID) *block {
	if id.isLane() {
		return &a.lane(id).block
	}
	return a.leaf(id)
}

// newBlock invalidates every block pointer, since the arrays may move.
func (a *Arena) newBlock(level uint8) BlockID {
	var id BlockID
	if level == 0 {
		id = BlockID(a.bottom.Len())
		a.bottom.Resize(a.bottom.Len() + 1)
	} else {
		id = BlockID(a.lanes.Len()) | laneBit
		a.lanes.Resize(a.lanes.Len() + 1)
	}
	*a.block(id) = block{level: level, prev: noBlock, next: noBlock}
	return id
}

// fillHoles moves the last blocks into those just freed. The arrays stay dense,
// so memory goes back to the system as a list shrinks. It runs at the end of an
// operation because it changes IDs.
func (a *Arena) fillHoles() {
	slices.Sort(a.freed)
	// Highest first, so that the last block is never itself a pending hole.
	for _, hole := range slices.Backward(a.freed) {
		if hole.isLane() {
			fillHole(a, &a.lanes, hole)
		} else {
			fillHole(a, &a.bottom, hole)
		}
	}
	a.freed = a.freed[:0]
}

func fillHole[T block | lane](a *Arena, blocks *slab.Array[T], hole BlockID) {
	last := blocks.Len() - 1
	if index := uint32(hole &^ laneBit); index != uint32(last) {
		*blocks.At(index) = *blocks.At(uint32(last))
		a.redirectTo(hole)
	}
	blocks.Resize(last)
}

// redirectTo updates everything that refers to a block that has just moved to id.
func (a *Arena) redirectTo(id BlockID) {
	b := a.block(id)
	if b.isRoot {
		a.lists[b.parent].root = id
	} else {
		a.lane(b.parent).children[b.slot] = id
	}
	a.link(b.prev, id)
	a.link(id, b.next)
	a.claim(id, 0, int(b.count))
}

// link makes two blocks of one level neighbours. Either may be noBlock.
func (a *Arena) link(left, right BlockID) {
	if left != noBlock {
		a.block(left).next = right
	}
	if right != noBlock {
		a.block(right).prev = left
	}
}

// claim tells the entries in slots [from, to) that they sit in block id.
func (a *Arena) claim(id BlockID, from, to int) {
	if !id.isLane() {
		a.owner.Placed(a.leaf(id).handles[from:to], id)
		return
	}
	children := a.lane(id).children[:to]
	for slot := from; slot < to; slot++ {
		child := a.block(children[slot])
		child.parent, child.slot, child.isRoot = id, uint8(slot), false
	}
}
