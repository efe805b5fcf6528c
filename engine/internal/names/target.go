package names

import (
	"bytes"
	"cmp"
)

// Target is a tie and a name that a search compares with stored names. The table need not hold it.
// It keeps the name's code, so that most comparisons decode nothing.
type Target struct {
	name, prefix []byte
	tie          int64
	id           idFormat
	code         [MaxCodeBytes]byte
	codeBytes    int
	padded       uint64 // a decimal ID with zeros on its right
}

// Set keeps a reference to the name.
func (t *Target) Set(name []byte, tie int64) {
	t.name, t.tie, t.id = name, tie, idFormat{}
	if tie != 0 { // Equal ties are rare, so the name hardly matters.
		return
	}
	var code []byte
	t.prefix, t.id, code = splitID(name, t.code[:0])
	t.codeBytes = len(code)
	if t.id.notation == decimal {
		t.padded = decimalOf(code) * powersOfTen[maxDigits-t.id.textLen]
	}
}

// CompareWith is like Compare, with a target in place of the second name.
func (r *records) CompareWith(handle uint32, t *Target) int {
	p, record := r.locate(handle)
	if tie := p.tie(record); tie != t.tie {
		return cmp.Compare(tie, t.tie)
	}
	switch code := record[p.nameAt:]; {
	case p.IsPlain():
		return bytes.Compare(r.Name(handle), t.name)
	case p.id.notation != t.id.notation || p.prefix != string(t.prefix):
	case t.id.notation == decimal:
		if padded := decimalOf(code) * powersOfTen[maxDigits-p.id.textLen]; padded != t.padded {
			return cmp.Compare(padded, t.padded)
		}
		return cmp.Compare(p.id.textLen, t.id.textLen)
	case p.id == t.id:
		return bytes.Compare(code, t.code[:t.codeBytes])
	}
	return r.compareDecodedWith(handle, t.name)
}

func (r *records) compareDecodedWith(handle uint32, name []byte) int {
	var buffer [MaxNumberedBytes]byte
	stored, _, _ := r.DecodeName(handle, buffer[:])
	return bytes.Compare(stored, name)
}
