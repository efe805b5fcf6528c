package lists

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagElement starts a record that holds the next element.
const tagElement = keyspace.FirstItemTag

// Type describes lists to the keyspace.
func Type() keyspace.Type {
	return keyspace.Type{
		Kind:          List,
		Name:          "list",
		ReadHeader:    func(_ *wire.Reader, layout *board.Layout) keyspace.Content { return newList(layout) },
		NewItemLoader: func() keyspace.ItemLoader { return loadElements },
		DigestItems:   digestElements,
		Expand:        expand,
	}
}

func (l *list) AppendHeader(records []byte) []byte { return records }

func (l *list) AppendItems(records []byte) []byte {
	for _, c := range l.chunks.items() {
		records = c.appendRecords(records)
	}
	return records
}

func (c *chunk) appendRecords(records []byte) []byte {
	for rest := c.data.items(); len(rest) > 0; {
		var element []byte
		element, rest = cutFirst(rest)
		records = wire.AppendValue(append(records, tagElement), element)
	}
	return records
}

func loadElements(r *wire.Reader, content keyspace.Content) {
	l := content.(*list)
	for keyspace.TakeTag(r, tagElement) {
		l.insert(l.len, r.Bytes())
	}
}

func digestElements(r *wire.Reader, digest *keyspace.Digest) {
	start := r.Data
	for keyspace.TakeTag(r, tagElement) {
		r.Bytes()
	}
	digest.AddInOrder(keyspace.ReadSince(r, start))
}

func (l *list) IsFrozen() bool { return l.frozen }

func (l *list) Freeze(int) keyspace.Walk {
	if l.isSmall() {
		return nil
	}
	l.frozen = true
	return &walk{list: l, rest: l.View(0, l.len).chunks.items()}
}

type walk struct {
	list *list
	rest []chunk
}

func (w *walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	for len(w.rest) > 0 {
		records = w.rest[0].appendRecords(records)
		maxItems -= w.rest[0].count
		w.rest[0] = chunk{} // The list may have dropped the array already.
		w.rest = w.rest[1:]
		if maxItems <= 0 || len(records) >= sizeBytes {
			break
		}
	}
	w.list.frozen = len(w.rest) > 0
	return records, len(w.rest) == 0
}

func (w *walk) Abandon() { w.list.frozen = false }

// AppendCompact appends the number of elements in one byte, and then the list's only chunk.
func (l *list) AppendCompact(record []byte) (extended []byte, ok bool) {
	if l.frozen || !l.isSmall() {
		return nil, false
	}
	c := &l.chunks.items()[0]
	if c.data.len() >= keyspace.MaxCompactBytes {
		return nil, false
	}
	return append(append(record, byte(c.count)), c.data.items()...), true
}

func expand(compact []byte, layout *board.Layout) keyspace.Content {
	l, data := newList(layout), bytes.Clone(compact[1:])
	l.len = int(compact[0])
	l.insertChunks(0, chunk{data: deque[byte]{array: data, end: len(data)}, count: l.len})
	return l
}
