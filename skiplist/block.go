package skiplist

import (
	"math"
	"math/bits"

	"rankd/skiplist/internal/scan"
)

// MaxBlockLen is the largest number of entries in a block. A header of 24 bytes and 62 entries of
// 12 bytes fill exactly twelve cache lines.
const MaxBlockLen = scan.Len

// BlockID names a block of an Arena. The IDs of bottom blocks are below 1<<31.
type BlockID uint32

const (
	laneBit BlockID = 1 << 31
	noBlock BlockID = math.MaxUint32
)

func (id BlockID) isLane() bool { return id&laneBit != 0 }

// block is a sorted array of entries. Ranking and removal read only the header and the handles, so
// those fields come first.
type block struct {
	// runStarts has bit i set when entry i differs in score from the entry before
	// it in the list. Only bottom blocks use it.
	runStarts  uint64
	parent     BlockID // A root stores the index of its list in Arena.lists here.
	prev, next BlockID // neighbours on the same level
	count      uint8
	slot       uint8 // this block's position in its parent
	level      uint8 // 0 at the bottom
	isRoot     bool
	handles    [MaxBlockLen]uint32
	scores     [MaxBlockLen]float64
}

// lane is a block above the bottom level. Its entry i is a copy of the first entry below
// children[i].
type lane struct {
	block
	children [MaxBlockLen]BlockID
	spans    [MaxBlockLen]uint32 // entries below each child
	runs     [MaxBlockLen]uint32 // run starts below each child
	_        [24]byte            // pads to whole cache lines
}

// equalRange returns the slots [low, high) whose score equals score. If there are none, low and
// high are both the gap where that score belongs.
func (b *block) equalRange(score float64) (low, high int) {
	n := int(b.count)
	low = scan.CountBelow(&b.scores, n, score)
	if low == n || b.scores[low] != score {
		return low, low
	}
	return low, scan.CountUpTo(&b.scores, n, score)
}

// search counts the entries that sort before key.
func (b *block) search(key Key) int {
	low, high := b.equalRange(key.Score)
	for low < high {
		if middle := (low + high) / 2; key.After(b.handles[middle]) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (b *block) isBefore(slot int, key Key) bool {
	return b.scores[slot] < key.Score || b.scores[slot] == key.Score && key.After(b.handles[slot])
}

// isInside reports whether the gap before a slot has an entry on each side.
func (b *block) isInside(slot int) bool { return slot > 0 && slot < int(b.count) }

// resize opens a gap of n entries at slot. If n is negative, it removes -n entries there.
func (b *block) resize(slot, n int) {
	shiftTail(b.handles[:], int(b.count), slot, n)
	shiftTail(b.scores[:], int(b.count), slot, n)
	head := b.runStarts & lowBits(slot)
	b.runStarts = head | b.runStarts>>(slot+max(-n, 0))<<(slot+max(n, 0))
	b.count = uint8(int(b.count) + n)
}

func (l *lane) resize(slot, n int) {
	shiftTail(l.children[:], int(l.count), slot, n)
	shiftTail(l.spans[:], int(l.count), slot, n)
	shiftTail(l.runs[:], int(l.count), slot, n)
	l.block.resize(slot, n)
}

func shiftTail[T any](items []T, count, slot, n int) {
	copy(items[slot+max(n, 0):], items[slot+max(-n, 0):count])
}

// setRunStart records whether the entry at slot starts a run. It returns the change in the number of runs.
func (b *block) setRunStart(slot int, starts bool) int {
	was := b.runStarts >> slot & 1
	var is uint64
	if starts {
		is = 1
	}
	b.runStarts ^= (was ^ is) << slot
	return int(is) - int(was)
}

// runsBefore counts the run starts among the first n entries of a bottom block.
func (b *block) runsBefore(n int) int { return bits.OnesCount64(b.runStarts & lowBits(n)) }

func lowBits(n int) uint64 { return 1<<n - 1 }
