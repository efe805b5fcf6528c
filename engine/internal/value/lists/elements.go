package lists

import (
	"iter"
	"sync/atomic"

	"rankd/engine/internal/board"
)

// Elements is the sequence that a list holds. Its exported methods only read, and an element that
// they return is valid until the list changes.
type Elements struct {
	chunks deque[chunk] // none of them is empty
	len    int
	// chunkBytes is the most that a chunk holds, unless it has only one element.
	chunkBytes int
	arrayBytes int // the sum of the chunks' arrays

	// Views open under a shared lock and are read without any, so these two fields are atomic.

	// generation rises whenever a view opens, which makes every array read-only.
	generation atomic.Int64
	// droppedBytes sums the arrays that the list has let go of while a view may have been reading them.
	droppedBytes atomic.Int64
}

// chunkBytesFor gives 8 KiB by default, which takes about a microsecond to copy. A chunk's struct then adds under 1%.
func chunkBytesFor(layout *board.Layout) int { return layout.PackedLen * board.MaxPackedMemberBytes }

// Len is the number of elements.
func (e *Elements) Len() int { return e.len }

// At returns the element of an index.
func (e *Elements) At(index int) []byte {
	i, within := e.locate(index)
	c := &e.chunks.items()[i]
	element, _ := cutFirst(c.data.items()[c.offset(within):])
	return element
}

// Range yields the elements [from, to). If reverse is set, it starts with the last of them.
func (e *Elements) Range(from, to int, reverse bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		switch {
		case from >= to:
		case reverse:
			e.walkBackward(from, to, yield)
		default:
			e.walkForward(from, to, yield)
		}
	}
}

func (e *Elements) walkForward(from, to int, yield func([]byte) bool) {
	chunks := e.chunks.items()
	i, within := e.locate(from)
	rest := chunks[i].data.items()[chunks[i].offset(within):]
	for range to - from {
		if len(rest) == 0 {
			i++
			rest = chunks[i].data.items()
		}
		var element []byte
		element, rest = cutFirst(rest)
		if !yield(element) {
			return
		}
	}
}

func (e *Elements) walkBackward(from, to int, yield func([]byte) bool) {
	chunks := e.chunks.items()
	i, within := e.locate(to)
	rest := chunks[i].data.items()[:chunks[i].offset(within)]
	for range to - from {
		if len(rest) == 0 {
			i--
			rest = chunks[i].data.items()
		}
		var element []byte
		element, rest = cutLast(rest)
		if !yield(element) {
			return
		}
	}
}

// RangeBytes is the size of the elements [from, to) as they are stored, which is at least two bytes more than the length of each.
func (e *Elements) RangeBytes(from, to int) (sizeBytes int) {
	e.eachPart(from, to, func(c *chunk, from, to int) { sizeBytes += c.offset(to) - c.offset(from) })
	return sizeBytes
}

// eachPart visits the chunks that hold the elements [from, to), each with its own part of that range.
func (e *Elements) eachPart(from, to int, visit func(c *chunk, from, to int)) {
	if from >= to {
		return
	}
	i, within := e.locate(from)
	for left := to - from; left > 0; i++ {
		c := &e.chunks.items()[i]
		n := min(left, c.count-within)
		visit(c, within, within+n)
		left, within = left-n, 0
	}
}

// locate finds the chunk of an index, from the nearer end. It places the index Len at the end of the
// last chunk. There must be a chunk.
func (e *Elements) locate(index int) (i, within int) {
	chunks := e.chunks.items()
	if index < e.len/2 {
		for ; index >= chunks[i].count; i++ {
			index -= chunks[i].count
		}
		return i, index
	}
	after := e.len - index
	for i = len(chunks) - 1; after > chunks[i].count; i-- {
		after -= chunks[i].count
	}
	return i, chunks[i].count - after
}

func (e *Elements) sizeBytes() int {
	const structBytes = 96
	return structBytes + len(e.chunks.array)*chunkStructBytes + e.arrayBytes
}
