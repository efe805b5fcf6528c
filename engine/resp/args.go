package resp

import (
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/number"
)

// Is reports whether arg equals keyword, ignoring the case of arg. The keyword must be in lower
// case.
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

// Lower converts an ASCII letter to lower case. Unicode case folding would be wrong here, because
// it treats the Kelvin sign as a K.
func Lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// ParseInt parses an integer as Redis does, which accepts only the canonical form.
func ParseInt(arg []byte) (n int, ok bool) { return number.ParseInt(arg) }

// Append is like the built-in append, for data that may be as large as a command or a reply. It
// copies in pieces, since one long copy can stall the whole process.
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

// ArgsBytes returns the memory that a copy of a command takes.
func ArgsBytes(args [][]byte) int {
	const sliceBytes = 24
	sizeBytes := len(args) * sliceBytes
	for _, arg := range args {
		sizeBytes += len(arg)
	}
	return sizeBytes
}
