// Package chunked copies large slices a piece at a time.
//
// Go cannot preempt a goroutine in the middle of one copy. The garbage collector has to stop every
// goroutine, and the allocation before a large copy is likely to start a collection. The whole
// process, including Raft's heartbeats, would then wait for the copy to end.
package chunked

// Copying pieceLen items takes about a millisecond, even if each page has to be faulted in.
const pieceLen = 256 << 10

// Copy is like the built-in copy. The slices must not overlap.
func Copy[T any](to, from []T) {
	for len(from) > 0 && len(to) > 0 {
		n := copyPiece(to, from)
		to, from = to[n:], from[n:]
	}
}

// copyPiece is not inlined, because a real call checks for a pending preemption. A preemption
// signal alone would almost never arrive between two pieces.
//
//go:noinline
func copyPiece[T any](to, from []T) int { return copy(to, from[:min(len(from), pieceLen)]) }

// Grow returns items with room for n more. Like append, it grows a large slice by at least a quarter.
func Grow[T any](items []T, n int) []T {
	switch needed := len(items) + n; {
	case needed <= cap(items):
		return items
	case needed <= pieceLen:
		return append(items, make([]T, n)...)[:len(items)]
	default:
		grown := make([]T, len(items), max(needed, len(items)+len(items)/4))
		Copy(grown, items)
		return grown
	}
}

// Extend appends n zeros.
func Extend(data []byte, n int) []byte {
	start := len(data)
	if start+n > cap(data) {
		return Grow(data, n)[:start+n] // A new array is zero already.
	}
	data = data[:start+n]
	clear(data[start:])
	return data
}

// Append is like the built-in append. The slices must not overlap.
func Append(data, more []byte) []byte {
	if len(data)+len(more) <= pieceLen {
		return append(data, more...)
	}
	start := len(data)
	data = Grow(data, len(more))[:start+len(more)]
	Copy(data[start:], more)
	return data
}

// Clone is like bytes.Clone, except that it never returns nil.
func Clone(data []byte) []byte { return Append([]byte{}, data) }
