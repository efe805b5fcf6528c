package command

import (
	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
)

// sizeBound is an upper bound on the size of a value.
type sizeBound struct {
	members, sizeBytes int
	board              *board.Board // set only if the value is a board that no earlier call changes
	// addedTo, unless nil, is an existing board that the value will equal, apart from some added members.
	addedTo *board.Board
}

func (a sizeBound) plus(b sizeBound) sizeBound {
	return sizeBound{members: min(a.members+b.members, board.MaxLen), sizeBytes: saturatingSum(a.sizeBytes, b.sizeBytes)}
}

func (a sizeBound) atLeast(b sizeBound) sizeBound {
	return sizeBound{members: max(a.members, b.members), sizeBytes: max(a.sizeBytes, b.sizeBytes)}
}

// resultBytes is the memory of an algebra.Result of this sizeBound.
func (a sizeBound) resultBytes() int {
	const orderBytes = 12 // A board holds a score and a handle for each member, and a result has rows instead.
	return a.sizeBytes + a.members*(algebra.RowBytes-orderBytes)
}

func sizeBoundOf(b *board.Board) sizeBound {
	return sizeBound{members: b.Len(), sizeBytes: b.SizeBytes(), board: b}
}
