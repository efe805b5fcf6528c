// Package part names the parts of a spread board, which is one board that several groups share.
//
// A hash of the member picks its part. Each part is a board under a hidden key in a slot of its own. The hash,
// the names and the encoding of a Layout are all stored, so they must not change.
package part

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"rankd/engine/slot"
)

// The limits on the number of a board's parts.
const (
	Min = 2
	Max = 1024
)

// Of returns the index of a member's part, among n parts.
func Of(member []byte, n int) int {
	index, _ := bits.Mul64(xxh3.Hash(member), uint64(n))
	return int(index)
}

// A part's name is a hash tag, the marker, the layout's ID, the part's index, the end mark and the board's name.
//
// No archive gets such a name from a board that lacks one. Its name has a tag in front only if the board's has
// none, and the marker holds a tag. And the text that follows the board's name cannot supply the end mark.
const (
	marker      = "}{\x00}"
	endMark     = 0xff
	idBytes     = 8
	indexBytes  = 2
	maxTagBytes = len("{999999")
)

// Name is what the name of a part's key says.
type Name struct {
	Board []byte
	ID    uint64
	Index int
}

// Parse returns false for a key that is not named like a part. The result points into the key.
func Parse(key []byte) (name Name, isPart bool) {
	const fixedBytes = len(marker) + idBytes + indexBytes + 1
	if len(key) <= fixedBytes || key[0] != '{' {
		return Name{}, false
	}
	end := bytes.IndexByte(key[:maxTagBytes+1], '}')
	if end < 0 || len(key) < end+fixedBytes || string(key[end:end+len(marker)]) != marker || key[end+fixedBytes-1] != endMark {
		return Name{}, false
	}
	rest := key[end+len(marker):]
	return Name{Board: key[end+fixedBytes:], ID: binary.BigEndian.Uint64(rest), Index: int(binary.BigEndian.Uint16(rest[idBytes:]))}, true
}

// IsKey reports whether a key is named like a part.
func IsKey(key []byte) bool {
	if len(key) == 0 || key[0] != '{' { // This much is inlined, and settles most keys.
		return false
	}
	_, isPart := Parse(key)
	return isPart
}

// Visible returns the name by which clients know a key: that of its board for a part, and else the key itself.
func Visible(key []byte) []byte {
	if name, isPart := Parse(key); isPart {
		return name.Board
	}
	return key
}

// Key returns the name of the key of one of a board's parts.
func (l *Layout) Key(board []byte, index int) []byte {
	key := append([]byte("{"+slot.ShortTag(int(l.Slots[index]))), marker...)
	key = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(key, l.ID), uint16(index))
	return append(append(key, endMark), board...)
}
