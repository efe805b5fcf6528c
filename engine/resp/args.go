package resp

import (
	"bytes"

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

// CloneArgs copies a command in two allocations.
func CloneArgs(args [][]byte) [][]byte {
	joined, clone := bytes.Join(args, nil), make([][]byte, len(args))
	if joined == nil {
		joined = []byte{}
	}
	for i, arg := range args {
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
