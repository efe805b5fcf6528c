package vm

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// NewTable makes a table with room for some items and other keys. The room that a table starts with
// affects the order of its keys, so a builtin must ask for as much as it does in Redis.
func (m *Machine) NewTable(items, otherKeys int) *Table {
	size := tableSize{items, roundUpToPowerOfTwo(otherKeys)}
	m.Charge(size.bytes())
	t := &Table{}
	if size != (tableSize{}) {
		t.resize(size)
	}
	return t
}

// NewList makes a table with the room that it would have after count items, none of them nil, were
// added one by one.
func (m *Machine) NewList(count int) *Table { return m.NewTable(roundUpToPowerOfTwo(count), 0) }

// NewRecord makes a table of one field.
func (m *Machine) NewRecord(name string, value lua.LValue) *Table {
	record := m.NewTable(0, 1)
	record.Define(name, value)
	return record
}

// RawSet writes a key without metamethods.
func (m *Machine) RawSet(t *Table, key, value lua.LValue) {
	m.CheckWritable(t)
	if key == lua.LNil {
		m.Fail("table index is nil")
	}
	if n, ok := key.(lua.LNumber); ok && math.IsNaN(float64(n)) {
		m.Fail("table index is NaN")
	}
	for !t.trySet(key, value) {
		m.resize(t, t.sizeWith(key))
	}
}

// SetAt is like RawSet, for an integer key.
func (m *Machine) SetAt(t *Table, position int, value lua.LValue) {
	if 1 <= position && position <= len(t.items) && !t.ReadOnly {
		t.SetItem(position-1, value)
	} else {
		m.RawSet(t, lua.LNumber(position), value)
	}
}

func (m *Machine) resize(t *Table, size tableSize) {
	if grownBytes := size.bytes() - t.sizeBytes(); grownBytes > 0 {
		m.Charge(grownBytes)
	}
	t.resize(size)
}

// CheckWritable refuses a read-only table.
func (m *Machine) CheckWritable(t *Table) {
	if t.ReadOnly {
		m.Fail("Attempt to modify a readonly table")
	}
}

// Join makes a string of parts.
func (m *Machine) Join(parts ...string) lua.LString {
	sizeBytes := 0
	for _, part := range parts {
		sizeBytes += len(part)
	}
	text := m.NewBuilder(sizeBytes)
	for _, part := range parts {
		text.WriteString(part)
	}
	return lua.LString(text.String())
}

// NewBuilder charges for a string of a known size, and returns a builder with that capacity.
func (m *Machine) NewBuilder(sizeBytes int) *strings.Builder {
	m.ChargeString(sizeBytes)
	var text strings.Builder
	text.Grow(sizeBytes)
	return &text
}

// ChargeString calls Charge for a string of a given length.
func (m *Machine) ChargeString(sizeBytes int) { m.Charge(stringBytes + sizeBytes) }

// Copy makes a Lua string from a copy of text. Without the copy, a substring would keep the whole
// original string alive, and measurements would not count it.
func (m *Machine) Copy(text string) lua.LString {
	m.ChargeString(len(text))
	return lua.LString(strings.Clone(text))
}

// FromBytes makes a string.
func (m *Machine) FromBytes(data []byte) lua.LString {
	m.ChargeString(len(data))
	return lua.LString(data)
}

// Buffer builds a string of unknown size, within the budget and the time limit.
type Buffer struct {
	machine *Machine
	data    []byte
}

// NewBuffer returns a buffer that is valid until the running builtin returns.
func (m *Machine) NewBuffer() *Buffer { return &Buffer{machine: m} }

// Add appends text.
func (b *Buffer) Add(text string) {
	b.machine.Poll()
	if len(text) > cap(b.data)-len(b.data) {
		const minGrowthBytes = 64
		growthBytes := len(text) + len(b.data)/4 + minGrowthBytes
		b.machine.hold(len(b.data) + growthBytes - cap(b.data))
		b.data = append(make([]byte, 0, len(b.data)+growthBytes), b.data...)
	}
	b.data = append(b.data, text...)
}

// Len returns how many bytes were added.
func (b *Buffer) Len() int { return len(b.data) }

// Finish returns what was added.
func (b *Buffer) Finish() lua.LString { return b.machine.FromBytes(b.data) }
