package names

import (
	"encoding/binary"
	"hash/maphash"
)

// The members of most boards follow a pattern, such as "user:000123" or a plain number. A pattern
// is a prefix and a number of digits. A member table stores each pattern once, and stores only the
// number in each record.
const (
	maxDigits      = 19 // Any number of this many digits fits in 64 bits.
	maxPrefixBytes = 64
	maxPatterns    = 64
	// MaxNumberedBytes is the length of the longest name that is stored as a number.
	MaxNumberedBytes = maxPrefixBytes + maxDigits
)

// A record starts with a 4-byte word that belongs to the table's owner. A tie follows if the
// record's format has one. The record ends with either a length byte and the name, or a number of 4
// or 8 bytes.
const (
	wordBytes = 4
	tieBytes  = 8
	// longName in the length byte says that the name is in page.longNames.
	longName = 255
)

// recordFormat describes the layout of a record. Records of the same format share pages.
type recordFormat struct {
	stride, nameAt int
	digits         int // 0 unless the name is stored as a number
	prefix         string
	patternHash    uint64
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

func (f *recordFormat) number(record []byte) uint64 {
	if f.stride-f.nameAt == 4 {
		return uint64(binary.LittleEndian.Uint32(record[f.nameAt:]))
	}
	return binary.LittleEndian.Uint64(record[f.nameAt:])
}

func (f *recordFormat) tie(record []byte) int64 {
	if !f.hasTie() {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(record[wordBytes:]))
}

func (f *recordFormat) appendName(text []byte, number uint64) []byte {
	text = append(append(text, f.prefix...), "0000000000000000000"[:f.digits]...)
	for at := len(text) - 1; number > 0; at, number = at-1, number/10 {
		text[at] += byte(number % 10)
	}
	return text
}

// splitNumber splits a name into a prefix and the number at its end. digits is 0 if the name cannot
// be stored as a number.
func splitNumber(name []byte) (prefix []byte, digits int, number uint64) {
	if len(name) > MaxNumberedBytes {
		return name, 0, 0
	}
	end, start := len(name), max(len(name)-maxDigits, 0)
	for ; end-8 >= start; end -= 8 {
		value, ok := eightDigits(binary.LittleEndian.Uint64(name[end-8:]))
		if !ok {
			break
		}
		number += value * powersOfTen[len(name)-end]
	}
	for ; end > start && name[end-1]-'0' <= 9; end-- {
		number += uint64(name[end-1]-'0') * powersOfTen[len(name)-end]
	}
	if end > maxPrefixBytes {
		return name, 0, 0
	}
	return name[:end], len(name) - end, number
}

// eightDigits parses eight decimal digits from one word, whose lowest byte is the first digit. It
// reports whether all eight bytes are digits.
func eightDigits(text uint64) (value uint64, ok bool) {
	const ones = 0x0101010101010101
	digits := text ^ '0'*ones
	ok = (digits|(digits+6*ones))&(0xf0*ones) == 0
	pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return (fours*10000 + fours>>32) & 0xffffffff, ok
}

var powersOfTen = func() (powers [maxDigits + 1]uint64) {
	powers[0] = 1
	for i := range maxDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

func hashPattern(seed maphash.Seed, prefix []byte, digits int) uint64 {
	return maphash.Bytes(seed, prefix) + uint64(digits)
}

func hashNumbered(seed maphash.Seed, patternHash, number uint64) uint64 {
	return maphash.Comparable(seed, [2]uint64{patternHash, number})
}
