package streams

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/wire"
)

// An approximate trim removes whole chunks, so these limits decide what a logged command does. They
// are part of the log's format, and are the defaults of Redis.
const (
	// MaxChunkLen is the most entries that a chunk takes.
	MaxChunkLen   = 100
	maxChunkBytes = 4 << 10
)

// chunk holds neighbouring entries. Its bytes never change, except that the last chunk of a stream
// appends to them. So a copy of the struct is a copy of the chunk.
//
// An entry is its milliseconds above those of base, its sequence number, its field names and its
// values. The last two start with their length in bytes. An entry whose names are those of the chunk
// has none of its own. No entry depends on the one before it, so removing the first copies nothing.
type chunk struct {
	base, top ID // the first and the last ID that were added
	len       int
	// added and addedBytes count the entries that have been removed too, so that a chunk fills up for good.
	added, addedBytes int
	names             []byte // the number of fields in the first entry, and their names
	data              []byte
}

// Entry is a view of an entry's bytes, which stay valid whatever happens to the stream.
type Entry struct {
	ID            ID
	names, values []byte
}

// Len is the number of fields.
func (e Entry) Len() int {
	r := wire.Reader{Data: e.names}
	return r.Int()
}

// Fields yields each field with its value.
func (e Entry) Fields() iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		names, values := wire.Reader{Data: e.names}, wire.Reader{Data: e.values}
		for range names.Int() {
			if !yield(names.Bytes(), values.Bytes()) {
				return
			}
		}
	}
}

func readUvarint(r *wire.Reader) uint64 {
	n, size := binary.Uvarint(r.Data)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Data = r.Data[size:]
	return n
}

func (c *chunk) readEntry(r *wire.Reader) Entry {
	e := Entry{ID{c.base.Milliseconds + readUvarint(r), readUvarint(r)}, r.Bytes(), r.Bytes()}
	if len(e.names) == 0 {
		e.names = c.names
	}
	return e
}

func (c *chunk) entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		r := wire.Reader{Data: c.data}
		for len(r.Data) > 0 && yield(c.readEntry(&r)) {
		}
	}
}

func (c *chunk) sizeBytes() int {
	// This covers the chunk's share of a tree whose nodes are half full, and the spare room in its arrays.
	const overheadBytes = 224
	if c.len == 0 {
		return 0
	}
	return overheadBytes + len(c.names) + len(c.data) + len(c.data)/8
}

// newChunk makes an empty chunk for an entry. In pairs, each field is followed by its value.
func newChunk(id ID, pairs [][]byte, expectedBytes int) chunk {
	names := appendNames(make([]byte, 0, namesBytes(pairs)), pairs)
	return chunk{base: id, names: names, addedBytes: len(names), data: make([]byte, 0, expectedBytes)}
}

func (c *chunk) hasRoom(pairs [][]byte) bool {
	sizeBytes := c.addedBytes
	for _, item := range pairs {
		sizeBytes += len(item)
	}
	return c.len > 0 && c.added < MaxChunkLen && sizeBytes < maxChunkBytes
}

func (c *chunk) add(id ID, pairs [][]byte) {
	data := binary.AppendUvarint(binary.AppendUvarint(c.data, id.Milliseconds-c.base.Milliseconds), id.Sequence)
	if c.hasNames(pairs) {
		data = wire.AppendInt(data, 0)
	} else {
		data = appendNames(wire.AppendInt(data, namesBytes(pairs)), pairs)
	}
	valuesBytes := alternateBytes(pairs[1:])
	data = appendAlternate(chunked.Grow(wire.AppendInt(data, valuesBytes), valuesBytes), pairs[1:])
	c.len, c.added, c.addedBytes = c.len+1, c.added+1, c.addedBytes+len(data)-len(c.data)
	c.top, c.data = id, data
}

func (c *chunk) hasNames(pairs [][]byte) bool {
	r := wire.Reader{Data: c.names}
	same := r.Int() == len(pairs)/2
	for i := 0; same && i < len(pairs); i += 2 {
		same = bytes.Equal(r.Bytes(), pairs[i])
	}
	return same
}

func appendNames(data []byte, pairs [][]byte) []byte {
	return appendAlternate(wire.AppendInt(data, len(pairs)/2), pairs)
}

func namesBytes(pairs [][]byte) int { return intBytes(len(pairs)/2) + alternateBytes(pairs) }

// appendAlternate appends every other item, from the first on.
func appendAlternate(data []byte, items [][]byte) []byte {
	for i := 0; i < len(items); i += 2 {
		data = wire.AppendValue(data, items[i])
	}
	return data
}

func alternateBytes(items [][]byte) (sizeBytes int) {
	for i := 0; i < len(items); i += 2 {
		sizeBytes += intBytes(len(items[i])) + len(items[i])
	}
	return sizeBytes
}

// intBytes is the length of what wire.AppendInt appends.
func intBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// fitted returns the chunk without much spare room.
func (c chunk) fitted() chunk {
	if len(c.data) < maxChunkBytes && cap(c.data) > len(c.data)+len(c.data)/4 {
		c.data = bytes.Clone(c.data)
	}
	return c
}

// without returns a chunk that lacks some entries. The IDs must be in the chunk, and in rising order.
func (c chunk) without(ids []ID) chunk {
	c.len -= len(ids)
	var kept []byte
	r := wire.Reader{Data: c.data}
	for len(ids) > 0 {
		start := r.Data
		if c.readEntry(&r).ID == ids[0] {
			ids = ids[1:]
		} else {
			kept = append(kept, start[:len(start)-len(r.Data)]...)
		}
	}
	c.data = r.Data
	if kept != nil {
		c.data = slices.Concat(kept, r.Data)
	}
	return c
}
