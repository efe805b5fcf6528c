package lists

import (
	"encoding/binary"
	"math/bits"

	"rankd/engine/internal/chunked"
)

// chunk holds consecutive elements. Each is stored as its length in a varint, its bytes, and the same
// varint backwards, so that a chunk can be read from either end.
type chunk struct {
	data  deque[byte]
	count int
	// generation is the list's generation in which the array was made. An array of any other
	// generation may have other readers, and must be copied before it is written to.
	generation int64
}

// sharedGeneration is a generation that no list has.
const sharedGeneration = -1

// chunkStructBytes is the size of a chunk without its array.
const chunkStructBytes = 56

func varintBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

func encodedBytes(element []byte) int { return len(element) + 2*varintBytes(len(element)) }

// encode fills room, whose length must be encodedBytes of the element.
func encode(room, element []byte) {
	n := binary.PutUvarint(room, uint64(len(element)))
	chunked.Copy(room[n:], element)
	for i := range n {
		room[len(room)-1-i] = room[i]
	}
}

func cutFirst(data []byte) (element, rest []byte) {
	length, n := int(data[0]), 1
	if length >= 0x80 {
		long, size := binary.Uvarint(data)
		length, n = int(long), size
	}
	return data[n : n+length], data[2*n+length:]
}

func cutLast(data []byte) (element, rest []byte) {
	length, n := 0, 0
	for more := true; more; n++ {
		b := data[len(data)-1-n]
		length |= int(b&0x7f) << (7 * n)
		more = b >= 0x80
	}
	start := len(data) - n - length
	return data[start : start+length], data[:start-n]
}

// offset returns where the element of an index starts. The index may be the count.
func (c *chunk) offset(index int) int {
	rest := c.data.items()
	if index <= c.count/2 {
		for range index {
			_, rest = cutFirst(rest)
		}
		return c.data.len() - len(rest)
	}
	for range c.count - index {
		_, rest = cutLast(rest)
	}
	return len(rest)
}

// slice returns the elements [from, to) as a chunk that shares the array.
func (c *chunk) slice(from, to int) chunk {
	data := deque[byte]{array: c.data.array, start: c.data.start + c.offset(from), end: c.data.start + c.offset(to)}
	return chunk{data: data, count: to - from, generation: sharedGeneration}
}

// holds reports whether the chunk has an element that equals the given one.
func (c *chunk) holds(wanted []byte) bool {
	for rest := c.data.items(); len(rest) > 0; {
		var element []byte
		element, rest = cutFirst(rest)
		if string(element) == string(wanted) {
			return true
		}
	}
	return false
}
