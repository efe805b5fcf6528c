package command

import (
	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
)

// extent is an upper bound on the size of a value.
type extent struct {
	members, sizeBytes int
	board              *board.Board // set only if the value is a board that no earlier call changes
	// addedTo, unless nil, is an existing board. The value is that board with some members added.
	addedTo *board.Board
}

func (a extent) plus(b extent) extent {
	return extent{members: min(a.members+b.members, board.MaxLen), sizeBytes: saturatingSum(a.sizeBytes, b.sizeBytes)}
}

func (a extent) atLeast(b extent) extent {
	return extent{members: max(a.members, b.members), sizeBytes: max(a.sizeBytes, b.sizeBytes)}
}

// resultBytes is the memory of an algebra.Result of this extent.
func (a extent) resultBytes() int {
	const orderBytes = 12 // A board holds a score and a handle for each member, and a result has rows instead.
	return a.sizeBytes + a.members*(algebra.RowBytes-orderBytes)
}

func extentOf(b *board.Board) extent {
	return extent{members: b.Len(), sizeBytes: b.SizeBytes(), board: b}
}
