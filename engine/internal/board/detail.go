package board

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"rankd/engine/internal/names"
)

// MaxFields is the most fields that a score can have.
const MaxFields = 4

// MaxFieldsBytes is the length of the longest Detail without a payload.
const MaxFieldsBytes = 1 + MaxFields*(1+maxLowBytes)

// MaxDetailBytes is the length of the longest Detail.
const MaxDetailBytes = names.MaxDetailBytes

// Detail is what an entry holds beyond its score and tie: the fields of an exact score, and a payload
// that the board only stores. It is empty for most entries. Otherwise its first byte is the length
// of the encoded fields, and the payload follows those. Snapshots store details as they are.
//
// Either all entries of a board have the same number of fields, or none has any. The Score of an
// entry with fields must be its first field, rounded.
type Detail []byte

// A field is encoded so that bytes compare as numbers do. A small number is one byte, which is offset
// by zeroHead. Any other number is a head that gives its sign and length, and then its low bytes.
const (
	zeroHead    = 128
	maxLowBytes = 8
	maxSmall    = zeroHead - 1 - maxLowBytes
)

// StartDetail starts a Detail in buffer, with up to MaxFields fields. The caller appends the payload.
func StartDetail(buffer []byte, fields []int64) Detail {
	detail := append(buffer[:0], 0)
	for _, field := range fields {
		detail = appendField(detail, field)
	}
	detail[0] = byte(len(detail) - 1)
	return detail
}

func appendField(encoded []byte, field int64) []byte {
	magnitude := max(field, ^field)
	if magnitude <= maxSmall {
		return append(encoded, byte(zeroHead+field))
	}
	n := (bits.Len64(uint64(magnitude)) + 7) / 8
	head := byte(zeroHead + maxSmall + n)
	if field < 0 {
		head = ^head
	}
	var whole [maxLowBytes]byte
	binary.BigEndian.PutUint64(whole[:], uint64(field))
	return append(append(encoded, head), whole[maxLowBytes-n:]...)
}

// cutField decodes as much of the first field as there is, so that it accepts any bytes.
func cutField(encoded []byte) (field int64, rest []byte) {
	head := int64(encoded[0]) - zeroHead
	n := int(max(head, ^head)) - maxSmall
	if n <= 0 {
		return head, encoded[1:]
	}
	n = min(n, len(encoded)-1)
	field = head >> 63
	for _, b := range encoded[1 : 1+n] {
		field = field<<8 | int64(b)
	}
	return field, encoded[1+n:]
}

// HasFields reports whether the entry has an exact score.
func (d Detail) HasFields() bool { return len(d) > 0 && d[0] > 0 }

func (d Detail) encodedFields() []byte {
	if len(d) == 0 {
		return nil
	}
	return d[1 : 1+int(d[0])]
}

// Fields decodes the fields, and returns their number.
func (d Detail) Fields() (fields [MaxFields]int64, n int) {
	for rest := d.encodedFields(); len(rest) > 0 && n < MaxFields; n++ {
		fields[n], rest = cutField(rest)
	}
	return fields, n
}

// Payload is what follows the fields.
func (d Detail) Payload() []byte {
	if len(d) == 0 {
		return nil
	}
	return d[1+int(d[0]):]
}

// IsValid reports whether bytes from outside are a Detail. The other methods need a valid one.
func (d Detail) IsValid() bool {
	if len(d) == 0 {
		return true
	}
	if len(d) > MaxDetailBytes || int(d[0]) >= len(d) {
		return false
	}
	var buffer [MaxFieldsBytes]byte
	fields, n := d.Fields()
	return bytes.HasPrefix(d, StartDetail(buffer[:], fields[:n]))
}

func (d Detail) firstField() float64 {
	first, _ := cutField(d[1:])
	return float64(first)
}

func compareFields(a, b Detail) int { return bytes.Compare(a.encodedFields(), b.encodedFields()) }

// sortKey is what the skiplist stores in place of the score. For an entry with fields it holds the
// first 61 bits of their encoding, which usually cover all fields. So a search seldom has to load a
// detail, even if the first field has few values. The lowest bit says that the fields may go on.
func (e *Entry) sortKey() float64 {
	if !e.Detail.HasFields() {
		return e.Score
	}
	var first [8]byte
	key := uint64(0)
	if copy(first[:], e.Detail.encodedFields()) == len(first) {
		key = 1
	}
	// With the two highest bits clear, the double is finite and sorts as its bits do.
	return math.Float64frombits(binary.BigEndian.Uint64(first[:])>>3<<1 | key)
}

// coversFields reports whether entries with this sort key must have equal fields.
func coversFields(sortKey float64) bool { return math.Float64bits(sortKey)&1 == 0 }

// WithoutPayload returns the part of a detail by which its entry is sorted.
func (d Detail) WithoutPayload() Detail {
	if !d.HasFields() {
		return nil
	}
	return d[:1+int(d[0])]
}
