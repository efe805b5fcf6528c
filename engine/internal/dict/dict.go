// Package dict implements a Redis hash, which maps fields to values.
//
// A small dict is packed into one byte slice, in order of insertion. A large dict is a hash table
// with no defined order, so stored data must not depend on the order of fields. The slices that a
// dict returns are valid until the dict changes.
package dict

import (
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

// MaxLen is the most fields that a dict holds.
const MaxLen = names.MaxLen

// Dict is a hash. Release must be called to return its memory.
type Dict struct {
	layout *board.Layout
	packed packed
	table  *table // nil while the dict is packed
}

// New makes an empty dict.
func New(layout *board.Layout) *Dict { return &Dict{layout: layout} }

// Len is the number of fields.
func (d *Dict) Len() int {
	if d.table != nil {
		return d.table.fields.Len()
	}
	return d.packed.len()
}

// Get looks a field up.
func (d *Dict) Get(field []byte) (value []byte, found bool) {
	if d.table != nil {
		return d.table.get(field)
	}
	from, to, value := d.packed.find(field)
	return value, from < to
}

// Set gives a field a value, and reports whether the field is new.
func (d *Dict) Set(field, value []byte) (added bool) {
	if d.table == nil {
		from, to, _ := d.packed.find(field)
		if d.fitsPacked(field, value, from < to) {
			d.packed.replace(from, to, field, value)
			return from == to
		}
		d.unpack()
	}
	return d.table.set(field, value)
}

// Outgrows reports whether setting the field would convert the dict from the packed encoding to a
// table.
func (d *Dict) Outgrows(field, value []byte) bool {
	if d.table != nil {
		return false
	}
	_, found := d.Get(field)
	return !d.fitsPacked(field, value, found)
}

func (d *Dict) fitsPacked(field, value []byte, found bool) bool {
	return max(len(field), len(value)) <= maxPackedBytes && (found || d.Len() < d.layout.PackedLen)
}

func (d *Dict) unpack() {
	t := newTable(d.layout.SegmentBits)
	for field, value := range d.All() {
		t.set(field, value)
	}
	d.packed, d.table = nil, t
}

// Delete removes a field, if it is there.
func (d *Dict) Delete(field []byte) {
	if d.table != nil {
		d.table.remove(field)
	} else if from, to, _ := d.packed.find(field); from < to {
		d.packed.remove(from, to)
	}
}

// All yields every field and value.
func (d *Dict) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		if d.table == nil {
			d.packed.walk(yield)
			return
		}
		for handle := range d.table.fields.Handles() {
			if !yield(d.table.pair(handle)) {
				return
			}
		}
	}
}

// At returns the pair that All yields at an index.
func (d *Dict) At(index int) (field, value []byte) {
	if d.table != nil {
		return d.table.pair(d.table.fields.HandleAt(index))
	}
	d.packed.walk(func(f, v []byte) bool {
		field, value, index = f, v, index-1
		return index >= 0
	})
	return field, value
}

// Scan visits some pairs and returns the cursor for the next call. See names.Table.Scan for its
// guarantees.
func (d *Dict) Scan(cursor uint64, visit func(field, value []byte)) (next uint64) {
	if d.table != nil {
		return d.table.scan(cursor, visit)
	}
	for field, value := range d.All() {
		visit(field, value)
	}
	return 0
}

// ScanOrder differs between dicts whose cursors do not fit each other. A packed dict takes any cursor.
func (d *Dict) ScanOrder() uint64 {
	if d.table == nil {
		return 0
	}
	return d.table.fields.ScanOrder()
}

// IsBehind reports whether a scan that is at cursor has passed a field. The dict must not be packed.
func (d *Dict) IsBehind(field []byte, cursor uint64) bool {
	return names.IsBehind(d.table.fields.Hash(field), cursor)
}

// PairsBytes is the total length of the fields and their values.
func (d *Dict) PairsBytes() (total int) {
	if d.table != nil {
		return d.table.fields.NameBytes() + d.table.values.NameBytes()
	}
	for field, value := range d.All() {
		total += len(field) + len(value)
	}
	return total
}

// Clone makes a copy.
func (d *Dict) Clone() *Dict {
	clone := New(d.layout)
	for field, value := range d.All() {
		clone.Set(field, value)
	}
	return clone
}

// IsPacked reports whether the dict still uses the packed encoding.
func (d *Dict) IsPacked() bool { return d.table == nil }

// AppendPacked appends the bytes of a packed dict, for FromPacked. It reports false if the dict is
// not packed or is longer than maxBytes.
func (d *Dict) AppendPacked(data []byte, maxBytes int) (extended []byte, ok bool) {
	if d.table != nil || len(d.packed) > maxBytes {
		return nil, false
	}
	return append(data, d.packed...), true
}

// FromPacked makes a dict from a copy of what AppendPacked appended.
func FromPacked(layout *board.Layout, data []byte) Dict {
	return Dict{layout: layout, packed: append(packed(nil), data...)}
}

// IsFrozen reports whether a Frozen view is reading the dict.
func (d *Dict) IsFrozen() bool { return d.table != nil && d.table.frozen != nil }

// SizeBytes is the memory that the dict holds.
func (d *Dict) SizeBytes() int {
	if d.table != nil {
		const structBytes = 368
		return structBytes + d.table.sizeBytes()
	}
	return cap(d.packed)
}

// Release empties the dict. A Frozen view of it stays valid.
func (d *Dict) Release() {
	if d.table != nil {
		d.table.isDropped.Store(true)
		d.table.release()
	}
	d.packed, d.table = nil, nil
}

// Checkpoint returns a function that restores the dict to its current state. The dict must be
// packed.
func (d *Dict) Checkpoint() (restore func()) {
	saved := append(make(packed, 0, cap(d.packed)), d.packed...)
	return func() {
		d.Release()
		d.packed = saved
	}
}
