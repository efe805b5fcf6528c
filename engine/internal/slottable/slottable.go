// Package slottable stores a group's handover.Table as a string in keyspace.InternalDB, so that snapshots and digests cover it.
package slottable

import (
	"fmt"

	"rankd/engine/handover"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
)

// Key is the name of the string.
var Key = []byte("slots")

// Read decodes the stored table. It returns nil if sharding is off.
func Read(space *keyspace.Keyspace) (*handover.Table, error) {
	key := space.Find(keyspace.InternalDB, Key)
	return Decode(texts.Get(&key))
}

// Decode is like Read, for the bytes of the string.
func Decode(encoded []byte) (*handover.Table, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	table := new(handover.Table)
	if err := table.UnmarshalBinary(encoded); err != nil {
		return nil, fmt.Errorf("reading the slot table: %w", err)
	}
	return table, nil
}

// Write stores a table.
func Write(space *keyspace.Keyspace, table *handover.Table) {
	encoded, _ := table.MarshalBinary() // It never fails.
	key := space.Find(keyspace.InternalDB, Key)
	texts.Set(&key, encoded)
}
