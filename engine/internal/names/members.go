package names

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
)

// NewMemberTable makes a table that stores names as numbers where it can. The caller must read its
// names with DecodeName, never with Name.
func NewMemberTable(segmentBits uint8) *Table {
	t := NewTable(segmentBits)
	t.recentPatterns = new([16]uint64)
	return t
}

// Hash returns the hash that other methods take together with a name. The hash does not depend on
// the format in which the name is stored.
func (t *Table) Hash(name []byte) uint64 {
	if t.recentPatterns != nil {
		if prefix, digits, number := splitNumber(name); digits > 0 {
			return hashNumbered(t.seed, hashPattern(t.seed, prefix, digits), number)
		}
	}
	return maphash.Bytes(t.seed, name)
}

// HashOf is the hash of a stored name.
func (t *Table) HashOf(handle uint32) uint64 {
	if p, record := t.locate(handle); p.digits > 0 {
		return hashNumbered(t.seed, p.patternHash, p.number(record))
	}
	return t.Hash(t.Name(handle))
}

// Store adds the record for a name without indexing it. Store followed by Index is equivalent to
// AddTied. Hash may be called concurrently with Store.
//
// A pattern gets its own format only if it occurs twice within a short time. Otherwise one-off
// names such as "ada1815" would use up the limited number of patterns.
func (t *Table) Store(name []byte, tie int64) (handle uint32) {
	if t.recentPatterns == nil {
		return t.add(name, tie)
	}
	prefix, digits, number := splitNumber(name)
	if digits == 0 {
		return t.add(name, tie)
	}
	f := recordFormat{nameAt: nameOffset(tie), digits: digits, patternHash: hashPattern(t.seed, prefix, digits)}
	f.stride = f.nameAt + 4
	if number > math.MaxUint32 {
		f.stride += 4
	}
	class, patterns := t.patternClass(&f, prefix)
	recent := &t.recentPatterns[f.patternHash%uint64(len(t.recentPatterns))]
	if class == nil {
		if *recent != f.patternHash || patterns >= maxPatterns {
			*recent = f.patternHash
			return t.add(name, tie)
		}
		f.prefix = string(prefix)
		class = t.class(f)
	}
	handle, record := t.addRecord(class, len(name), tie)
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], number)
	copy(record[f.nameAt:], encoded[:])
	return handle
}

func (r *records) patternClass(f *recordFormat, prefix []byte) (found *class, patterns int) {
	for i := range r.classes {
		c := &r.classes[i]
		if c.patternHash == f.patternHash && c.stride == f.stride && c.nameAt == f.nameAt && c.digits == f.digits && c.prefix == string(prefix) {
			return c, 0
		} else if c.digits > 0 {
			patterns++
		}
	}
	return nil, patterns
}

func (r *records) isNamed(handle uint32, name []byte) bool {
	p, record := r.locate(handle)
	if p.digits == 0 {
		return bytes.Equal(r.Name(handle), name)
	}
	prefix, digits, number := splitNumber(name)
	return number == p.number(record) && digits == p.digits && string(prefix) == p.prefix
}

// DecodeName returns the name and the tie of a handle. If the name is stored as a number, it is
// decoded into buffer, and rest is the unused part of buffer. Any other name points into the table,
// and is valid until the table changes.
func (r *records) DecodeName(handle uint32, buffer []byte) (name []byte, tie int64, rest []byte) {
	p, record := r.locate(handle)
	if p.digits == 0 {
		return r.Name(handle), p.tie(record), buffer
	}
	name = p.appendName(buffer[:0], p.number(record))
	return name[:len(name):len(name)], p.tie(record), name[len(name):]
}

// Tie returns the tie that is stored with a name.
func (r *records) Tie(handle uint32) int64 {
	p, record := r.locate(handle)
	return p.tie(record)
}

// SetTie changes a tie in place, and reports whether it could. It cannot if the record's format has
// no room for the tie.
func (r *records) SetTie(handle uint32, tie int64) (done bool) {
	p, record := r.locate(handle)
	if p.hasTie() {
		binary.LittleEndian.PutUint64(record[wordBytes:], uint64(tie))
	}
	return p.hasTie() || tie == 0
}

// Compare orders two names by their ties, and then by their bytes.
func (r *records) Compare(a, b uint32) int {
	pageA, recordA := r.locate(a)
	pageB, recordB := r.locate(b)
	if order := cmp.Compare(pageA.tie(recordA), pageB.tie(recordB)); order != 0 {
		return order
	}
	switch {
	case pageA.digits == 0 || pageB.digits == 0 || pageA.prefix != pageB.prefix:
		var bufferA, bufferB [MaxNumberedBytes]byte
		nameA, _, _ := r.DecodeName(a, bufferA[:])
		nameB, _, _ := r.DecodeName(b, bufferB[:])
		return bytes.Compare(nameA, nameB)
	case pageA.digits == pageB.digits:
		return cmp.Compare(pageA.number(recordA), pageB.number(recordB))
	}
	// When numbers are padded with zeros on the right, they sort in the same order as their digits.
	paddedA := pageA.number(recordA) * powersOfTen[maxDigits-pageA.digits]
	paddedB := pageB.number(recordB) * powersOfTen[maxDigits-pageB.digits]
	return cmp.Or(cmp.Compare(paddedA, paddedB), pageA.digits-pageB.digits)
}
