package rdb

// This file decodes the forms in which Redis packs a small collection into one string.

import (
	"math/bits"
	"slices"
)

// cursor reads a string from its start. After a read past the end, it returns zeros.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) fail() { *c = cursor{failed: true} }

func (c *cursor) take(n int) (data []byte) {
	if n < 0 || n > len(c.rest) {
		c.fail()
		return nil
	}
	data, c.rest = c.rest[:n:n], c.rest[n:]
	return data
}

func (c *cursor) byte() byte { return byte(c.littleEndian(1)) }

func (c *cursor) littleEndian(sizeBytes int) (n uint64) {
	for _, b := range slices.Backward(c.take(sizeBytes)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (c *cursor) integer(sizeBytes int) []byte {
	return decimal(signed(c.littleEndian(sizeBytes), 8*sizeBytes))
}

// An unpacker returns the items of a packed string, and reports whether that string is well formed.
type unpacker func(packed []byte) (items [][]byte, ok bool)

// items reads a count, and then the items up to the end mark.
func (c *cursor) items(read func() []byte) (items [][]byte, ok bool) {
	const endMark, unknownCount = 0xFF, 0xFFFF
	count := int(c.littleEndian(2))
	for len(c.rest) > 0 && c.rest[0] != endMark {
		items = append(items, read())
	}
	return items, len(c.rest) == 1 && (count == len(items) || count == unknownCount)
}

func unpackListpack(packed []byte) (items [][]byte, ok bool) {
	c := cursor{rest: packed}
	if c.littleEndian(4) != uint64(len(packed)) {
		return nil, false
	}
	return c.items(func() []byte {
		before := len(c.rest)
		item := c.listpackItem()
		c.skipBackLength(before - len(c.rest))
		return item
	})
}

// skipBackLength passes over the length that follows an item, which has 7 bits in each byte.
func (c *cursor) skipBackLength(itemBytes int) {
	if len(c.rest) > 0 && c.rest[0] == 0 { // Some versions put a zero before a length whose bits are all set.
		c.take(1)
	}
	c.take((bits.Len(uint(itemBytes)) + 6) / 7)
}

func (c *cursor) listpackItem() []byte {
	switch first := c.byte(); {
	case first < 0x80:
		return decimal(int64(first))
	case first < 0xC0:
		return c.take(int(first & 0x3F))
	case first < 0xE0:
		return decimal(signed(uint64(first)<<8|uint64(c.byte()), 13))
	case first < 0xF0:
		return c.take(int(first&0x0F)<<8 | int(c.byte()))
	case first == 0xF0:
		return c.take(int(c.littleEndian(4)))
	case first <= 0xF3:
		return c.integer(int(first-0xF0) + 1)
	case first == 0xF4:
		return c.integer(8)
	}
	c.fail()
	return nil
}

func unpackZiplist(packed []byte) (items [][]byte, ok bool) {
	const longLengthMark = 0xFE
	c := cursor{rest: packed}
	if c.littleEndian(4) != uint64(len(packed)) {
		return nil, false
	}
	c.take(4) // This is the offset of the last item.
	return c.items(func() []byte {
		if c.byte() == longLengthMark { // Each item starts with the length of the previous one.
			c.take(4)
		}
		return c.ziplistItem()
	})
}

func (c *cursor) ziplistItem() []byte {
	switch first := c.byte(); {
	case first < 0x40:
		return c.take(int(first))
	case first < 0x80:
		return c.take(int(first&0x3F)<<8 | int(c.byte()))
	case first == 0x80:
		return c.take(int(bits.ReverseBytes32(uint32(c.littleEndian(4)))))
	case first == 0xC0:
		return c.integer(2)
	case first == 0xD0:
		return c.integer(4)
	case first == 0xE0:
		return c.integer(8)
	case first == 0xF0:
		return c.integer(3)
	case first == 0xFE:
		return c.integer(1)
	case first > 0xF0 && first < 0xFE:
		return decimal(int64(first - 0xF1))
	}
	c.fail()
	return nil
}

func unpackIntset(packed []byte) (items [][]byte, ok bool) {
	c := cursor{rest: packed}
	width, count := c.littleEndian(4), c.littleEndian(4)
	if c.failed || width != 2 && width != 4 && width != 8 || width*count != uint64(len(c.rest)) {
		return nil, false
	}
	for range count {
		items = append(items, c.integer(int(width)))
	}
	return items, true
}

// packed reads a packed string whose items come in groups of the given size.
func (in *input) packed(unpack unpacker, groupSize int) [][]byte {
	items, ok := unpack(in.string())
	if !ok || len(items)%groupSize != 0 {
		in.damaged("a packed collection is malformed")
	}
	if in.err != nil {
		return nil
	}
	return items
}
