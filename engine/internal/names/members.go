package names

import (
	"bytes"
	"cmp"
	"hash/maphash"
)

// NewMemberTable makes a table that stores names as numbers where it can. The caller must read its
// names with DecodeName, never with Name.
func NewMemberTable(segmentBits uint8) *Table {
	t := NewTable(segmentBits)
	t.recentPatterns = new(recentPatterns)
	return t
}

// Hash returns the hash that other methods take together with a name.
func (t *Table) Hash(name []byte) uint64 { return maphash.Bytes(t.seed, name) }

// HashOf is the hash of a stored name.
func (t *Table) HashOf(handle uint32) uint64 {
	p, record := t.locate(handle)
	if p.IsPlain() {
		return t.Hash(t.Name(handle))
	}
	var buffer [MaxNumberedBytes]byte
	return t.Hash(p.Name(record[p.nameAt:], buffer[:]))
}

// Store adds the record for a name without indexing it, so Find will not find the name.
func (t *Table) Store(name []byte, extras Extras) (handle uint32) {
	if t.recentPatterns == nil {
		return t.add(name, &extras)
	}
	var buffer [MaxCodeBytes]byte
	prefix, id, code := splitID(name, buffer[:0])
	if id.notation == noID {
		return t.add(name, &extras)
	}
	class := codedClass(&t.records, id, len(code), prefix, extras.nameOffset())
	if class == nil {
		if !t.admitsPattern(prefix, id) {
			return t.add(name, &extras)
		}
		class = t.class(codedFormat(Coding{id, uint8(len(code)), string(prefix)}, extras.nameOffset()))
	}
	return t.addCode(class, code, &extras)
}

// codedClass takes a coding in parts, so that no caller has to copy its prefix. It returns nil if
// there is no such class.
func codedClass[T string | []byte](r *records, id idFormat, codeBytes int, prefix T, nameAt int) *class {
	for i := range r.classes {
		if c := &r.classes[i]; c.id == id && c.CodeBytes() == codeBytes && c.nameAt == nameAt && c.prefix == string(prefix) {
			return c
		}
	}
	return nil
}

func (r *records) isNamed(handle uint32, name []byte) bool {
	p, record := r.locate(handle)
	if p.IsPlain() {
		return bytes.Equal(r.Name(handle), name)
	}
	return len(name) == p.nameLen() && string(name[:len(p.prefix)]) == p.prefix && p.id.equals(name[len(p.prefix):], record[p.nameAt:])
}

// DecodeName returns the name and the tie of a handle. If the name is stored as a number, it is
// decoded into buffer, and rest is the unused part of buffer. Any other name points into the table,
// and is valid until the table changes.
func (r *records) DecodeName(handle uint32, buffer []byte) (name []byte, tie int64, rest []byte) {
	p, record := r.locate(handle)
	if p.IsPlain() {
		return r.Name(handle), p.tie(record), buffer
	}
	name = p.Name(record[p.nameAt:], buffer)
	return name[:len(name):len(name)], p.tie(record), name[len(name):]
}

// Tie returns the tie that is stored with a name.
func (r *records) Tie(handle uint32) int64 {
	p, record := r.locate(handle)
	return p.tie(record)
}

// SetExtras changes a name's extras in place, and reports whether it could. It cannot if the record's
// format has no room for them. As an exception, the detail may be the name's own present detail.
func (r *records) SetExtras(handle uint32, extras Extras) (done bool) {
	p, record := r.locate(handle)
	if extras.Tie != 0 && !p.hasTie() || len(extras.Detail) > 0 && !p.hasDetail() {
		return false
	}
	p.setTie(record, extras.Tie)
	if p.hasDetail() {
		r.replaceDetail(handle, extras.Detail)
	}
	return true
}

// Compare orders two names by their ties, and then by their bytes.
func (r *records) Compare(a, b uint32) int {
	pageA, recordA := r.locate(a)
	pageB, recordB := r.locate(b)
	if order := cmp.Compare(pageA.tie(recordA), pageB.tie(recordB)); order != 0 {
		return order
	}
	idA, idB := pageA.id, pageB.id
	codeA, codeB := recordA[pageA.nameAt:], recordB[pageB.nameAt:]
	switch {
	case idA.notation == noID || pageA != pageB && pageA.prefix != pageB.prefix:
		return r.compareDecoded(a, b)
	case idA.notation == decimal && idA == idB:
		return cmp.Compare(decimalOf(codeA), decimalOf(codeB))
	case idA.notation == decimal && idB.notation == decimal:
		// When numbers are padded with zeros on the right, they sort in the same order as their digits.
		paddedA := decimalOf(codeA) * powersOfTen[maxDigits-idA.textLen]
		paddedB := decimalOf(codeB) * powersOfTen[maxDigits-idB.textLen]
		return cmp.Or(cmp.Compare(paddedA, paddedB), cmp.Compare(idA.textLen, idB.textLen))
	case idA == idB:
		return bytes.Compare(codeA, codeB)
	}
	return r.compareDecoded(a, b)
}

func (r *records) compareDecoded(a, b uint32) int {
	var bufferA, bufferB [MaxNumberedBytes]byte
	nameA, _, _ := r.DecodeName(a, bufferA[:])
	nameB, _, _ := r.DecodeName(b, bufferB[:])
	return bytes.Compare(nameA, nameB)
}
