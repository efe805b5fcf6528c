// Package streams implements the Redis stream: entries in chunks, and consumer groups.
//
// Every collection in a stream is a copy-on-write tree, so a snapshot or COPY takes a clone and
// needs nothing from later writes.
package streams

import (
	"slices"

	"rankd/engine/internal/keyspace"
)

// Stream is the kind of a stream.
const Stream keyspace.Kind = 8

// Header is what a stream remembers of its past.
type Header struct {
	LastID       ID // may belong to an entry that has been removed
	MaxDeletedID ID // ignores trimming
	EntriesAdded int
	Idempotence
}

// Value is a stream. Its methods only read, and an Editor changes it.
type Value struct {
	header Header
	len    int
	// tail is the last chunk, which stays out of the tree so that adding an entry takes O(1). It is empty only if the stream is.
	tail   chunk
	chunks tree[ID, chunk] // by their base
	groups tree[name, *Group]
	tokens tokenIndex

	itemBytes int
	frozen    bool
	undo      undoStep // is passed from Editor.record to PrepareUndo
	changing  *part    // is passed from Editor.record to a copier
}

type undoStep struct {
	heldBytes int
	run       func()
}

func newValue() *Value { return &Value{header: Header{Idempotence: defaultIdempotence}} }

// empty stands in for a missing key, and never changes.
var empty = newValue()

// Of returns the key's stream. It is empty for a key that is not a stream.
func Of(key *keyspace.Key) *Value {
	if v, ok := key.Content().(*Value); ok {
		return v
	}
	return empty
}

// Len is the number of entries.
func (v *Value) Len() int { return v.len }

// Header returns the stream's counters.
func (v *Value) Header() Header { return v.header }

// Editor changes the stream of one key.
type Editor struct {
	*Value
	key *keyspace.Key
}

// Edit takes a key that is a stream, or that is missing and becomes one.
func Edit(key *keyspace.Key) Editor {
	if !key.Exists() {
		key.Create(newValue())
	}
	return Editor{key.Content().(*Value), key}
}

// record announces a change. It calls prepareUndo only if the change is going to be reversed.
func (e Editor) record(op keyspace.Op, changing part, prepareUndo func() undoStep) {
	if e.key.Space().HasUndoLog() {
		e.undo = prepareUndo()
	}
	if e.key.Space().IsExporting() {
		e.changing = new(changing)
	}
	e.key.Record(&keyspace.Change{Op: op})
	e.changing = nil
}

// PrepareUndo implements keyspace.Content. A Change has no fields for groups and IDs, so the editor has prepared the step.
func (v *Value) PrepareUndo(_ keyspace.Change, log *keyspace.UndoLog) {
	log.Add(v.undo.heldBytes, v.undo.run)
	v.undo = undoStep{}
}

// SetHeader replaces the counters. LastID must not be below the ID of any entry.
func (e Editor) SetHeader(header Header) {
	v := e.Value
	e.record(keyspace.HeaderSet, part{}, func() undoStep {
		old := v.header
		return undoStep{run: func() { v.header = old }}
	})
	v.header = header
}

// Kind implements keyspace.Content.
func (v *Value) Kind() keyspace.Kind { return Stream }

// Encoding implements keyspace.Content.
func (v *Value) Encoding() string { return "stream" }

// SizeBytes implements keyspace.Content.
func (v *Value) SizeBytes() int {
	const valueBytes = 288
	return valueBytes + v.itemBytes + v.tokens.sizeBytes
}

// Release implements keyspace.Content. The garbage collector frees a stream.
func (v *Value) Release() {}

// Clone implements keyspace.Content. It takes time in proportion to the number of groups.
func (v *Value) Clone(*keyspace.Keyspace) keyspace.Content { return v.clone() }

func (v *Value) clone() *Value {
	clone := &Value{header: v.header, len: v.len, tail: v.tail, chunks: v.chunks.clone(), tokens: v.tokens.clone(), itemBytes: v.itemBytes}
	clone.tail.data = slices.Clip(v.tail.data) // Only the original may append in place.
	for groupName, g := range v.groups.all() {
		clone.groups.set(groupName, g.clone())
	}
	return clone
}
