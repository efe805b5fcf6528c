package keyspace

import (
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

// valueTable maps the names of a database to their values. The word of a name is either the number
// of an object, or compactMark and the handle of a compact value. Both kinds of value hold the handle
// of their name, so that either side can be updated when the other moves.
type valueTable struct {
	*names.Table
	// objects is dense. It is divided into chunks, so that growing it never copies much.
	objects    [][]object
	objectsLen uint32
	compact    names.Store

	types  *Types
	layout *board.Layout
}

type object struct {
	value *value
	name  uint32
}

const (
	compactMark     = 1 << 31
	objectsPerChunk = 1 << 12
)

func newValueTable(layout *board.Layout, types *Types) *valueTable {
	return &valueTable{Table: names.NewMemberTable(layout.SegmentBits), types: types, layout: layout}
}

func (t *valueTable) release() {
	for _, chunk := range t.objects {
		for _, o := range chunk {
			o.value.content.Release()
		}
	}
	t.objects = nil
	t.compact.Release()
	t.Release()
}

func (t *valueTable) find(name []byte) (handle uint32, found bool) { return t.Find(name, t.Hash(name)) }

func (t *valueTable) isCompact(handle uint32) bool { return t.Word(handle)&compactMark != 0 }

func (t *valueTable) compactValue(handle uint32) compactValue {
	return t.compact.Name(t.Word(handle) &^ compactMark)
}

func (t *valueTable) objectAt(number uint32) *object {
	return &t.objects[number/objectsPerChunk][number%objectsPerChunk]
}

func (t *valueTable) object(handle uint32) *value { return t.objectAt(t.Word(handle)).value }

// get returns the value of a name, or nil. It returns a copy of a compact value.
func (t *valueTable) get(name []byte) *value {
	handle, found := t.find(name)
	if !found {
		return nil
	}
	return t.at(handle, len(name))
}

func (t *valueTable) at(handle uint32, nameLen int) *value {
	if word := t.Word(handle); word&compactMark == 0 {
		return t.objectAt(word).value
	}
	return t.expand(handle, nameLen)
}

func (t *valueTable) epoch(handle uint32) uint32 {
	if t.isCompact(handle) {
		return t.compactValue(handle).epoch()
	}
	return t.object(handle).epoch
}

func (t *valueTable) countedBytes(handle uint32, nameLen int) int {
	if t.isCompact(handle) {
		return t.compactBytes(handle, nameLen, t.header(handle).deadline)
	}
	return t.object(handle).countedBytes
}

// nameBuffer has room for any name that is stored as a number.
type nameBuffer [names.MaxNumberedBytes]byte

func (t *valueTable) expand(handle uint32, nameLen int) *value {
	v, content := t.compactValue(handle).header()
	v.content = t.types.byKind[v.kind].Expand(content, t.layout)
	v.countedBytes = t.compactBytes(handle, nameLen, v.deadline)
	return &v
}

// name returns a name that is valid until the table changes.
func (t *valueTable) name(handle uint32) []byte {
	name, _, _ := t.DecodeName(handle, nil)
	return name
}

// header returns the kind and the deadline of a value, without expanding it.
func (t *valueTable) header(handle uint32) value {
	if t.isCompact(handle) {
		v, _ := t.compactValue(handle).header()
		return v
	}
	v := t.object(handle)
	return value{kind: v.kind, deadline: v.deadline}
}

// headers yields every name that passes the filter with its header, in no particular order.
func (t *valueTable) headers(filter *slotFilter) iter.Seq2[[]byte, value] {
	return func(yield func([]byte, value) bool) {
		for handle := range t.Handles() {
			if t.passes(filter, handle) && !yield(t.name(handle), t.header(handle)) {
				return
			}
		}
	}
}

// add stores a name that is not in the table.
func (t *valueTable) add(name []byte, v *value) { t.addObject(t.Add(name, t.Hash(name)), v) }

// delete removes a name, if it is there.
func (t *valueTable) delete(name []byte) {
	handle, found := t.find(name)
	if !found {
		return
	}
	t.dropValue(handle)
	if t.Remove(handle) == handle {
		return
	}
	if word := t.Word(handle); word&compactMark != 0 {
		t.compact.SetWord(word&^compactMark, handle)
	} else {
		t.objectAt(word).name = handle
	}
}

// hasRoomForCompact reports whether the handle of another compact value is sure to be below compactMark.
func (t *valueTable) hasRoomForCompact() bool { return t.Len()-int(t.objectsLen) < compactMark/2 }

func (t *valueTable) setCompact(handle uint32, record compactValue) {
	t.dropValue(handle)
	stored := t.compact.Add(record)
	t.compact.SetWord(stored, handle)
	t.SetWord(handle, stored|compactMark)
}

func (t *valueTable) setObject(handle uint32, v *value) {
	t.dropValue(handle)
	t.addObject(handle, v)
}

func (t *valueTable) addObject(handle uint32, v *value) {
	chunk := int(t.objectsLen / objectsPerChunk)
	if chunk == len(t.objects) {
		t.objects = append(t.objects, nil)
	}
	t.objects[chunk] = append(t.objects[chunk], object{v, handle})
	t.SetWord(handle, t.objectsLen)
	t.objectsLen++
}

// dropValue frees the place of a name's value, and moves another value into it.
func (t *valueTable) dropValue(handle uint32) {
	word := t.Word(handle)
	if stored := word &^ compactMark; stored != word {
		if t.compact.Remove(stored) != stored {
			t.SetWord(t.compact.Word(stored), word)
		}
		return
	}
	t.objectsLen--
	last := t.objectAt(t.objectsLen)
	t.SetWord(last.name, word)
	*t.objectAt(word) = *last
	*last = object{}
	// An emptied chunk is kept until the one before it shrinks, so that one key coming and going allocates nothing.
	chunk := t.objectsLen / objectsPerChunk
	t.objects[chunk] = t.objects[chunk][:t.objectsLen%objectsPerChunk]
	clear(t.objects[chunk+1:])
	t.objects = t.objects[:chunk+1]
}
