// Package lists implements the Redis list, as a sequence of packed chunks that are copied on write.
package lists

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// List is the kind of a list.
const List keyspace.Kind = 7

// list is the content of a list. Each of its change records has in From and To the range that the change replaces.
type list struct {
	Elements
	frozen bool // a snapshot is walking a view of the list
}

func newList(layout *board.Layout) *list {
	return &list{Elements: Elements{chunkBytes: chunkBytesFor(layout)}}
}

// noElements stands in for a missing key, and never changes.
var noElements Elements

// Of returns the key's elements. They are empty for a key that is not a list.
func Of(key *keyspace.Key) *Elements {
	if l, ok := key.Content().(*list); ok {
		return &l.Elements
	}
	return &noElements
}

// Push adds elements one by one at the head or the tail of a key that is missing or a list.
func Push(key *keyspace.Key, atHead bool, elements ...[]byte) {
	if !key.Exists() {
		key.Create(newList(key.Space().Layout()))
	}
	index := 0
	if !atHead {
		index = Of(key).len
	}
	edit(key, &keyspace.Change{Op: keyspace.ItemSet, From: index, To: index}, func(e *Elements) {
		for _, element := range elements {
			e.insert(index, element)
			if !atHead {
				index++
			}
		}
	})
}

// Insert puts an element before an index of a list. The index may be the length.
func Insert(key *keyspace.Key, index int, element []byte) {
	edit(key, &keyspace.Change{Op: keyspace.ItemSet, From: index, To: index}, func(e *Elements) { e.insert(index, element) })
}

// Set replaces the element of an index.
func Set(key *keyspace.Key, index int, element []byte) {
	edit(key, &keyspace.Change{Op: keyspace.ItemSet, Existed: true, From: index, To: index + 1}, func(e *Elements) {
		e.remove(index, index+1)
		e.insert(index, element)
	})
}

// RemoveRange takes out the elements [from, to) of a list. Removing all of them deletes the key.
// An empty range counts as a change too, because in Redis any LTRIM aborts a transaction that watches the key.
func RemoveRange(key *keyspace.Key, from, to int) {
	if to-from == Of(key).len {
		key.Delete()
		return
	}
	edit(key, &keyspace.Change{Op: keyspace.RangeRemoved, From: from, To: to}, func(e *Elements) { e.remove(from, to) })
}

// RemoveEqual takes out up to limit elements that equal the given one, starting at the head or the
// tail, and returns their number. Removing all elements deletes the key.
func RemoveEqual(key *keyspace.Key, unwanted []byte, limit int, fromTail bool) (removed int) {
	length := Of(key).len
	first, end, passed := 0, 0, 0
	for element := range Of(key).Range(0, length, fromTail) {
		passed++
		if string(element) != string(unwanted) {
			continue
		}
		if removed == 0 {
			first = passed - 1
		}
		removed, end = removed+1, passed
		if removed == limit {
			break
		}
	}
	if fromTail {
		first, end = length-end, length-first
	}
	switch removed {
	case 0:
	case end - first:
		RemoveRange(key, first, end)
	default:
		change := keyspace.Change{Op: keyspace.ItemRemoved, Item: unwanted, From: first, To: end}
		edit(key, &change, func(e *Elements) { e.removeEqual(first, end, unwanted) })
	}
	return removed
}

// edit records a change and then makes it.
func edit(key *keyspace.Key, change *keyspace.Change, apply func(e *Elements)) {
	l := key.Content().(*list)
	key.Record(change)
	droppedBefore := l.droppedBytes.Load()
	apply(&l.Elements)
	key.Space().CountRetained(l, int(l.droppedBytes.Load()-droppedBefore))
}

// Builder makes a list that no key holds yet.
type Builder struct{ list *list }

// NewBuilder starts with no elements.
func NewBuilder(layout *board.Layout) Builder { return Builder{newList(layout)} }

// Append adds a copy of an element at the tail.
func (b Builder) Append(element []byte) { b.list.insert(b.list.len, element) }

// Store replaces whatever a key holds with the list, which must not be empty.
func (b Builder) Store(key *keyspace.Key) { key.Put(b.list, 0) }

func (l *list) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	from, following := change.From, l.len-change.To
	replaced, sizeBytes := l.keep(from, change.To)
	log.Add(sizeBytes, func() {
		l.remove(from, l.len-following)
		l.restore(from, replaced)
	})
}

func (l *list) Kind() keyspace.Kind { return List }

func (l *list) Encoding() string {
	if l.isSmall() {
		return "listpack"
	}
	return "quicklist"
}

func (l *list) isSmall() bool { return l.chunks.len() == 1 && l.fits(0, 0) }

func (l *list) SizeBytes() int { return l.sizeBytes() }

func (l *list) Clone(space *keyspace.Keyspace) keyspace.Content {
	clone := newList(space.Layout())
	l.share(0, l.len, &clone.Elements)
	return clone
}

// Release leaves the memory to the garbage collector, and only tells the views that they now keep it in use.
func (l *list) Release() { l.droppedBytes.Add(int64(l.arrayBytes)) }
