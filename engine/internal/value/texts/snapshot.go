package texts

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagPiece starts a record that holds the next piece of a string.
const tagPiece = 8

// maxSmallBytes is the length of the longest string that is encoded at once.
const maxSmallBytes = 4 << 10

// Type describes strings to the keyspace.
func Type() keyspace.Type {
	return keyspace.Type{
		Kind:          String,
		Name:          "string",
		ReadHeader:    func(*wire.Reader, *board.Layout) keyspace.Content { return new(text) },
		NewItemLoader: func() keyspace.ItemLoader { return loadPieces },
		DigestItems:   digestPieces,
		Expand:        func(compact []byte, _ *board.Layout) keyspace.Content { return newText(compact) },
	}
}

func (t *text) AppendHeader(records []byte) []byte { return records }

func (t *text) AppendItems(records []byte) []byte { return appendPiece(records, t.bytes) }

func appendPiece(records, piece []byte) []byte {
	return wire.AppendBytes(append(records, tagPiece), piece)
}

func loadPieces(r *wire.Reader, content keyspace.Content) {
	t := content.(*text)
	for keyspace.TakeTag(r, tagPiece) {
		t.writeAt(len(t.bytes), r.Bytes())
	}
}

// AppendPieces reads the pieces of a string at the front of r.
func AppendPieces(data []byte, r *wire.Reader) []byte {
	for keyspace.TakeTag(r, tagPiece) {
		data = append(data, r.Bytes()...)
	}
	return data
}

func digestPieces(r *wire.Reader, digest *keyspace.Digest) {
	for keyspace.TakeTag(r, tagPiece) {
		digest.AddInOrder(r.Bytes())
	}
}

func (t *text) IsFrozen() bool { return t.frozen }

func (t *text) Freeze(int) keyspace.Walk {
	if !t.IsLarge() {
		return nil
	}
	t.frozen = true
	return &walk{t.bytes}
}

type walk struct{ rest []byte }

func (w *walk) Step(records []byte, _, sizeBytes int) (extended []byte, done bool) {
	piece := w.rest[:min(len(w.rest), sizeBytes)]
	w.rest = w.rest[len(piece):]
	return appendPiece(records, piece), len(w.rest) == 0
}

func (w *walk) Abandon() {}
