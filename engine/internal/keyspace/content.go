package keyspace

import (
	"fmt"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Kind is the number of a value type. Snapshots store it, so a type's number never changes.
type Kind uint8

// None is the kind of a missing key.
const None Kind = 0

// Content is the data that a key holds. Every value type implements it.
//
// The type's package also provides the functions that read and change the data. Such a
// function must call Key.Record before each change.
type Content interface {
	Kind() Kind
	// Encoding is the reply to OBJECT ENCODING. It names the closest encoding in Redis,
	// because tools know only those names.
	Encoding() string
	// SizeBytes is the memory that the content holds.
	SizeBytes() int
	// Clone makes a copy for another key.
	Clone(space *Keyspace) Content
	// Release returns the content's memory. It may run on another goroutine, and a Walk
	// that is under way must stay valid.
	Release()

	// PrepareUndo adds to the log a function that reverses a change which is about to be
	// made. It must copy any bytes of the record that it keeps.
	PrepareUndo(change Change, log *UndoLog)

	// AppendHeader appends to a snapshot whatever the content holds besides its items.
	AppendHeader(records []byte) []byte
	// AppendItems appends every item. A snapshot calls it only if Freeze has returned nil.
	AppendItems(records []byte) []byte
	// Freeze starts a walk over large content. It returns nil for content that is small
	// enough to be encoded at once. The walk writes only records that the feature level has.
	Freeze(level int) Walk
	// IsFrozen reports whether a walk may still be reading the content.
	IsFrozen() bool
}

// Walk reads large content as it was when it was frozen, while the content goes on changing.
type Walk interface {
	// Step appends items until the records reach sizeBytes, or until it has passed about maxItems.
	Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool)
	// Abandon ends the walk early.
	Abandon()
}

// Type names a value type, and says how to read its part of a snapshot.
type Type struct {
	Kind Kind
	Name string // the reply to TYPE
	// ReadHeader reads what Content.AppendHeader wrote, and returns content without items.
	ReadHeader func(r *wire.Reader, layout *board.Layout) Content
	// NewItemLoader is called once for each snapshot that is loaded, so that the loader can reuse a buffer.
	NewItemLoader func() ItemLoader
	// DigestItems reads the items at the front of r, and adds them to the digest.
	DigestItems func(r *wire.Reader, digest *Digest)
	// Expand makes content from a copy of what Compactable.AppendCompact appended. It is nil for a
	// type that has no compact form.
	Expand func(compact []byte, layout *board.Layout) Content
}

// ItemLoader reads the items at the front of r, and adds them to the content. It stops at
// the first tag that is not one of its own.
type ItemLoader func(r *wire.Reader, content Content)

// BackgroundLoaded is content that may still be at work when its ItemLoader returns. Only a large value may be.
type BackgroundLoaded interface {
	// FinishLoading is called after the last items. After a failed load, only Release is called.
	FinishLoading()
}

// Types is a table of value types. It never changes once it has been made.
type Types struct{ byKind [math.MaxUint8 + 1]*Type }

// NewTypes makes a table. It panics if two types have the same kind.
func NewTypes(list ...Type) *Types {
	types := new(Types)
	types.byKind[None] = &Type{Name: "none"}
	for _, t := range list {
		if other := types.byKind[t.Kind]; other != nil {
			panic(fmt.Sprintf("keyspace: the types %s and %s both have kind %d", other.Name, t.Name, t.Kind))
		}
		types.byKind[t.Kind] = &t
	}
	return types
}

// Name is the reply to TYPE for a kind.
func (t *Types) Name(kind Kind) string { return t.byKind[kind].Name }
