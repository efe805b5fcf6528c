package keyspace

import "rankd/engine/internal/board"

// Kind is the type of a value. The numbers are stored in snapshots.
type Kind uint8

// The kinds.
const (
	None Kind = iota
	SortedSet
	kindCount
)

// String is the name that TYPE gives.
func (k Kind) String() string { return [kindCount]string{"none", "zset"}[k] }

// Value is what a key holds.
type Value struct {
	kind Kind
	// epoch equals the keyspace's once the running snapshot has no more need
	// of the value: it has been saved, or is newer than the snapshot.
	epoch uint32
	board board.Board
}

// NewSortedSet makes a value of a board, which it takes over.
func NewSortedSet(b board.Board) *Value { return &Value{kind: SortedSet, board: b} }

// Kind is the value's type. A nil value is None.
func (v *Value) Kind() Kind {
	if v == nil {
		return None
	}
	return v.kind
}

func (v *Value) release() { v.board.Release() }
