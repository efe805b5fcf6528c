package tokens

import "slices"

// address is a chunk's ID followed by an offset in the chunk. Its 40 bits reach 1 TiB of records.
type address int

const (
	noAddress address = 0 // No chunk has the ID 0.

	offsetBits    = 21
	maxChunkBytes = 1 << offsetBits // one huge page
	maxChunkID    = 1<<(8*linkBytes-offsetBits) - 1
)

func (a address) chunkID() int { return int(a >> offsetBits) }

func (a address) offset() int { return int(a % maxChunkBytes) }

// chunkSizes lets the chunks grow with the log, so that a small log wastes little at its ends.
type chunkSizes struct {
	minBytes int
	// A log of largeLogBytes gets chunks of maxChunkBytes, which lie outside the Go heap.
	largeLogBytes int
}

func defaultChunkSizes() chunkSizes { return chunkSizes{minBytes: 1 << 10, largeLogBytes: 8 << 20} }

func (s chunkSizes) next(logBytes int) int {
	if logBytes >= s.largeLogBytes {
		return maxChunkBytes
	}
	return max(logBytes/32, s.minBytes)
}

// tokenLog holds the records in their order of arrival. It frees a chunk with the chunk's last
// token, wherever in the log that chunk is.
type tokenLog struct {
	sizes      chunkSizes
	chunks     chunkList
	byID       []*chunk // The chunk with ID i is at i-1.
	freeIDs    []int
	chunkBytes int

	end          int // the ordinal of the next token
	lastDeadline int // the deadline that the last token was added with

	pins pins
}

func (l *tokenLog) sizeBytes() int {
	const wordBytes = 8
	return l.chunkBytes + wordBytes*(cap(l.chunks)+cap(l.byID)+cap(l.freeIDs))
}

func (l *tokenLog) chunkAt(at address) *chunk { return l.byID[at.chunkID()-1] }

// record returns the bytes from the start of a record to the end of its chunk.
func (l *tokenLog) record(at address) []byte { return l.chunkAt(at).data[at.offset():] }

func (l *tokenLog) tokenAt(at address) token {
	return l.chunkAt(at).search(func(t token) bool { return t.offset > at.offset() })
}

func (l *tokenLog) append(digest Digest, deadline int, reply []byte) token {
	c := l.chunkWithRoom(maxRecordHeaderBytes + len(reply))
	l.chunkBytes -= c.sizeBytes()
	t := c.append(digest, deadline, deadline-l.lastDeadline, reply)
	l.chunkBytes += c.sizeBytes()
	l.end, l.lastDeadline = c.end, deadline
	return t
}

func (l *tokenLog) chunkWithRoom(recordBytes int) *chunk {
	if len(l.chunks) > 0 {
		if last := l.chunks[len(l.chunks)-1]; last.end == l.end && last.hasRoom(recordBytes) {
			return last
		}
	}
	c := newChunk(l.takeID(), l.end, max(l.sizes.next(l.chunkBytes), recordBytes))
	l.byID[c.id-1] = c
	l.chunks = append(l.chunks, c)
	l.chunkBytes += c.sizeBytes()
	return c
}

func (l *tokenLog) takeID() (id int) {
	if n := len(l.freeIDs); n > 0 {
		id, l.freeIDs = l.freeIDs[n-1], l.freeIDs[:n-1]
		return id
	}
	if len(l.byID) == maxChunkID {
		panic("tokens: the tokens take more than 1 TiB")
	}
	l.byID = append(l.byID, nil)
	return len(l.byID)
}

// truncate reverses the last append.
func (l *tokenLog) truncate(last address, previousDeadline int) {
	c := l.chunkAt(last)
	c.truncate(last.offset())
	l.end, l.lastDeadline = c.end, previousDeadline
	l.delete(c)
}

// delete notes that a chunk has lost a token. It returns the chunk's size if that was the last
// token and a walk keeps the chunk alive.
func (l *tokenLog) delete(c *chunk) (retainedBytes int) {
	c.live--
	if c.live > 0 {
		return 0
	}
	i := l.chunks.position(c.first)
	l.chunks = slices.Delete(l.chunks, i, i+1)
	l.byID[c.id-1] = nil
	l.freeIDs = append(l.freeIDs, c.id)
	l.chunkBytes -= c.sizeBytes()
	return l.pins.drop(c)
}

func (l *tokenLog) release() {
	for _, c := range l.chunks {
		l.pins.drop(c)
	}
	l.chunks, l.byID = nil, nil
}
