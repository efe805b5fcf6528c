package names

import "encoding/binary"

// A record starts with a 4-byte word that belongs to the table's owner. A tie and the place of a detail
// follow, if the record's format has them. The record ends with either a length byte and the name, or the code of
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

// Extras are what a table can store beside a name. A record has room only for those that it uses.
type Extras struct {
	// Tie sorts before the name. A tie other than 0 takes 8 bytes.
	Tie int64
	// Detail is up to MaxDetailBytes that mean nothing to the table. It must not point into the table.
	Detail []byte
}

func (f *recordFormat) hasTie() bool { return f.nameAt >= wordBytes+tieBytes }

func (f *recordFormat) hasDetail() bool {
	return f.nameAt == wordBytes+detailPlaceBytes || f.nameAt == wordBytes+tieBytes+detailPlaceBytes
}

func (e *Extras) nameOffset() int {
	offset := wordBytes
	if e.Tie != 0 {
		offset += tieBytes
	}
	if len(e.Detail) > 0 {
		offset += detailPlaceBytes
	}
	return offset
}

// plainFormat returns the format for a name that is stored as bytes. It rounds the record size up
// just enough to keep the number of formats small.
func plainFormat(nameLen, nameAt int) recordFormat {
	size := wordBytes + 1 + nameLen
	switch {
	case nameLen >= longName:
		size = wordBytes + 1
	case size <= 48:
		size = (size + 1) &^ 1
	default:
		size = (size + 7) &^ 7
	}
	return recordFormat{stride: size + nameAt - wordBytes, nameAt: nameAt}
}

func codedFormat(coding Coding, nameAt int) recordFormat {
	return recordFormat{stride: nameAt + coding.CodeBytes(), nameAt: nameAt, Coding: coding}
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
