package names

import (
	"iter"
	"slices"
)

// Map is a Table with a value beside each name.
type Map[V any] struct {
	table  *Table
	values [][]V // indexed by the page and slot of each handle
}

// NewMap makes an empty map; see NewTable.
func NewMap[V any](segmentBits uint8) *Map[V] { return &Map[V]{table: NewTable(segmentBits)} }

// Release returns the map's memory. It must not be used again.
func (m *Map[V]) Release() { m.table.Release() }

// Len is the number of names.
func (m *Map[V]) Len() int { return m.table.Len() }

func (m *Map[V]) at(handle uint32) *V { return &m.values[handle>>slotBits][handle%pageLen] }

// Get returns the value of a name, or the zero value.
func (m *Map[V]) Get(name []byte) (value V) {
	if handle, found := m.table.Find(name, m.table.Hash(name)); found {
		value = *m.at(handle)
	}
	return value
}

// Put sets the value of a name.
func (m *Map[V]) Put(name []byte, value V) {
	hash := m.table.Hash(name)
	if handle, found := m.table.Find(name, hash); found {
		*m.at(handle) = value
		return
	}
	page := int(m.table.Add(name, hash) >> slotBits)
	if page == len(m.values) {
		m.values = append(m.values, nil)
	}
	m.values[page] = append(m.values[page], value)
}

// Delete removes a name, if it is there.
func (m *Map[V]) Delete(name []byte) {
	handle, found := m.table.Find(name, m.table.Hash(name))
	if !found {
		return
	}
	moved := m.table.Remove(handle)
	*m.at(handle) = *m.at(moved)
	page := &m.values[moved>>slotBits]
	*page = slices.Delete(*page, len(*page)-1, len(*page))
	if len(*page) < cap(*page)/4 {
		*page = slices.Clone(*page)
	}
}

// At returns the name and value that All yields at an index.
func (m *Map[V]) At(index int) (name []byte, value V) {
	handle := m.table.HandleAt(index)
	return m.table.Name(handle), *m.at(handle)
}

// Scan is like Table.Scan, but visits names and their values.
func (m *Map[V]) Scan(cursor uint64, visit func(name []byte, value V)) (next uint64) {
	return m.table.Scan(cursor, func(handle uint32) { visit(m.table.Name(handle), *m.at(handle)) })
}

// All yields every name and value, in no particular order. The map must not change during the
// iteration.
func (m *Map[V]) All() iter.Seq2[[]byte, V] {
	return func(yield func([]byte, V) bool) {
		for page, values := range m.values {
			for slot, value := range values {
				if !yield(m.table.Name(uint32(page<<slotBits|slot)), value) {
					return
				}
			}
		}
	}
}
