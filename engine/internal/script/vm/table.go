package vm

import (
	"fmt"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// Table is a Lua table. It replaces the library's, which takes 80 MB for
// t[5000000]=1 and 2 KB for one field, never frees a removed key, and can be
// neither measured nor made read-only.
type Table struct {
	// items holds the values of keys 1 to len(items), with lua.LNil in the holes. The key
	// len(items)+1 never has a value in entries.
	items []lua.LValue
	// entries holds the other keys in order of insertion. A removed key keeps its place, with the
	// value lua.LNil, so that a traversal can continue from it.
	entries   []entry
	positions map[lua.LValue]int32 // an index of entries, built once there are too many to scan

	Metatable *Table
	ReadOnly  bool
	mark      uint32 // the last measurement to count this table
}

type entry struct{ key, value lua.LValue }

const (
	maxScannedEntries = 8
	minSpilledItems   = 64

	// The size of a slot covers an interface value and the number that it may point to.
	tableBytes, slotBytes, positionBytes = 80, 24, 48
)

// String implements lua.LValue.
func (t *Table) String() string { return fmt.Sprintf("table: %p", t) }

// Type implements lua.LValue.
func (t *Table) Type() lua.LValueType { return lua.LTTable }

func (t *Table) sizeBytes() int {
	return tableBytes + (cap(t.items)+2*cap(t.entries))*slotBytes + len(t.positions)*positionBytes
}

// Items returns the values of keys from 1 up, to at least Len. The caller may
// rearrange them.
func (t *Table) Items() []lua.LValue { return t.items }

// Len returns the length as Lua defines it: a position that holds a value and is followed by nil,
// or zero.
func (t *Table) Len() int {
	filled, empty := 0, len(t.items)
	if empty == 0 || t.items[empty-1] != lua.LNil {
		return empty
	}
	for empty-filled > 1 {
		if middle := (filled + empty) / 2; t.items[middle-1] == lua.LNil {
			empty = middle
		} else {
			filled = middle
		}
	}
	return filled
}

// Get reads a key without metamethods.
func (t *Table) Get(key lua.LValue) lua.LValue {
	if i, ok := itemIndex(key, len(t.items)); ok {
		return t.items[i]
	}
	if i, ok := t.find(key); ok {
		return t.entries[i].value
	}
	return lua.LNil
}

// At is like Get, for an integer key.
func (t *Table) At(position int) lua.LValue {
	if 1 <= position && position <= len(t.items) {
		return t.items[position-1]
	}
	return t.Get(lua.LNumber(position))
}

// Field is like Get, for a string key.
func (t *Table) Field(name string) lua.LValue { return t.Get(lua.LString(name)) }

// itemIndex returns key's index among count items.
func itemIndex(key lua.LValue, count int) (index int, ok bool) {
	n, ok := key.(lua.LNumber)
	if !ok || !(1 <= n && n <= lua.LNumber(count)) {
		return 0, false
	}
	return int(n) - 1, lua.LNumber(int(n)) == n
}

func (t *Table) find(key lua.LValue) (index int, ok bool) {
	if t.positions != nil {
		position, ok := t.positions[key]
		return int(position), ok
	}
	for i := range t.entries {
		if t.entries[i].key == key {
			return i, true
		}
	}
	return 0, false
}

// Scan returns the first pair at or after cursor, and the cursor for the next call. A traversal
// starts with cursor zero. The key is nil when no pairs are left.
func (t *Table) Scan(cursor int) (key, value lua.LValue, next int) {
	for ; cursor < len(t.items); cursor++ {
		if t.items[cursor] != lua.LNil {
			return lua.LNumber(cursor + 1), t.items[cursor], cursor + 1
		}
	}
	for i := cursor - len(t.items); i < len(t.entries); i++ {
		if e := t.entries[i]; e.value != lua.LNil {
			return e.key, e.value, len(t.items) + i + 1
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

// Define sets a field without charging for it, even in a read-only table. It is for setting up Lua
// libraries.
func (t *Table) Define(name string, value lua.LValue) { t.set(lua.LString(name), value) }

func (t *Table) set(key, value lua.LValue) {
	value = copyIfNumber(value)
	i, ok := itemIndex(key, len(t.items)+1)
	switch {
	case !ok:
		t.setEntry(key, value)
	case i < len(t.items):
		t.items[i] = value
	case value == lua.LNil:
	case t.isMostlyHoles():
		t.spillItems()
		t.setEntry(key, value)
	default:
		t.items = append(t.items, value)
		t.promoteEntries()
	}
}

// copyIfNumber copies a number out of the block of 32 in which the library allocated it. Otherwise
// each stored number would keep a whole block alive.
func copyIfNumber(value lua.LValue) lua.LValue {
	if n, ok := value.(lua.LNumber); ok {
		return n
	}
	return value
}

// isMostlyHoles reports whether more than three quarters of the items are nil. It counts them only
// when the slice is about to grow, which amortises the cost.
func (t *Table) isMostlyHoles() bool {
	if len(t.items) < max(cap(t.items), minSpilledItems) {
		return false
	}
	live := 0
	for _, item := range t.items {
		if item != lua.LNil {
			live++
		}
	}
	return live < len(t.items)/4
}

// spillItems moves the items after the first hole to entries, so that a table
// used as a queue does not grow for ever.
func (t *Table) spillItems() {
	hole := slices.Index(t.items, lua.LNil)
	for i := hole; i < len(t.items); i++ {
		if t.items[i] != lua.LNil {
			t.setEntry(lua.LNumber(i+1), t.items[i])
		}
	}
	t.items = slices.Clone(t.items[:hole])
}

// promoteEntries moves entries to items for as long as their keys continue the sequence of items.
func (t *Table) promoteEntries() {
	for len(t.entries) > 0 {
		i, ok := t.find(lua.LNumber(len(t.items) + 1))
		if !ok || t.entries[i].value == lua.LNil {
			return
		}
		t.items = append(t.items, t.entries[i].value)
		t.entries[i].value = lua.LNil
	}
}

func (t *Table) setEntry(key, value lua.LValue) {
	if i, ok := t.find(key); ok {
		t.entries[i].value = value
		return
	}
	if value == lua.LNil {
		return
	}
	if len(t.entries) == cap(t.entries) {
		t.dropRemovedEntries()
	}
	key = copyIfNumber(key)
	t.entries = append(t.entries, entry{key, value})
	if t.positions != nil {
		t.positions[key] = int32(len(t.entries) - 1)
	} else if len(t.entries) > maxScannedEntries {
		t.positions = make(map[lua.LValue]int32, len(t.entries))
		for i, e := range t.entries {
			t.positions[e.key] = int32(i)
		}
	}
}

// dropRemovedEntries compacts entries. It does so only if at least half of them have been removed,
// which amortises the cost.
func (t *Table) dropRemovedEntries() {
	isRemoved := func(e entry) bool { return e.value == lua.LNil }
	removed := 0
	for _, e := range t.entries {
		if isRemoved(e) {
			removed++
		}
	}
	if removed > 0 && removed >= len(t.entries)/2 {
		t.entries, t.positions = slices.DeleteFunc(t.entries, isRemoved), nil
	}
}

// Append adds an item in the space that NewTable reserved. The value may be lua.LNil, which leaves
// a hole.
func (t *Table) Append(value lua.LValue) { t.items = append(t.items, copyIfNumber(value)) }
