package hashes

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/dict"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagField starts a record that holds a field and its value.
const tagField = 7

// Type describes hashes to the keyspace.
func Type() keyspace.Type {
	return keyspace.Type{
		Kind:          Hash,
		Name:          "hash",
		ReadHeader:    func(_ *wire.Reader, layout *board.Layout) keyspace.Content { return newHash(layout) },
		NewItemLoader: func() keyspace.ItemLoader { return loadFields },
		DigestItems:   digestFields,
		Expand:        expand,
	}
}

func (h *hash) AppendHeader(records []byte) []byte { return records }

func (h *hash) AppendItems(records []byte) []byte {
	for field, value := range h.All() {
		records = appendField(records, field, value)
	}
	return records
}

func appendField(records, field, value []byte) []byte {
	return wire.AppendValue(wire.AppendValue(append(records, tagField), field), value)
}

func loadFields(r *wire.Reader, content keyspace.Content) {
	h := content.(*hash)
	for keyspace.TakeTag(r, tagField) {
		h.Set(r.Bytes(), r.Bytes())
	}
}

// digestFields ignores the order of the fields, because that of a large hash differs between nodes.
func digestFields(r *wire.Reader, digest *keyspace.Digest) {
	for start := r.Data; keyspace.TakeTag(r, tagField); start = r.Data {
		_, _ = r.Bytes(), r.Bytes()
		digest.AddInAnyOrder(keyspace.ReadSince(r, start))
	}
}

func (h *hash) Freeze(int) keyspace.Walk {
	if h.IsPacked() {
		return nil
	}
	return walk{h.Dict.Freeze()}
}

type walk struct{ frozen *dict.Frozen }

func (w walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	const itemsPerDictStep = 8
	emit := func(field, value []byte) { records = appendField(records, field, value) }
	for {
		done = w.frozen.Step(emit)
		maxItems -= itemsPerDictStep
		if done || maxItems <= 0 || len(records) >= sizeBytes {
			return records, done
		}
	}
}

func (w walk) Abandon() { w.frozen.Abandon() }
