package dict

import (
	"bytes"
	"math"
	"slices"
)

// packed is a small dict in one allocation. Its first byte is the number of fields. The fields and
// values follow, each preceded by a length byte. A nil slice is an empty dict.
type packed []byte

const (
	packedHeaderBytes = 1
	maxPackedBytes    = math.MaxUint8
)

func (p packed) len() int {
	if len(p) == 0 {
		return 0
	}
	return int(p[0])
}

func (p packed) pairAt(offset int) (field, value []byte, next int) {
	middle := offset + 1 + int(p[offset])
	next = middle + 1 + int(p[middle])
	return p[offset+1 : middle], p[middle+1 : next], next
}

// find returns the range of bytes that a field and its value occupy. If the field is absent, it
// returns the empty range at the end.
func (p packed) find(field []byte) (from, to int, value []byte) {
	for from = packedHeaderBytes; from < len(p); from = to {
		var other []byte
		other, value, to = p.pairAt(from)
		if bytes.Equal(other, field) {
			return from, to, value
		}
	}
	return from, from, nil
}

func (p packed) walk(yield func(field, value []byte) bool) {
	for offset := packedHeaderBytes; offset < len(p); {
		field, value, next := p.pairAt(offset)
		offset = next
		if !yield(field, value) {
			return
		}
	}
}

func (p *packed) replace(from, to int, field, value []byte) {
	oldLen, pairBytes := max(len(*p), packedHeaderBytes), 2+len(field)+len(value)
	newLen := oldLen - (to - from) + pairBytes
	// The capacity does not double, because there may be millions of dicts.
	if newLen > cap(*p) {
		*p = append(slices.Grow(packed(nil), newLen), *p...)
	}
	data := (*p)[:max(oldLen, newLen)]
	copy(data[from+pairBytes:], data[to:oldLen])
	data[from], data[from+1+len(field)] = byte(len(field)), byte(len(value))
	copy(data[from+1:], field)
	copy(data[from+2+len(field):], value)
	if from == to {
		data[0]++
	}
	*p = data[:newLen]
}

func (p *packed) remove(from, to int) {
	data := slices.Delete(*p, from, to)
	data[0]--
	if len(data) < cap(data)/4 {
		data = slices.Clone(data)
	}
	*p = data
}
