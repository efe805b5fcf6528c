package names

import "encoding/binary"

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
	Coding
}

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

func codedFormat(coding Coding, tie int64) recordFormat {
	return recordFormat{stride: nameOffset(tie) + coding.CodeBytes(), nameAt: nameOffset(tie), Coding: coding}
}

func (f *recordFormat) tie(record []byte) int64 {
	if !f.hasTie() {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(record[wordBytes:]))
}

// setTie does nothing if the format has no room for a tie.
func (f *recordFormat) setTie(record []byte, tie int64) {
	if f.hasTie() {
		binary.LittleEndian.PutUint64(record[wordBytes:], uint64(tie))
	}
}
