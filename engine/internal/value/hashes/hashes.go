// Package hashes implements the Redis hash, on a dict.Dict.
package hashes

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/dict"
	"rankd/engine/internal/keyspace"
)

// Hash is the kind of a hash.
const Hash keyspace.Kind = 4

type hash struct{ dict.Dict }

func newHash(layout *board.Layout) *hash { return &hash{*dict.New(layout)} }

// emptyDict stands in for a missing key, and never changes.
var emptyDict = dict.New(board.DefaultLayout())

// Dict returns the key's fields, for reading only. It is empty for a key that is not a hash.
func Dict(key *keyspace.Key) *dict.Dict {
	if h, ok := key.Content().(*hash); ok {
		return &h.Dict
	}
	return emptyDict
}

// SetField sets a field of a key that is missing or a hash, and reports whether the field is new.
func SetField(key *keyspace.Key, field, value []byte) (added bool) {
	if !key.Exists() {
		key.Create(newHash(key.Space().Layout()))
	}
	h := key.Content().(*hash)
	key.Record(&keyspace.Change{Op: keyspace.ItemSet, Item: field, Data: value})
	if h.IsFrozen() {
		old, _ := h.Get(field)
		key.Space().CountRetained(h, len(old))
	}
	return h.Set(field, value)
}

// DeleteField removes a field, and reports whether it existed. Removing the last field deletes the key.
func DeleteField(key *keyspace.Key, field []byte) bool {
	d := Dict(key)
	if _, found := d.Get(field); !found {
		return false
	}
	if d.Len() == 1 {
		return key.Delete()
	}
	key.Record(&keyspace.Change{Op: keyspace.ItemRemoved, Item: field})
	d.Delete(field)
	return true
}

// PrepareUndo copies a packed hash whole only for a change that would lose the order of its
// fields. Copying it for every change would let a loop of increments use up a script's budget.
func (h *hash) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	losesOrder := h.IsPacked() && (change.Op == keyspace.ItemRemoved || h.Outgrows(change.Item, change.Data))
	if losesOrder {
		log.Add(h.SizeBytes(), h.Checkpoint())
		return
	}
	old, existed := h.Get(change.Item)
	field, value := bytes.Clone(change.Item), bytes.Clone(old)
	log.Add(len(field)+len(value), func() {
		if existed {
			h.Set(field, value)
		} else {
			h.Delete(field)
		}
	})
}

func (h *hash) AppendCompact(record []byte) (extended []byte, ok bool) {
	return h.AppendPacked(record, keyspace.MaxCompactBytes)
}

func expand(compact []byte, layout *board.Layout) keyspace.Content {
	return &hash{dict.FromPacked(layout, compact)}
}

func (h *hash) Kind() keyspace.Kind { return Hash }

func (h *hash) Encoding() string {
	if h.IsPacked() {
		return "listpack"
	}
	return "hashtable"
}

func (h *hash) Clone(*keyspace.Keyspace) keyspace.Content { return &hash{*h.Dict.Clone()} }
