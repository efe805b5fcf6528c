package names

import "slices"

// Coding says how a table stores the names of one pattern. Its zero value stands for names that are
// stored as their bytes, in which case a name is its own code.
//
// Snapshots hold codings and codes, so that saving and loading need not turn each name into text and
// back. The meaning of a code therefore never changes: a new way to store IDs needs a new notation.
type Coding struct {
	id        idFormat
	codeBytes uint8
	prefix    string
}

// IsPlain reports whether names are stored as their bytes.
func (c *Coding) IsPlain() bool { return c.id.notation == noID }

// CodeBytes is the length of every code, unless the coding is plain.
func (c *Coding) CodeBytes() int { return int(c.codeBytes) }

// nameLen is the length of every name, unless the coding is plain.
func (c *Coding) nameLen() int { return len(c.prefix) + int(c.id.textLen) }

// Name returns the name of a code. It decodes the name at the start of buffer, which it grows if need be.
func (c *Coding) Name(code, buffer []byte) []byte {
	if c.IsPlain() {
		return code
	}
	name := slices.Grow(buffer[:0], c.nameLen())[:c.nameLen()]
	if c.prefix != "" {
		copy(name, c.prefix)
	}
	c.id.put(name[len(c.prefix):], code)
	return name
}

// Bytes returns the coding in the form that ParseCoding reads.
func (c *Coding) Bytes() []byte {
	return append([]byte{byte(c.id.notation), byte(c.id.letters), c.id.textLen, c.codeBytes}, c.prefix...)
}

// ParseCoding is the inverse of Coding.Bytes. It reports false for a coding that no table uses.
func ParseCoding(data []byte) (c Coding, ok bool) {
	const fixedBytes = idFormatBytes + 1
	if len(data) < fixedBytes || len(data) > fixedBytes+maxPrefixBytes {
		return Coding{}, false
	}
	c = Coding{id: Pattern(data).format(), codeBytes: data[idFormatBytes], prefix: string(data[fixedBytes:])}
	textLen, hasCase := int(c.id.textLen), c.id.letters == lowerCase || c.id.letters == upperCase
	switch c.id.notation {
	case decimal:
		return c, textLen > 0 && textLen <= maxDigits && (c.codeBytes == 4 || c.codeBytes == 8)
	case hex:
		groups := (textLen + groupDigits - 1) / groupDigits
		return c, hasCase && textLen >= groupDigits && textLen <= maxHexDigits && c.CodeBytes() == groups*groupBytes
	case uuid:
		return c, hasCase && textLen == uuidLen && c.codeBytes == 4*groupBytes
	default:
		return c, c == Coding{}
	}
}

// Coded returns the name of a handle as it is stored, and its tie. The results are valid until the table changes.
func (r *records) Coded(handle uint32) (coding *Coding, code []byte, tie int64) {
	p, record := r.locate(handle)
	if p.IsPlain() {
		return &p.Coding, r.Name(handle), p.tie(record)
	}
	return &p.Coding, record[p.nameAt:], p.tie(record)
}

// storeCoded is like Store, for a coding that is not plain.
func (t *Table) storeCoded(coding *Coding, code []byte, extras Extras) (handle uint32) {
	class := codedClass(&t.records, coding.id, len(code), coding.prefix, extras.nameOffset())
	if class == nil {
		if t.countPatterns() >= openPatterns {
			var buffer [MaxNumberedBytes]byte
			return t.Store(coding.Name(code, buffer[:]), extras)
		}
		class = t.class(codedFormat(*coding, extras.nameOffset()))
	}
	return t.addCode(class, code, &extras)
}
