package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strconv"
)

// A nameKind derives the names of players from their ids. All names of one kind have the same length.
type nameKind struct {
	name, example string
	appendName    func(text []byte, id int) []byte
	// sortKey orders ids as their names sort.
	sortKey func(id int) uint64
	// candidateIDs returns some numbers, of which one is the id if the name is of this kind.
	candidateIDs func(name []byte) []int
}

var (
	// numberedNames are padded as redis-benchmark pads them, so that every member that it draws exists.
	numberedNames = &nameKind{"numbered", memberPrefix + "<12 digits>", paddedName, func(id int) uint64 { return uint64(id) }, paddedIDs}
	uuidNames     = &nameKind{"uuid", "<random UUID>", uuidName, uuidHighBits, uuidIDs}
	nameKinds     = []*nameKind{numberedNames, uuidNames}
)

func (k *nameKind) of(id int) string { return string(k.appendName(nil, id)) }

func paddedName(text []byte, id int) []byte { return paddedInt(append(text, memberPrefix...), id) }

func paddedIDs(name []byte) []int {
	id, _ := strconv.Atoi(string(bytes.TrimPrefix(name, []byte(memberPrefix))))
	return []int{id}
}

func paddedInt(text []byte, n int) []byte {
	text = append(text, "000000000000"...)
	for at := len(text) - 1; n > 0; at, n = at-1, n/10 {
		text[at] += byte(n % 10)
	}
	return text
}

func integerName(text []byte, id int) []byte { return strconv.AppendInt(text, int64(id), 10) }

// uuidName appends a version 4 UUID whose random bits are a hash of the id.
func uuidName(text []byte, id int) []byte {
	const variantMask, variant = 0b11 << 62, 0b10 << 62
	var bits [16]byte
	binary.BigEndian.PutUint64(bits[:], uuidHighBits(id))
	binary.BigEndian.PutUint64(bits[8:], splitMix(uint64(2*id+2))&^variantMask|variant)
	for _, part := range [...][]byte{bits[:4], bits[4:6], bits[6:8], bits[8:10]} {
		text = append(hex.AppendEncode(text, part), '-')
	}
	return hex.AppendEncode(text, bits[10:])
}

// uuidIDs undoes the hash in the second half of a UUID, for each value of the two bits that the variant has replaced.
func uuidIDs(name []byte) (ids []int) {
	digits := bytes.ReplaceAll(name, []byte("-"), nil)
	low, _ := strconv.ParseUint(string(digits[len(digits)/2:]), 16, 64)
	for lost := range uint64(4) {
		ids = append(ids, int(invertSplitMix(low<<2>>2|lost<<62)/2)-1)
	}
	return ids
}

func uuidHighBits(id int) uint64 {
	const versionMask, version = 0xf000, 0x4000
	return splitMix(uint64(2*id+1))&^versionMask | version
}

// splitMix returns the nth number of the SplitMix64 generator.
func splitMix(n uint64) uint64 {
	n *= 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// invertSplitMix undoes the steps of splitMix. Its factors are the inverses of that function's, modulo 2^64.
func invertSplitMix(n uint64) uint64 {
	n = (n ^ n>>31 ^ n>>62) * 0x319642b2d24d8ec3
	n = (n ^ n>>27 ^ n>>54) * 0x96de1b173f119089
	return (n ^ n>>30 ^ n>>60) * 0xf1de83e19937733d
}

// textName returns a function that makes distinct names of some length from 16 bytes on. None of their letters is a hex
// digit, so rankd finds no ID in them and stores them whole.
func textName(lengthBytes int) func(text []byte, id int) []byte {
	const letters, lettersPerNumber = "ghijklmnopqrstuv", 16
	return func(text []byte, id int) []byte {
		bits := uint64(id + 1)
		for from := 0; from < lengthBytes; from += lettersPerNumber {
			bits = splitMix(bits)
			for i := range min(lettersPerNumber, lengthBytes-from) {
				text = append(text, letters[bits>>(4*i)&15])
			}
		}
		return text
	}
}
