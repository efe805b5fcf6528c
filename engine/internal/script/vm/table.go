package vm

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"
)

// Table is a Lua table. It replaces the library's, which takes 80 MB for
// t[5000000]=1 and 2 KB for one field, never frees a removed key, and can be
// neither measured nor made read-only.
//
// A table has an array part and a hash part, and keeps each key in the same slot as Lua 5.1 does.
// Scripts depend on that layout, because it decides the order of a traversal, and so the bytes
// that cjson.encode makes of a table. It also decides the length of a table with holes.
type Table struct {
	// items is the array part. It holds the values of keys 1 to len(items), with lua.LNil in the
	// holes.
	items []lua.LValue
	// nodes is the hash part. Its length is zero or a power of two.
	nodes []node

	Metatable *Table

	itemCount int32  // the number of items that are not nil
	itemsEnd  int32  // All items from this index on are nil.
	freeEnd   int32  // All nodes from this index on have a key.
	mark      uint32 // the last measurement to count this table
	ReadOnly  bool
}

// The size of an item or a node includes the numbers that it may point to.
const tableBytes, itemBytes, nodeBytes = 80, 24, 56

// String implements lua.LValue.
func (t *Table) String() string { return fmt.Sprintf("table: %p", t) }

// Type implements lua.LValue.
func (t *Table) Type() lua.LValueType { return lua.LTTable }

func (t *Table) sizeBytes() int { return tableSize{len(t.items), len(t.nodes)}.bytes() }

// Items returns the values of keys from 1 up, as far as the array part holds them. The hash part
// may continue the sequence. The caller may rearrange the values, but must not replace any.
func (t *Table) Items() []lua.LValue { return t.items[:t.itemsEnd] }

// Len returns the length as Lua defines it: a position that holds a value and is followed by nil,
// or zero. If there are several, it returns the one that Lua 5.1 finds.
func (t *Table) Len() int {
	size := len(t.items)
	switch {
	case size > 0 && t.items[size-1] == lua.LNil:
		if t.itemCount == t.itemsEnd {
			return int(t.itemCount) // Without holes, the search can have only this result.
		}
		return t.searchLen(0, size)
	case len(t.nodes) == 0:
		return size
	}
	const maxPosition = 1<<31 - 3
	filled, empty := size, size+1
	for t.At(empty) != lua.LNil {
		filled, empty = empty, 2*empty
		if empty > maxPosition {
			return t.CountLeadingItems()
		}
	}
	return t.searchLen(filled, empty)
}

// searchLen bisects the range between a position that holds a value and one that does not.
func (t *Table) searchLen(filled, empty int) int {
	for empty-filled > 1 {
		if middle := (filled + empty) / 2; t.At(middle) == lua.LNil {
			empty = middle
		} else {
			filled = middle
		}
	}
	return filled
}

// CountLeadingItems counts the values from key 1 up to the first nil.
func (t *Table) CountLeadingItems() (count int) {
	for t.At(count+1) != lua.LNil {
		count++
	}
	return count
}

// Get reads a key without metamethods.
func (t *Table) Get(key lua.LValue) lua.LValue {
	if i, ok := itemIndex(key, len(t.items)); ok {
		return t.items[i]
	}
	if i, ok := t.find(key); ok {
		return t.nodes[i].value
	}
	return lua.LNil
}

// At is like Get, for an integer key.
func (t *Table) At(position int) lua.LValue {
	if 1 <= position && position <= len(t.items) {
		return t.items[position-1]
	}
	if i, ok := t.findNumber(lua.LNumber(position)); ok {
		return t.nodes[i].value
	}
	return lua.LNil
}

// Field is like Get, for a string key.
func (t *Table) Field(name string) lua.LValue {
	if i, ok := t.findString(lua.LString(name)); ok {
		return t.nodes[i].value
	}
	return lua.LNil
}

// itemIndex returns key's index among count items.
func itemIndex(key lua.LValue, count int) (index int, ok bool) {
	n, ok := key.(lua.LNumber)
	if !ok || !(1 <= n && n <= lua.LNumber(count)) {
		return 0, false
	}
	return int(n) - 1, lua.LNumber(int(n)) == n
}

// Scan returns the first pair at or after cursor, and the cursor for the next call. A traversal
// starts with cursor zero. The key is nil when no pairs are left.
func (t *Table) Scan(cursor int) (key, value lua.LValue, next int) {
	for ; cursor < int(t.itemsEnd); cursor++ {
		if t.items[cursor] != lua.LNil {
			return lua.LNumber(cursor + 1), t.items[cursor], cursor + 1
		}
	}
	for i := max(0, cursor-len(t.items)); i < len(t.nodes); i++ {
		if n := &t.nodes[i]; n.hasValue() {
			return n.key, n.value, len(t.items) + i + 1
		}
	}
	return nil, nil, 0
}

// CursorAfter returns the cursor for the pairs that follow key.
func (t *Table) CursorAfter(key lua.LValue) (cursor int, ok bool) {
	if key == lua.LNil {
		return 0, true
	}
	if i, ok := itemIndex(key, len(t.items)); ok {
		return i + 1, true
	}
	i, ok := t.find(key)
	return len(t.items) + i + 1, ok
}

// All yields every pair.
func (t *Table) All(yield func(key, value lua.LValue) bool) {
	key, value, cursor := t.Scan(0)
	for key != nil && yield(key, value) {
		key, value, cursor = t.Scan(cursor)
	}
}

// CountPairs counts the keys that have a value.
func (t *Table) CountPairs() int {
	count := int(t.itemCount)
	for i := range t.nodes {
		if t.nodes[i].hasValue() {
			count++
		}
	}
	return count
}

// Define sets a field without charging for it, even in a read-only table. It is for setting up Lua
// libraries.
func (t *Table) Define(name string, value lua.LValue) {
	if i, ok := t.findString(lua.LString(name)); ok {
		t.nodes[i].value = copyIfNumber(value)
		return
	}
	key := lua.LValue(lua.LString(name))
	for !t.trySet(key, value) {
		t.resize(t.sizeWith(key))
	}
}

// trySet sets a key, unless the table must be resized to make room for it. As in Lua, a new key
// takes a node even if its value is nil.
func (t *Table) trySet(key, value lua.LValue) (ok bool) {
	if i, ok := itemIndex(key, len(t.items)); ok {
		t.SetItem(i, value)
		return true
	}
	if len(t.nodes) == 0 {
		return false
	}
	hash := hashOf(key)
	if i, ok := t.findHashed(key, hash); ok {
		t.nodes[i].value = copyIfNumber(value)
		return true
	}
	return t.tryInsert(copyIfNumber(key), copyIfNumber(value), hash)
}

// SetItem sets the value of the key index+1, for which the array part must have room.
func (t *Table) SetItem(index int, value lua.LValue) { t.storeItem(index, copyIfNumber(value)) }

func (t *Table) storeItem(index int, value lua.LValue) {
	switch wasHole, isHole := t.items[index] == lua.LNil, value == lua.LNil; {
	case wasHole && !isHole:
		t.itemCount++
		t.itemsEnd = max(t.itemsEnd, int32(index+1))
	case isHole && !wasHole:
		t.itemCount--
		if int(t.itemsEnd) == index+1 {
			t.itemsEnd--
		}
	}
	t.items[index] = value
}

// copyIfNumber copies a number out of the block of 32 in which the library allocated it. Otherwise
// each stored number would keep a whole block alive.
func copyIfNumber(value lua.LValue) lua.LValue {
	if n, ok := value.(lua.LNumber); ok {
		return n
	}
	return value
}
