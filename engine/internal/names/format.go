package names

import (
	"encoding/binary"
	"slices"
)

// A record starts with a 4-byte word that belongs to the table's owner. A tie follows if the
// record's format has one. The record ends with either a length byte and the name, or the code of
// the name's ID.
const (
	wordBytes = 4
	tieBytes  = 8
	// longName in the length byte says that the name is in page.longNames.
	longName = 255
)

// recordFormat describes the layout of a record. Records of the same format share pages.
type recordFormat struct {
	stride, nameAt int
	id             idFormat // zero unless the name is stored as a number
	prefix         string
}

func (f *recordFormat) isPlain() bool { return f.id.notation == noID }

// patternLen is the length of every name that is stored as a number in this format.
func (f *recordFormat) patternLen() int { return len(f.prefix) + int(f.id.textLen) }

func (f *recordFormat) hasTie() bool { return f.nameAt > wordBytes }

func nameOffset(tie int64) int {
	if tie != 0 {
		return wordBytes + tieBytes
	}
	return wordBytes
}

// plainFormat returns the format for a name that is stored as bytes. It rounds the record size up
// just enough to keep the number of formats small.
func plainFormat(nameLen int, tie int64) recordFormat {
	size := wordBytes + 1 + nameLen
	switch {
	case nameLen >= longName:
		size = wordBytes + 1
	case size <= 48:
		size = (size + 1) &^ 1
	default:
		size = (size + 7) &^ 7
	}
	return recordFormat{stride: size + nameOffset(tie) - wordBytes, nameAt: nameOffset(tie)}
}

func (f *recordFormat) tie(record []byte) int64 {
	if !f.hasTie() {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(record[wordBytes:]))
}

// decode writes the name of a record that is not plain at the start of buffer, which it grows if need be.
func (f *recordFormat) decode(record, buffer []byte) (name []byte) {
	name = slices.Grow(buffer[:0], f.patternLen())[:f.patternLen()]
	if f.prefix != "" {
		copy(name, f.prefix)
	}
	f.id.put(name[len(f.prefix):], record[f.nameAt:])
	return name
}
