package keyspace_test

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// This file is a complete value type: a list that can only grow. It uses only what the keyspace exports.

const (
	listKind        keyspace.Kind = 200
	tagElement                    = keyspace.FirstItemTag
	maxSmallListLen               = 4
)

var listType = keyspace.Type{
	Kind:          listKind,
	Name:          "list",
	ReadHeader:    func(*wire.Reader, *board.Layout) keyspace.Content { return new(list) },
	NewItemLoader: func() keyspace.ItemLoader { return loadElements },
	DigestItems:   digestElements,
}

type list struct{ elements []string }

func elementsOf(key *keyspace.Key) []string {
	if l, ok := key.Content().(*list); ok {
		return l.elements
	}
	return nil
}

func push(key *keyspace.Key, element string) {
	if !key.Exists() {
		key.Create(new(list))
	}
	l := key.Content().(*list)
	key.Record(&keyspace.Change{Op: keyspace.ItemSet, From: len(l.elements), Data: []byte(element)})
	l.elements = append(l.elements, element)
}

func (l *list) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	length := change.From
	log.Add(len(change.Data), func() { l.elements = l.elements[:length] })
}

func (l *list) Kind() keyspace.Kind { return listKind }

func (l *list) Encoding() string { return "quicklist" }

func (l *list) SizeBytes() (sizeBytes int) {
	for _, element := range l.elements {
		sizeBytes += len(element)
	}
	return sizeBytes
}

func (l *list) Clone(*keyspace.Keyspace) keyspace.Content { return &list{slices.Clone(l.elements)} }

func (l *list) Release() { l.elements = nil }

func (l *list) AppendHeader(records []byte) []byte { return records }

func (l *list) AppendItems(records []byte) []byte { return appendElements(records, l.elements) }

func appendElements(records []byte, elements []string) []byte {
	for _, element := range elements {
		records = wire.AppendBytes(append(records, tagElement), element)
	}
	return records
}

func loadElements(r *wire.Reader, content keyspace.Content) {
	l := content.(*list)
	for keyspace.TakeTag(r, tagElement) {
		l.elements = append(l.elements, string(r.Bytes()))
	}
}

func digestElements(r *wire.Reader, digest *keyspace.Digest) {
	for start := r.Data; keyspace.TakeTag(r, tagElement); start = r.Data {
		r.Bytes()
		digest.AddInOrder(keyspace.ReadSince(r, start))
	}
}

// Freeze needs no copy, because later pushes only write beyond the frozen elements.
func (l *list) Freeze(int) keyspace.Walk {
	if len(l.elements) <= maxSmallListLen {
		return nil
	}
	return &listWalk{l.elements}
}

func (l *list) IsFrozen() bool { return false }

type listWalk struct{ rest []string }

func (w *listWalk) Step(records []byte, maxItems, _ int) (extended []byte, done bool) {
	n := min(maxItems, len(w.rest))
	records = appendElements(records, w.rest[:n])
	w.rest = w.rest[n:]
	return records, len(w.rest) == 0
}

func (w *listWalk) Abandon() {}
