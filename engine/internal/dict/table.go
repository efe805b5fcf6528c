package dict

import (
	"sync/atomic"

	"rankd/engine/internal/names"
)

// table is a large dict. The word of a field holds the handle of its value, and the word of a value
// holds the handle of its field. When either record moves, the other can therefore be updated.
type table struct {
	fields    *names.Table
	values    names.Store
	frozen    *Frozen
	views     viewList
	refCount  atomic.Int32 // counts the dict and its views, any of which may be released first
	isDropped atomic.Bool  // The dict has been released, so only views keep it in memory.
}

func newTable(segmentBits uint8) *table {
	t := &table{fields: names.NewTable(segmentBits)}
	t.refCount.Store(1)
	return t
}

func (t *table) release() {
	if t.refCount.Add(-1) == 0 {
		t.fields.Release()
		t.values.Release()
	}
}

func (t *table) sizeBytes() int { return t.fields.SizeBytes() + t.values.SizeBytes() }

func (t *table) pair(handle uint32) (field, value []byte) {
	return t.fields.Name(handle), t.values.Name(t.fields.Word(handle))
}

func (t *table) get(field []byte) (value []byte, found bool) {
	handle, found := t.fields.Find(field, t.fields.Hash(field))
	if found {
		_, value = t.pair(handle)
	}
	return value, found
}

func (t *table) scan(cursor uint64, visit func(field, value []byte)) (next uint64) {
	return t.fields.Scan(cursor, func(handle uint32) { visit(t.pair(handle)) })
}

// findToChange looks a field up, and lets a Frozen view save it first. It must be called before any
// change to a field.
func (t *table) findToChange(field []byte) (handle uint32, hash uint64, found bool) {
	hash = t.fields.Hash(field)
	if t.frozen != nil {
		t.frozen.recordChange(field, hash)
	}
	for _, walk := range t.views.walks {
		walk.recordChange(field, hash)
	}
	handle, found = t.fields.Find(field, hash)
	return handle, hash, found
}

func (t *table) set(field, value []byte) (added bool) {
	handle, hash, found := t.findToChange(field)
	switch {
	case !found:
		handle = t.fields.Add(field, hash)
	case t.values.Overwrite(t.fields.Word(handle), value):
		return false
	default:
		t.removeValue(t.fields.Word(handle))
	}
	t.link(handle, t.values.Add(value))
	return !found
}

func (t *table) remove(field []byte) {
	if handle, _, found := t.findToChange(field); found {
		t.removeValue(t.fields.Word(handle))
		if t.fields.Remove(handle) != handle {
			t.link(handle, t.fields.Word(handle))
		}
	}
}

func (t *table) removeValue(handle uint32) {
	if t.values.Remove(handle) != handle {
		t.link(t.values.Word(handle), handle)
	}
}

func (t *table) link(field, value uint32) {
	t.fields.SetWord(field, value)
	t.values.SetWord(value, field)
}
