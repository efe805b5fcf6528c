package engine

import (
	"iter"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/wire"
)

// A large entry goes through the log in parts, so that no single write to a disk or a
// link holds up Raft for long. Only the last part changes the data. A part is the
// entry's format, partTag, the entry's hash and length, an offset, and the bytes there.
const (
	partsLevel = 2
	partBytes  = 1 << 20
)

// partHeader says where a part belongs.
type partHeader struct {
	hash               uint64
	totalBytes, offset int
}

func (h partHeader) encode(level int, data []byte) []byte {
	part := wire.AppendUint64(append(make([]byte, 0, len(data)+32), byte(level), partTag), h.hash)
	return append(wire.AppendInt(wire.AppendInt(part, h.totalBytes), h.offset), data...)
}

// Parts encodes the batch as Entry does, in pieces of about 1 MiB if its level allows
// that. The caller logs them in order, and passes all but the last to Replay. For the
// last it may call Apply instead. If another entry comes between the parts, they have no effect.
func (b *Batch) Parts() (leading iter.Seq[[]byte], last []byte) {
	entry := b.Entry()
	if len(entry) <= partBytes || b.Level < partsLevel {
		return nil, entry
	}
	b.lastPart = partHeader{hash: xxh3.Hash(entry), totalBytes: len(entry), offset: (len(entry) - 1) / partBytes * partBytes}
	start := assembly{level: b.Level, hash: b.lastPart.hash, totalBytes: len(entry), data: entry[:b.lastPart.offset]}
	return start.parts(), b.lastPart.encode(b.Level, entry[b.lastPart.offset:])
}

// assembly is the start of an entry whose last part has yet to come. It is replicated
// state, since a snapshot may fall between two parts. Bytes in data never change.
type assembly struct {
	level      int
	hash       uint64
	totalBytes int
	data       []byte
}

func (a assembly) countParts() int { return (len(a.data) + partBytes - 1) / partBytes }

func (a assembly) parts() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for offset := 0; offset < len(a.data); offset += partBytes {
			header := partHeader{a.hash, a.totalBytes, offset}
			if !yield(header.encode(a.level, a.data[offset:min(offset+partBytes, len(a.data))])) {
				return
			}
		}
	}
}

func (a *assembly) isFollowedBy(part partHeader) bool {
	return part == partHeader{a.hash, a.totalBytes, len(a.data)}
}

// add reads what follows a part's tag, and returns the entry if that completes it. A
// part whose predecessor was lost in a change of leader is dropped.
func (a *assembly) add(level int, r *wire.Reader) (entry []byte) {
	part := partHeader{r.Uint64(), r.Int(), r.Int()}
	switch {
	case r.Err != nil || len(r.Data) > part.totalBytes-part.offset:
		r.Fail()
		return nil
	case part.offset == 0:
		*a = assembly{level, part.hash, part.totalBytes, make([]byte, 0, part.totalBytes)}
	case !a.isFollowedBy(part):
		*a = assembly{}
		return nil
	}
	a.data = chunked.Append(a.data, r.Data)
	if len(a.data) == a.totalBytes {
		entry, *a = a.data, assembly{}
	}
	return entry
}
