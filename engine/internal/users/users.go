// Package users stores the server's users. It knows their names, and takes the rest of each as opaque bytes.
//
// All users are one string in keyspace.InternalDB: a version, and then an ID, a name and the data for
// each user, sorted by name. Users are few and seldom change, so a change rewrites the whole string.
package users

import (
	"bytes"
	"fmt"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// These limits are part of the log's format.
const (
	MaxUsers = 1000
	MaxBytes = 4 << 20
)

// FirstID is the lowest ID of a stored user. The IDs below it have fixed meanings.
const FirstID = 2

// Key is the name of the string.
var Key = []byte("users")

// Record is one user.
type Record struct {
	ID         int // is never given to another user, even one of the same name
	Name, Data []byte
}

// Table is all users at one moment.
type Table struct {
	Version int // counts the edits so far
	Records []Record
}

// Edit replaces the data of one user. Empty data means that there is no such user.
type Edit struct{ Name, Old, New []byte }

// Encoded returns the stored table, for reading only. It is empty if no user was ever stored.
func Encoded(space *keyspace.Keyspace) []byte {
	key := space.Find(keyspace.InternalDB, Key)
	return texts.Get(&key)
}

// Decode returns a table that refers to encoded.
func Decode(encoded []byte) (table Table, err error) {
	if len(encoded) == 0 {
		return Table{}, nil
	}
	r := wire.Reader{Data: encoded}
	table.Version = r.Int()
	for len(r.Data) > 0 {
		table.Records = append(table.Records, Record{ID: r.Int(), Name: r.Bytes(), Data: r.Bytes()})
	}
	return table, r.Err
}

// Encode is the reverse of Decode.
func (t *Table) Encode() []byte {
	encoded := wire.AppendInt(nil, t.Version)
	for _, record := range t.Records {
		encoded = wire.AppendBytes(wire.AppendBytes(wire.AppendInt(encoded, record.ID), record.Name), record.Data)
	}
	return encoded
}

// Apply makes all of the edits or none. It returns false if some user's data is not what its edit expects.
func Apply(space *keyspace.Keyspace, edits []Edit) (applied bool, err error) {
	table, err := Decode(Encoded(space))
	if err != nil {
		return false, fmt.Errorf("ERR the stored users cannot be read: %w", err)
	}
	for _, edit := range edits {
		if !table.apply(edit) {
			return false, nil
		}
	}
	encoded := table.Encode()
	switch {
	case len(table.Records) > MaxUsers:
		return false, fmt.Errorf("ERR there may be at most %d users", MaxUsers)
	case len(encoded) > MaxBytes:
		return false, fmt.Errorf("ERR all users together may take at most %d bytes", MaxBytes)
	}
	key := space.Find(keyspace.InternalDB, Key)
	texts.Set(&key, encoded)
	return true, nil
}

// Adopt stores the table of another group, if that is a later one.
func Adopt(space *keyspace.Keyspace, encoded []byte) (isLater bool, err error) {
	table, err := Decode(encoded)
	if err != nil || table.Version <= Version(space) {
		return false, err
	}
	key := space.Find(keyspace.InternalDB, Key)
	texts.Set(&key, encoded)
	return true, nil
}

// Version is that of the stored table.
func Version(space *keyspace.Keyspace) int { return (&wire.Reader{Data: Encoded(space)}).Int() }

func (t *Table) apply(edit Edit) (applied bool) {
	i, exists := slices.BinarySearchFunc(t.Records, edit.Name, func(r Record, name []byte) int { return bytes.Compare(r.Name, name) })
	if !exists {
		t.Records = slices.Insert(t.Records, i, Record{ID: FirstID + t.Version, Name: edit.Name})
	}
	if !bytes.Equal(t.Records[i].Data, edit.Old) {
		return false
	}
	t.Version++
	t.Records[i].Data = edit.New
	if len(edit.New) == 0 {
		t.Records = slices.Delete(t.Records, i, i+1)
	}
	return true
}
