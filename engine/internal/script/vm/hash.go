package vm

import (
	"math"
	"reflect"

	lua "github.com/yuin/gopher-lua"
)

// node is a slot of a table's hash part, which is a chained scatter table with Brent's variation.
// A key's hash selects its main node, and the chain that starts there leads to the key.
//
// A node that was never used has a Go nil as its key. A removed key keeps its node, with the value
// lua.LNil, so that a traversal can continue from it.
type node struct {
	key, value lua.LValue
	hash       uint32
	next       int32 // one more than the index of the next node in the chain, or zero at its end
}

func (n *node) hasValue() bool { return n.key != nil && n.value != lua.LNil }

// maxScannedNodes is the size up to which comparing a string with every key is faster than hashing
// it.
const maxScannedNodes = 8

// hashOf returns the hash that Redis's Lua gives a key. The hash of a table or a function is its
// address, so the order of such keys varies in Redis too.
func hashOf(key lua.LValue) uint32 {
	switch k := key.(type) {
	case lua.LString:
		return hashString(k)
	case lua.LNumber:
		return hashNumber(k)
	case lua.LBool:
		if k {
			return 1
		}
	case *Table, *lua.LFunction:
		return uint32(reflect.ValueOf(key).Pointer())
	}
	return 0
}

// hashString uses every byte, as Redis does. Plain Lua 5.1 skips some bytes of a long string.
func hashString(text lua.LString) uint32 {
	hash := uint32(len(text))
	for i := len(text) - 1; i >= 0; i-- {
		hash ^= hash<<5 + hash>>2 + uint32(text[i])
	}
	return hash
}

func hashNumber(n lua.LNumber) uint32 {
	if n == 0 {
		return 0 // Negative zero is the same key as zero.
	}
	bits := math.Float64bits(float64(n))
	return uint32(bits) + uint32(bits>>32)
}

// mainNode returns the index at which a key's chain starts. The hash part must not be empty.
func (t *Table) mainNode(key lua.LValue, hash uint32) int {
	switch key.(type) {
	case lua.LString, lua.LBool:
		return t.maskHash(hash)
	}
	return t.divideHash(hash)
}

func (t *Table) maskHash(hash uint32) int { return int(hash) & (len(t.nodes) - 1) }

// divideHash uses an odd divisor, because the hashes of numbers and addresses end in many zero bits.
func (t *Table) divideHash(hash uint32) int { return int(hash % (uint32(len(t.nodes)-1) | 1)) }

// find returns the index of key's node. The key may have been removed.
func (t *Table) find(key lua.LValue) (index int, ok bool) {
	switch k := key.(type) {
	case lua.LString:
		return t.findString(k)
	case lua.LNumber:
		return t.findNumber(k)
	}
	if len(t.nodes) == 0 {
		return 0, false
	}
	return t.findHashed(key, hashOf(key))
}

func (t *Table) findHashed(key lua.LValue, hash uint32) (index int, ok bool) {
	for i := t.mainNode(key, hash); i >= 0; i = int(t.nodes[i].next) - 1 {
		if n := &t.nodes[i]; n.hash == hash && n.key == key {
			return i, true
		}
	}
	return 0, false
}

func (t *Table) findString(text lua.LString) (index int, ok bool) {
	if len(t.nodes) <= maxScannedNodes {
		for i := range t.nodes {
			if key, ok := t.nodes[i].key.(lua.LString); ok && key == text {
				return i, true
			}
		}
		return 0, false
	}
	hash := hashString(text)
	for i := t.maskHash(hash); i >= 0; i = int(t.nodes[i].next) - 1 {
		if n := &t.nodes[i]; n.hash == hash && n.key == text {
			return i, true
		}
	}
	return 0, false
}

func (t *Table) findNumber(number lua.LNumber) (index int, ok bool) {
	if len(t.nodes) == 0 {
		return 0, false
	}
	hash := hashNumber(number)
	for i := t.divideHash(hash); i >= 0; i = int(t.nodes[i].next) - 1 {
		if n := &t.nodes[i]; n.hash == hash && n.key == number {
			return i, true
		}
	}
	return 0, false
}

// tryInsert adds a key that the hash part lacks. It fails if it needs a free node and none is left.
func (t *Table) tryInsert(key, value lua.LValue, hash uint32) (ok bool) {
	index := t.mainNode(key, hash)
	main := &t.nodes[index]
	if !main.hasValue() {
		// The node keeps its link, because the chain of a removed key may pass through it.
		main.key, main.value, main.hash = key, value, hash
		return true
	}
	free, ok := t.takeFreeNode()
	if !ok {
		return false
	}
	previous := t.mainNode(main.key, main.hash)
	if previous == index {
		t.nodes[free] = node{key, value, hash, main.next}
		main.next = int32(free + 1)
		return true
	}
	// The occupant belongs to another chain, so it gives way to the new key.
	for int(t.nodes[previous].next) != index+1 {
		previous = int(t.nodes[previous].next) - 1
	}
	t.nodes[previous].next = int32(free + 1)
	t.nodes[free] = *main
	*main = node{key: key, value: value, hash: hash}
	return true
}

// takeFreeNode returns the highest node that was never used.
func (t *Table) takeFreeNode() (index int, ok bool) {
	for t.freeEnd > 0 {
		t.freeEnd--
		if t.nodes[t.freeEnd].key == nil {
			return int(t.freeEnd), true
		}
	}
	return 0, false
}
