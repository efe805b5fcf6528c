package feed

import (
	"bytes"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagChunk starts a record that holds a sealed chunk. The header holds the open one.
const tagChunk = keyspace.FirstItemTag

// Type describes the feed to the keyspace.
func Type() keyspace.Type {
	return keyspace.Type{
		Kind:          Kind,
		Name:          "feed",
		ReadHeader:    readHeader,
		NewItemLoader: func() keyspace.ItemLoader { return loadChunks },
		DigestItems:   digestChunks,
	}
}

func (l *log) AppendHeader(records []byte) []byte {
	records = appendChunk(wire.AppendBytes(records, l.Pattern), &l.open.chunk)
	for _, n := range []int{l.MaxBytes, l.id, l.erasures.passLen, l.erasures.scrubbed, len(l.erasures.list)} {
		records = wire.AppendInt(records, n)
	}
	for _, e := range l.erasures.list {
		records = wire.AppendInt(wire.AppendInt(records, e.serial), e.db)
		records = wire.AppendInt(wire.AppendBytes(wire.AppendBytes(records, e.member), e.pattern), e.upTo)
	}
	return records
}

func readHeader(r *wire.Reader, _ *board.Layout) keyspace.Content {
	l := &log{Settings: Settings{Pattern: bytes.Clone(r.Bytes())}}
	open := readChunk(r)
	// Encoding the events again gives the encoder the state that it had.
	var d decoder
	l.open.reset(open.after)
	for d.reset(&open); d.next(); {
		l.open.append(&d.event)
	}
	l.last, l.MaxBytes, l.id = d.event.Version, r.Int(), r.Int()
	l.erasures.passLen, l.erasures.scrubbed = r.Int(), r.Int()
	for range r.IntBelow(len(r.Data) + 1) {
		l.erasures.add(erasure{r.Int(), r.Int(), bytes.Clone(r.Bytes()), bytes.Clone(r.Bytes()), r.Int()})
	}
	if d.rest.Err != nil || l.erasures.passLen > len(l.erasures.list) {
		r.Fail()
	}
	return l
}

func appendChunk(records []byte, c *chunk) []byte {
	return wire.AppendValue(wire.AppendInt(wire.AppendInt(records, c.after), c.count), c.data)
}

func readChunk(r *wire.Reader) chunk { return chunk{r.Int(), r.Int(), r.Bytes()} }

func (l *log) AppendItems(records []byte) []byte {
	for i := range l.sealed {
		records = appendChunk(append(records, tagChunk), &l.sealed[i])
	}
	return records
}

func loadChunks(r *wire.Reader, content keyspace.Content) {
	for keyspace.TakeTag(r, tagChunk) {
		c := readChunk(r)
		c.data = bytes.Clone(c.data)
		content.(*log).addSealed(c)
	}
}

func digestChunks(r *wire.Reader, digest *keyspace.Digest) {
	for start := r.Data; keyspace.TakeTag(r, tagChunk); start = r.Data {
		readChunk(r)
		digest.AddInOrder(keyspace.ReadSince(r, start))
	}
}

func (l *log) IsFrozen() bool { return l.isFrozen }

func (l *log) Freeze(int) keyspace.Walk {
	if len(l.sealed) == 0 {
		return nil
	}
	l.isFrozen = true
	return &walk{l, slices.Clone(l.sealed)}
}

type walk struct {
	log  *log
	rest []chunk
}

func (w *walk) Step(records []byte, _, sizeBytes int) (extended []byte, done bool) {
	for isFirst := true; len(w.rest) > 0 && (isFirst || len(records) < sizeBytes); isFirst = false {
		records = appendChunk(append(records, tagChunk), &w.rest[0])
		w.rest[0], w.rest = chunk{}, w.rest[1:]
	}
	w.log.isFrozen = len(w.rest) > 0
	return records, len(w.rest) == 0
}

func (w *walk) Abandon() { w.log.isFrozen = false }
