package vm

import (
	"math/bits"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// maxItemBits limits the array part that a rehash chooses to 2^26 items, as in Lua.
const maxItemBits = 26

// tableSize holds the lengths of a table's array part and hash part.
type tableSize struct{ items, nodes int }

func (s tableSize) bytes() int { return tableBytes + s.items*itemBytes + s.nodes*nodeBytes }

// roundUpToPowerOfTwo leaves zero as it is.
func roundUpToPowerOfTwo(count int) int {
	if count == 0 {
		return 0
	}
	return 1 << bits.Len(uint(count-1))
}

// sizeWith returns the size that Lua chooses for a table that has no room for a new key. The array
// part gets the largest power of two that would be more than half full, and the hash part gets the
// other keys.
func (t *Table) sizeWith(newKey lua.LValue) tableSize {
	// counts[b] is the number of integer keys that are above 2^(b-1) and at most 2^b.
	var counts [maxItemBits + 1]int32
	countKey := func(key lua.LValue) {
		if i, ok := itemIndex(key, 1<<maxItemBits); ok {
			counts[bits.Len(uint(i))]++
		}
	}
	items := t.Items()
	for b, start := 0, 0; b <= maxItemBits && start < len(items); b, start = b+1, 1<<b {
		end := min(1<<b, len(items))
		counts[b] = int32(end - start)
		if t.itemCount < t.itemsEnd {
			counts[b] -= countHoles(items[start:end])
		}
	}
	countKey(newKey)
	keys := int(t.itemCount) + 1
	for i := range t.nodes {
		if n := &t.nodes[i]; n.hasValue() {
			countKey(n.key)
			keys++
		}
	}

	arraySize, arrayKeys, keysSoFar := 0, 0, 0
	for b := 0; b <= maxItemBits && 1<<b/2 < keys; b++ {
		keysSoFar += int(counts[b])
		if keysSoFar > 1<<b/2 {
			arraySize, arrayKeys = 1<<b, keysSoFar
		}
	}
	return tableSize{arraySize, roundUpToPowerOfTwo(keys - arrayKeys)}
}

func countHoles(items []lua.LValue) (count int32) {
	for _, item := range items {
		if item == lua.LNil {
			count++
		}
	}
	return count
}

// resize moves the keys into parts of a new size, which must have room for them all. The order of
// the moves decides which of two colliding keys gets the main node, so it is the same as in Lua:
// first the items that no longer fit, and then the old nodes from last to first.
func (t *Table) resize(size tableSize) {
	oldItems, oldNodes := t.Items(), t.nodes
	t.nodes, t.freeEnd = make([]node, size.nodes), int32(size.nodes)
	if size.items != len(t.items) {
		t.items = make([]lua.LValue, size.items)
		kept := copy(t.items, oldItems)
		for i := kept; i < size.items; i++ {
			t.items[i] = lua.LNil
		}
		t.itemsEnd = int32(kept)
		for i := kept; i < len(oldItems); i++ {
			if oldItems[i] != lua.LNil {
				key := lua.LNumber(i + 1)
				t.tryInsert(key, oldItems[i], hashNumber(key))
				t.itemCount--
			}
		}
	}
	for _, n := range slices.Backward(oldNodes) {
		if !n.hasValue() {
			continue
		}
		if i, ok := itemIndex(n.key, size.items); ok {
			t.storeItem(i, n.value)
		} else {
			t.tryInsert(n.key, n.value, n.hash)
		}
	}
}
