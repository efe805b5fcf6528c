package tokens

import (
	"encoding/binary"
	"slices"
	"sort"

	"rankd/skiplist/slab"
)

// A record holds a link for the index, the digest, the signed difference from the previous
// record's deadline, the reply's length and the reply. Both numbers are varints.
const (
	digestOffset         = linkBytes
	deltaOffset          = digestOffset + DigestBytes
	maxRecordHeaderBytes = deltaOffset + 2*binary.MaxVarintLen64
)

// chunk holds the records of consecutive tokens. A record never moves.
type chunk struct {
	data   []byte            // the records
	mapped slab.Buffer[byte] // holds the data of a full-sized chunk
	id     int
	// The chunk holds the ordinals [first, end), of which live have not been deleted.
	first, end, live int
	// checkpoints has one element for every checkpointInterval records, from the first on.
	checkpoints []checkpoint
	// isDropped says that only a walk still needs the chunk. The mutex of pins guards it.
	isDropped bool
}

// checkpointInterval bounds the records that must be decoded to learn a deadline or an ordinal.
const checkpointInterval = 128

// checkpoint is a record at which decoding can start.
type checkpoint struct{ offset, deadline int }

func newChunk(id, first, sizeBytes int) *chunk {
	c := &chunk{id: id, first: first, end: first}
	if sizeBytes < maxChunkBytes {
		// Unlike make, Grow puts the allocator's rounding into the capacity, where it is used and counted.
		c.data = slices.Grow(c.data, sizeBytes)
		return c
	}
	c.mapped.Resize(sizeBytes, sizeBytes)
	c.data = c.mapped.Items[:0]
	return c
}

func (c *chunk) sizeBytes() int {
	const structBytes, checkpointBytes = 128, 16
	return structBytes + cap(c.data) + checkpointBytes*cap(c.checkpoints)
}

func (c *chunk) release() {
	c.mapped.Release()
	c.data, c.checkpoints = nil, nil
}

func (c *chunk) hasRoom(recordBytes int) bool {
	return len(c.data)+recordBytes <= min(cap(c.data), maxChunkBytes)
}

// append adds a record, for which the chunk must have room.
func (c *chunk) append(digest Digest, deadline, delta int, reply []byte) token {
	offset := len(c.data)
	if (c.end-c.first)%checkpointInterval == 0 {
		c.checkpoints = append(c.checkpoints, checkpoint{offset, deadline})
	}
	data := append(c.data[:offset+digestOffset], digest[:]...)
	data = binary.AppendUvarint(binary.AppendVarint(data, int64(delta)), uint64(len(reply)))
	c.data = append(data, reply...)
	c.end++
	c.live++
	return token{c, c.end - 1, offset, deadline}
}

// truncate removes the last record, which starts at offset.
func (c *chunk) truncate(offset int) {
	c.data = c.data[:offset]
	c.end--
	if (c.end-c.first)%checkpointInterval == 0 {
		c.checkpoints = c.checkpoints[:len(c.checkpoints)-1]
	}
}

func (c *chunk) firstToken() token { return token{c, c.first, 0, c.checkpoints[0].deadline} }

func (c *chunk) deltaAt(offset int) int {
	delta, _ := binary.Varint(c.data[offset+deltaOffset:])
	return int(delta)
}

// replyBounds locates the reply of the record at offset. The next record starts where the reply ends.
func (c *chunk) replyBounds(offset int) (start, end int) {
	start = offset + deltaOffset
	_, deltaBytes := binary.Uvarint(c.data[start:])
	length, lengthBytes := binary.Uvarint(c.data[start+deltaBytes:])
	start += deltaBytes + lengthBytes
	return start, start + int(length)
}

// search returns the last token that is not beyond a target. isBeyond must be false for the
// chunk's first token, and stay true once it is true.
func (c *chunk) search(isBeyond func(token) bool) token {
	atCheckpoint := func(i int) token {
		return token{c, c.first + i*checkpointInterval, c.checkpoints[i].offset, c.checkpoints[i].deadline}
	}
	t := atCheckpoint(sort.Search(len(c.checkpoints), func(i int) bool { return isBeyond(atCheckpoint(i)) }) - 1)
	for !t.isLastInChunk() {
		next := t.nextInChunk()
		if isBeyond(next) {
			break
		}
		t = next
	}
	return t
}

// token refers to a record.
type token struct {
	chunk *chunk
	// ordinal counts the tokens that arrived before this one. It differs between nodes, but its order does not.
	ordinal int
	offset  int
	// recordedDeadline is the deadline that the token was added with. Its run may have lowered that since.
	recordedDeadline int
}

func (t token) address() address { return address(t.chunk.id<<offsetBits | t.offset) }

func (t token) digest() Digest { return Digest(t.chunk.data[t.offset+digestOffset:]) }

func (t token) reply() []byte {
	start, end := t.chunk.replyBounds(t.offset)
	return t.chunk.data[start:end:end]
}

func (t token) isLastInChunk() bool { return t.ordinal+1 == t.chunk.end }

func (t token) nextInChunk() token {
	_, offset := t.chunk.replyBounds(t.offset)
	return token{t.chunk, t.ordinal + 1, offset, t.recordedDeadline + t.chunk.deltaAt(offset)}
}

// chunkList is in the order of ordinals. It has gaps where chunks have been freed.
type chunkList []*chunk

// position returns the index of the last chunk that starts at or before an ordinal, or -1.
func (l chunkList) position(ordinal int) int {
	return sort.Search(len(l), func(i int) bool { return l[i].first > ordinal }) - 1
}

// after returns the token that arrived after t, which the list must hold.
func (l chunkList) after(t token) token {
	if !t.isLastInChunk() {
		return t.nextInChunk()
	}
	return l[l.position(t.ordinal+1)].firstToken()
}
