package tokens

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagToken starts a record that holds a digest, a deadline and a reply. The records are in the
// order of arrival, and the first follows the value's header directly.
const tagToken = keyspace.FirstItemTag

// Type describes stores of tokens to the keyspace.
func Type() keyspace.Type {
	return keyspace.Type{
		Kind:          Kind,
		Name:          "tokens",
		ReadHeader:    readHeader,
		NewItemLoader: func() keyspace.ItemLoader { return loadTokens },
		DigestItems:   digestTokens,
	}
}

func (s *store) AppendHeader(records []byte) []byte { return records }

// readHeader looks ahead to refuse a store without tokens.
func readHeader(r *wire.Reader, _ *board.Layout) keyspace.Content {
	if ahead := *r; !keyspace.TakeTag(&ahead, tagToken) {
		r.Fail()
	}
	return newStore(defaultChunkSizes())
}

func (s *store) AppendItems(records []byte) []byte {
	for all := s.iterate(); !all.isDone(); {
		records = appendNext(records, &all)
	}
	return records
}

func appendNext(records []byte, from *iterator) []byte {
	t, deadline := from.next()
	digest := t.digest()
	records = append(append(records, tagToken), digest[:]...)
	return wire.AppendBytes(wire.AppendInt(records, deadline), t.reply())
}

func readToken(r *wire.Reader) (digest Digest, deadline int, reply []byte) {
	copy(digest[:], r.Take(DigestBytes))
	return digest, r.Int(), r.Bytes()
}

func loadTokens(r *wire.Reader, content keyspace.Content) {
	s := content.(*store)
	for keyspace.TakeTag(r, tagToken) {
		digest, deadline, reply := readToken(r)
		// No store holds a token that expires before an older one with the same digest.
		if r.Err != nil || s.add(digest, deadline, reply) != deadline {
			r.Fail()
		}
	}
}

func digestTokens(r *wire.Reader, digest *keyspace.Digest) {
	for start := r.Data; keyspace.TakeTag(r, tagToken); start = r.Data {
		readToken(r)
		digest.AddInOrder(keyspace.ReadSince(r, start))
	}
}

// Freeze copies no token, because the part of a record that a walk reads never changes.
func (s *store) Freeze(int) keyspace.Walk {
	if len(s.log.chunks) == 1 && s.log.chunkBytes <= maxSmallBytes {
		return nil
	}
	w := &walk{s.iterate(), &s.log.pins}
	w.rest.chunks = slices.Clone(w.rest.chunks)
	w.pins.pin(w.rest.chunks)
	return w
}

// maxSmallBytes bounds the chunk of a store that is encoded at once.
const maxSmallBytes = 4 << 10

func (s *store) IsFrozen() bool { return !s.log.pins.isEmpty() }

type walk struct {
	rest iterator
	pins *pins
}

// Step appends at least one token, which readHeader relies on.
func (w *walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	records = appendNext(records, &w.rest)
	for items := 1; items < maxItems && len(records) < sizeBytes && !w.rest.isDone(); items++ {
		records = appendNext(records, &w.rest)
	}
	w.rest.chunks = w.pins.unpin(w.rest.passedChunks())
	return records, w.rest.isDone()
}

func (w *walk) Abandon() { w.rest = iterator{chunks: w.pins.unpin(len(w.rest.chunks))} }
