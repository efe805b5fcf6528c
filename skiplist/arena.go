// Package skiplist is a blocked, pointer-free order-statistic skiplist.
//
// Each level is a linked list of blocks. The bottom level holds the entries. An entry is a score
// and a 32-bit handle, whose meaning is up to the caller. A block on a higher level is called a
// lane. It has one entry for each block below it, and that entry counts the entries and the runs
// under that block. A run is a sequence of entries with equal scores, so the number of runs is the
// number of distinct scores.
//
// Blocks split when they are full and merge when they are sparse. Every operation therefore takes
// O(log n) time in the worst case, and none uses randomness.
//
// The caller remembers which block holds each handle. Ranking or removing an entry then scans one
// block and climbs to the root. It compares no keys, however many scores are equal.
//
// The package does no locking. Scores must not be NaN.
package skiplist

import (
	"fmt"
	"slices"

	"rankd/skiplist/slab"
)

// Owner is the caller's record of which block holds each handle.
type Owner interface {
	// Placed reports that the handles are now stored in block.
	Placed(handles []uint32, block BlockID)
}

// Arena holds the blocks of several lists. Because the lists share one arena, they can split and
// join by relinking blocks.
type Arena struct {
	// SameRun, unless nil, can divide a run: it reports whether two neighbours with this score count as
	// equal. It is for scores that are only a prefix of the caller's sort key. Setting it must not
	// change any run that exists.
	SameRun func(score float64, a, b uint32) bool

	bottom slab.Array[block]
	lanes  slab.Array[lane]
	lists  []*List   // An element is nil if its list was joined into another.
	freed  []BlockID // The current operation has freed these blocks; see fillHoles.
	owner  Owner

	blockLen  int // the number of entries in a full block
	mergedLen int // the most entries that a merge or Append puts in a block
	minLen    int // the fewest entries in a block, except for a root and the last bottom block
}

// NewArena makes an arena whose blocks hold blockLen entries, from 4 to
// MaxBlockLen. Release must be called to return its memory.
func NewArena(owner Owner, blockLen int) *Arena {
	if blockLen < 4 || blockLen > MaxBlockLen {
		panic(fmt.Sprintf("skiplist: block length %d is out of range", blockLen))
	}
	// A merged block keeps some free slots, so that the next insert does not split it again.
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

// newBlock allocates an empty block. It invalidates every pointer to a block, since the arrays may
// move.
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

// fillHoles moves the last blocks of the arrays into the places of the freed ones. This keeps the
// arrays dense, so that memory goes back to the system as a list shrinks. It changes block IDs, so
// it must run at the end of an operation.
func (a *Arena) fillHoles() {
	slices.Sort(a.freed)
	// Filling the highest hole first ensures that the block being moved is never itself a hole.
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
	a.recordLocation(id, 0, int(b.count))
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

// recordLocation records that the entries in slots [from, to) are stored in block id. For a bottom
// block it tells the owner, and for a lane it updates the children.
func (a *Arena) recordLocation(id BlockID, from, to int) {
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
