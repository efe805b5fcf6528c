package texts

import (
	"github.com/zeebo/xxh3"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// A patch holds pieces to append, as a snapshot does, and these records.
const (
	tagReserve   = keyspace.FirstItemTag + iota // the length that the string is going to reach
	tagOverwrite                                // offset, bytes
)

const (
	pageBytes      = 256
	notedPageBytes = 24
	// maxReservedBytes is the length of the longest string that a client can make.
	maxReservedBytes = 512 << 20
)

// copier sends the string from its start, and the pages that are overwritten meanwhile once more.
type copier struct {
	sentBytes int // the length of the copy
	changed   map[int]struct{}
}

func (t *text) IsLarge() bool { return len(t.bytes) > maxSmallBytes }

func (t *text) NewCopier(isSent bool) keyspace.Copier {
	c := &copier{changed: map[int]struct{}{}}
	if isSent {
		c.sentBytes = len(t.bytes)
	}
	return c
}

func (c *copier) Note(change *keyspace.Change, _ keyspace.Content) bool {
	if change.Op != keyspace.DataWritten {
		return false
	}
	end := min(change.From+len(change.Data), c.sentBytes)
	for page := change.From / pageBytes; change.From < end && page*pageBytes < end; page++ {
		c.changed[page] = struct{}{}
	}
	return true
}

func (c *copier) Append(batch *keyspace.Batch, content keyspace.Content) (done bool) {
	data := content.(*text).bytes
	for page := range c.changed {
		if batch.IsFull() {
			return false
		}
		from := page * pageBytes
		batch.Records = wire.AppendBytes(wire.AppendInt(append(batch.Records, tagOverwrite), from), data[from:min(from+pageBytes, c.sentBytes)])
		delete(c.changed, page)
	}
	if piece := data[c.sentBytes:min(len(data), c.sentBytes+batch.RoomBytes())]; len(piece) > 0 {
		if c.sentBytes == 0 { // Growing piece by piece would copy the string many times.
			batch.Records = wire.AppendInt(append(batch.Records, tagReserve), min(len(data), maxReservedBytes))
			batch.ReservedBytes += len(data)
		}
		batch.Records = appendPiece(batch.Records, piece)
		c.sentBytes += len(piece)
	}
	return c.sentBytes == len(data)
}

func (c *copier) HeldBytes() int {
	const structBytes = 64
	return structBytes + len(c.changed)*notedPageBytes
}

func (c *copier) LeftBytes(content keyspace.Content) int {
	return len(content.(*text).bytes) - c.sentBytes + len(c.changed)*pageBytes
}

func (t *text) Patch(r *wire.Reader) {
	for loadPieces(r, t); ; loadPieces(r, t) {
		switch {
		case keyspace.TakeTag(r, tagReserve):
			t.bytes = chunked.Grow(t.bytes, max(0, r.IntBelow(maxReservedBytes+1)-len(t.bytes)))
		case keyspace.TakeTag(r, tagOverwrite):
			t.writeAt(r.IntBelow(len(t.bytes)), r.Bytes())
		default:
			return
		}
	}
}

func (t *text) Fingerprint() uint64 {
	const samples = 32
	hash := uint64(len(t.bytes))
	for i := 1; i <= samples; i++ {
		end := len(t.bytes) * i / samples
		hash = xxh3.HashSeed(t.bytes[max(0, end-pageBytes):end], hash)
	}
	return hash
}
