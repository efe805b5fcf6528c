package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/dict"
)

// Kind is the type of a value. The numbers are stored in snapshots.
type Kind uint8

// The kinds.
const (
	None Kind = iota
	SortedSet
	Set // a board whose scores keep the order of insertion, so that SPOP replays
	String
	Hash
	kindCount
)

// String is the name that TYPE gives.
func (k Kind) String() string { return [kindCount]string{"none", "zset", "set", "string", "hash"}[k] }

// Value is what a key holds.
type Value struct {
	kind   Kind
	traits traits
	// epoch equals the keyspace's once the running snapshot has no more need
	// of the value: it has been saved, or is newer than the snapshot.
	epoch        uint32
	version      int     // the entry that last changed it
	deadline     int     // Unix milliseconds after which it is gone, or 0
	countedBytes int     // its share of its database's sizeBytes
	serial       int     // tells a sorted set from every other, whatever its name
	league       *League // nil unless it has rules
	content      content
}

// content is a *board.Board, a *dict.Dict or a *text.
type content interface {
	SizeBytes() int
	IsFrozen() bool
	Release()
}

// NewBoard makes a sorted set or a set of a board, which it takes over.
func NewBoard(kind Kind, b board.Board) *Value { return &Value{kind: kind, content: &b} }

// NewString makes a string of a copy of data.
func NewString(data []byte) *Value {
	return &Value{kind: String, content: &text{bytes: chunked.Clone(data)}}
}

func newValue(kind Kind, layout *board.Layout) *Value {
	return &Value{kind: kind, content: newContent(kind, layout)}
}

func newContent(kind Kind, layout *board.Layout) content {
	switch kind {
	case String:
		return new(text)
	case Hash:
		return dict.New(layout)
	}
	return new(board.New(layout))
}

// Kind is the value's type. A nil value is None.
func (v *Value) Kind() Kind {
	if v == nil {
		return None
	}
	return v.kind
}

func (v *Value) board() *board.Board { return v.content.(*board.Board) }

func (v *Value) dict() *dict.Dict { return v.content.(*dict.Dict) }

func (v *Value) text() *text { return v.content.(*text) }

func (v *Value) clone(layout *board.Layout) *Value {
	clone := &Value{kind: v.kind, traits: v.traits, deadline: v.deadline, league: v.league.withoutArchives()}
	switch v.kind {
	case String:
		clone.content = NewString(v.text().bytes).content
	case Hash:
		clone.content = v.dict().Clone()
	default:
		clone.content = new(board.Build(layout, v.board().All()))
	}
	return clone
}

// sizeBytes is the memory of the value together with its key.
func (v *Value) sizeBytes(nameLen int) int {
	const keyBytes, deadlineBytes = 128, 32 // the structs, the record and the share of the index
	sizeBytes := keyBytes + nameLen + v.content.SizeBytes() + v.league.sizeBytes()
	if v.deadline != 0 {
		sizeBytes += deadlineBytes + nameLen
	}
	if v.league.nextReset() != 0 { // Resets are indexed as deadlines are.
		sizeBytes += deadlineBytes + nameLen
	}
	return sizeBytes
}

// text is a string.
type text struct {
	bytes  []byte
	frozen bool // a snapshot may be reading bytes, so they can only be appended to
}

func (t *text) SizeBytes() int { return cap(t.bytes) }

func (t *text) IsFrozen() bool { return t.frozen }

func (t *text) Release() {}

// write puts data at an offset, after zeros if the string is shorter.
func (t *text) write(offset int, data []byte) {
	if t.frozen && offset < len(t.bytes) {
		*t = text{bytes: chunked.Clone(t.bytes)}
	}
	t.bytes = chunked.Extend(t.bytes, max(0, offset+len(data)-len(t.bytes)))
	chunked.Copy(t.bytes[offset:], data)
}
