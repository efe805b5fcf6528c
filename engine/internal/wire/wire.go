// Package wire encodes and decodes the fields that log entries and snapshots are made of.
package wire

import (
	"encoding/binary"
	"errors"
	"math"

	"rankd/engine/internal/chunked"
)

// ErrMalformed means that stored bytes do not have the shape that was written.
var ErrMalformed = errors.New("a record is malformed")

// AppendInt appends a number that is not negative.
func AppendInt(data []byte, n int) []byte { return binary.AppendUvarint(data, uint64(n)) }

// AppendSignedInt appends a number of either sign.
func AppendSignedInt(data []byte, n int64) []byte { return binary.AppendVarint(data, n) }

// AppendBytes appends a length and the bytes.
func AppendBytes[T []byte | string](data []byte, field T) []byte {
	return append(AppendInt(data, len(field)), field...)
}

// AppendValue is like AppendBytes, for a field that may be very large. It copies the field in
// pieces.
func AppendValue(data, field []byte) []byte {
	return chunked.Append(AppendInt(data, len(field)), field)
}

// AppendFlag appends 1 or 0.
func AppendFlag(data []byte, set bool) []byte {
	if set {
		return append(data, 1)
	}
	return append(data, 0)
}

// AppendUint64 appends a number as eight little-endian bytes.
func AppendUint64(data []byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(data, word)
}

// AppendScore appends the eight bytes of a double.
func AppendScore(data []byte, score float64) []byte {
	return AppendUint64(data, math.Float64bits(score))
}

// Reader consumes fields from the front of Data. After a failure it is empty and returns zero
// values, so a caller needs to check Err only once, at the end.
type Reader struct {
	Data []byte
	Err  error
}

// Fail marks the data as malformed.
func (r *Reader) Fail() { r.Data, r.Err = nil, ErrMalformed }

// Int reads what AppendInt wrote.
func (r *Reader) Int() int {
	if data := r.Data; len(data) > 0 && data[0] < 0x80 {
		r.Data = data[1:]
		return int(data[0])
	}
	return r.longInt()
}

func (r *Reader) longInt() int {
	n, size := binary.Uvarint(r.Data)
	if size <= 0 || n > math.MaxInt64 {
		r.Fail()
		return 0
	}
	r.Data = r.Data[size:]
	return int(n)
}

// SignedInt reads what AppendSignedInt wrote.
func (r *Reader) SignedInt() int64 {
	n, size := binary.Varint(r.Data)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Data = r.Data[size:]
	return n
}

// IntBelow reads a number and fails unless it is below limit.
func (r *Reader) IntBelow(limit int) int {
	if n := r.Int(); n < limit {
		return n
	}
	r.Fail()
	return 0
}

// Flag reads what AppendFlag wrote.
func (r *Reader) Flag() bool { return r.IntBelow(2) == 1 }

// Bytes reads what AppendBytes wrote, without copying.
func (r *Reader) Bytes() []byte { return r.Take(r.Int()) }

// Uint64 reads what AppendUint64 wrote.
func (r *Reader) Uint64() uint64 {
	if field := r.Take(8); field != nil {
		return binary.LittleEndian.Uint64(field)
	}
	return 0
}

// Score reads what AppendScore wrote.
func (r *Reader) Score() float64 { return math.Float64frombits(r.Uint64()) }

// Take reads n bytes, without copying.
func (r *Reader) Take(n int) []byte {
	if n > len(r.Data) {
		r.Fail()
		return nil
	}
	field := r.Data[:n:n]
	r.Data = r.Data[n:]
	return field
}
