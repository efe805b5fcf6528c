package names

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
)

// NewMemberTable makes a table that stores names as numbers where it can. Read
// them with Spell, never with Name.
func NewMemberTable(segmentBits uint8) *Table {
	t := NewTable(segmentBits)
	t.sightings = new([16]uint64)
	return t
}

// Hash is the value that the other methods take beside a name. It does not
// depend on the form that the name is stored in.
func (t *Table) Hash(name []byte) uint64 {
	if t.sightings != nil {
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

// Store is the first half of AddTied, and Index the second. Hash may run meanwhile.
// A pattern gets a form only when it comes again soon, so that names such as
// "ada1815" do not use the forms up.
func (t *Table) Store(name []byte, tie int64) (handle uint32) {
	if t.sightings == nil {
		return t.add(name, tie)
	}
	prefix, digits, number := splitNumber(name)
	if digits == 0 {
		return t.add(name, tie)
	}
	f := form{nameAt: nameOffset(tie), digits: digits, patternHash: hashPattern(t.seed, prefix, digits)}
	if f.stride = f.nameAt + 4; number > math.MaxUint32 {
		f.stride += 4
	}
	class, patterns := t.patternClass(&f, prefix)
	if sighting := &t.sightings[f.patternHash%uint64(len(t.sightings))]; class == nil {
		if *sighting != f.patternHash || patterns >= maxPatterns {
			*sighting = f.patternHash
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

func (r *records) patternClass(f *form, prefix []byte) (found *class, patterns int) {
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

// Spell returns a name and its tie. A name that is stored as a number is appended
// to space, and rest is what is left of that; any other is valid until the table changes.
func (r *records) Spell(handle uint32, space []byte) (name []byte, tie int64, rest []byte) {
	p, record := r.locate(handle)
	if p.digits == 0 {
		return r.Name(handle), p.tie(record), space
	}
	name = p.appendName(space[:0], p.number(record))
	return name[:len(name):len(name)], p.tie(record), name[len(name):]
}

// Tie is the number that a name was added with.
func (r *records) Tie(handle uint32) int64 {
	p, record := r.locate(handle)
	return p.tie(record)
}

// Retie changes a tie in place, unless that needs another form.
func (r *records) Retie(handle uint32, tie int64) (done bool) {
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
		var spaceA, spaceB [MaxNumberedBytes]byte
		nameA, _, _ := r.Spell(a, spaceA[:])
		nameB, _, _ := r.Spell(b, spaceB[:])
		return bytes.Compare(nameA, nameB)
	case pageA.digits == pageB.digits:
		return cmp.Compare(pageA.number(recordA), pageB.number(recordB))
	}
	// Padded with zeros on the right, numbers sort as their digits do.
	paddedA := pageA.number(recordA) * powersOfTen[maxDigits-pageA.digits]
	paddedB := pageB.number(recordB) * powersOfTen[maxDigits-pageB.digits]
	return cmp.Or(cmp.Compare(paddedA, paddedB), pageA.digits-pageB.digits)
}
