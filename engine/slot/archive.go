package slot

import (
	"bytes"
	"slices"
	"strconv"
	"sync"
)

// ArchivePrefix returns what stands before ":season:N" in the names of a board's archives, once sharding is on.
// Such a name has the board's slot. The result may be the argument.
//
// The prefix of a key with a hash tag is the key, and that of most others is the key in braces. Braces cannot
// make a tag of a key that is empty or holds a "}", so such a key follows a number in braces that has its slot.
func ArchivePrefix(board []byte) []byte {
	switch {
	case Tag(board) != nil:
		return board
	case len(board) > 0 && bytes.IndexByte(board, '}') < 0:
		return slices.Concat([]byte("{"), board, []byte("}"))
	}
	prefix := []byte("{" + ShortTag(Of(board)))
	if len(board) == 0 { // Without a mark this would be the prefix of the key that is that number.
		return append(prefix, "}-"...)
	}
	return append(append(prefix, '}'), board...)
}

// Boards returns the keys that have this ArchivePrefix: the prefix itself, and before it any key without a hash tag.
// A prefix without a hash tag belongs to no key.
func Boards(prefix []byte) [][]byte {
	tag := Tag(prefix)
	if tag == nil {
		return nil
	}
	if prefix[0] == '{' {
		for _, board := range [...][]byte{tag, prefix[len(tag)+len("{}"):], {}} {
			if Tag(board) == nil && bytes.Equal(ArchivePrefix(board), prefix) {
				return [][]byte{board, prefix}
			}
		}
	}
	return [][]byte{prefix}
}

// ShortTag returns a hash tag, without its braces, that puts a key in a slot.
func ShortTag(n int) string { return strconv.Itoa(int(leastNumbers()[n])) }

// leastNumbers holds for each slot the least positive number whose digits hash to it.
var leastNumbers = sync.OnceValue(func() *[Count]int32 {
	var numbers [Count]int32
	var digits []byte
	for n, missing := int32(1), Count; missing > 0; n++ {
		digits = strconv.AppendInt(digits[:0], int64(n), 10)
		if least := &numbers[Of(digits)]; *least == 0 {
			*least = n
			missing--
		}
	}
	return &numbers
})

// PlainArchiveName returns the name that an archive would have without sharding, such as "k:season:3" for
// "{k}:season:3". It returns nil for any other key, and for an archive whose board has a hash tag of its own.
// A pattern that matches the plain name counts as matching the archive.
func PlainArchiveName(name []byte) []byte {
	const infix = ":season:"
	if len(name) == 0 || name[0] != '{' {
		return nil
	}
	// A board may itself be named like an archive, and an archive whose name was taken has its season twice.
	for prefix := name; ; {
		digitless := bytes.TrimRight(prefix, "0123456789")
		shorter, hasInfix := bytes.CutSuffix(digitless, []byte(infix))
		if !hasInfix || len(digitless) == len(prefix) {
			return nil
		}
		prefix = shorter
		if boards := Boards(prefix); len(boards) > 1 {
			return slices.Concat(boards[0], name[len(prefix):])
		}
	}
}
