// Package texts implements the Redis string.
package texts

import (
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

// String is the kind of a string.
const String keyspace.Kind = 3

type text struct {
	bytes  []byte
	frozen bool // a snapshot may be reading bytes, so they can only be appended to
}

func newText(data []byte) *text { return &text{bytes: chunked.Clone(data)} }

// Get returns the key's string, for reading only. It is empty for any other key.
func Get(key *keyspace.Key) []byte {
	if t, ok := key.Content().(*text); ok {
		return t.bytes
	}
	return nil
}

// Set makes a key of any type a string with a copy of data. The key keeps its deadline.
func Set(key *keyspace.Key, data []byte) {
	t, ok := key.Content().(*text)
	if !ok {
		key.Put(newText(data), key.Deadline())
		return
	}
	key.Record(&keyspace.Change{Op: keyspace.DataSet, Data: data})
	// The array can be reused only if neither a snapshot nor the undo log refers to it.
	if len(data) == len(t.bytes) && !t.frozen && !key.Space().HasUndoLog() {
		chunked.Copy(t.bytes, data)
		return
	}
	key.Space().CountRetained(t, t.SizeBytes())
	*t = text{bytes: chunked.Clone(data)}
}

// WriteAt puts data at an offset of a key that is missing or a string.
func WriteAt(key *keyspace.Key, offset int, data []byte) {
	if !key.Exists() {
		key.Create(new(text))
	}
	t := key.Content().(*text)
	key.Record(&keyspace.Change{Op: keyspace.DataWritten, From: offset, Data: data})
	if key.Space().IsUndoLogFull() {
		return
	}
	if offset < len(t.bytes) || offset+len(data) > cap(t.bytes) {
		key.Space().CountRetained(t, t.SizeBytes())
	}
	t.writeAt(offset, data)
}

// writeAt pads a string that is shorter than the offset with zeros.
func (t *text) writeAt(offset int, data []byte) {
	if t.frozen && offset < len(t.bytes) {
		*t = text{bytes: chunked.Clone(t.bytes)}
	}
	t.bytes = chunked.Extend(t.bytes, max(0, offset+len(data)-len(t.bytes)))
	chunked.Copy(t.bytes[offset:], data)
}

func (t *text) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	old := *t
	switch change.Op {
	case keyspace.DataSet:
		log.Add(len(change.Data), func() { *t = old })
	case keyspace.DataWritten:
		from, to := min(change.From, len(old.bytes)), change.From+len(change.Data)
		overwritten := chunked.Clone(old.bytes[from:min(to, len(old.bytes))])
		log.Add(to-from, func() {
			*t = old // This also drops an array that has grown.
			copy(t.bytes[from:], overwritten)
		})
	}
}

func (t *text) AppendCompact(record []byte) (extended []byte, ok bool) {
	if len(t.bytes) > keyspace.MaxCompactBytes {
		return nil, false
	}
	return append(record, t.bytes...), true
}

func (t *text) Kind() keyspace.Kind { return String }

func (t *text) Encoding() string {
	const maxEmbeddedBytes = 44
	_, isInteger := number.ParseInt(t.bytes)
	switch {
	case isInteger:
		return "int"
	case len(t.bytes) <= maxEmbeddedBytes:
		return "embstr"
	}
	return "raw"
}

func (t *text) SizeBytes() int { return cap(t.bytes) }

func (t *text) Clone(*keyspace.Keyspace) keyspace.Content { return newText(t.bytes) }

func (t *text) Release() {}
