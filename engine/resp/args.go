package resp

import (
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/number"
)

// Is reports whether arg is a keyword, given in lower case, in any case.
func Is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if Lower(c) != keyword[i] {
			return false
		}
	}
	return true
}

// Lower folds ASCII only. Unicode folding would take the Kelvin sign for a K.
func Lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// ParseInt reads an integer as Redis does: only in its shortest spelling.
func ParseInt(arg []byte) (n int, ok bool) { return number.ParseInt(arg) }

// Append is the built-in append for data that may be as large as a command or a reply.
// It copies in pieces, since one long copy can stop the whole process.
func Append(buffer, data []byte) []byte { return chunked.Append(buffer, data) }

// CloneArgs copies a command in two allocations.
func CloneArgs(args [][]byte) [][]byte {
	sizeBytes := 0
	for _, arg := range args {
		sizeBytes += len(arg)
	}
	joined, clone := make([]byte, 0, sizeBytes), make([][]byte, len(args))
	for i, arg := range args {
		joined = Append(joined, arg)
		clone[i], joined = joined[:len(arg):len(arg)], joined[len(arg):]
	}
	return clone
}

// ArgsBytes is the memory of a command's copy.
func ArgsBytes(args [][]byte) int {
	const sliceBytes = 24
	sizeBytes := len(args) * sliceBytes
	for _, arg := range args {
		sizeBytes += len(arg)
	}
	return sizeBytes
}
