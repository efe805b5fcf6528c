package keyspace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// A record of an export is its length in four bytes, one of these operations, the name of a key, and then the following.
// Chunks of records are logged, so they are part of the log's format.
const (
	opValue    = iota + 1 // kind, deadline, the type's header and a patch; replaces the key
	opPatch               // deadline, and a patch
	opCheck               // the fingerprint that the key must have
	opDelete              // nothing; the key may be missing
	opRename              // the new name
	opExchange            // the name of the key to trade items with
	opForeign             // see Export.AppendForeign

	recordLengthBytes = 4
)

var errForeignKey = errors.New("a key is outside the slots that are being received")

// Importer applies the records of an Export to slots that are not served.
type Importer struct {
	Space *Keyspace
	Slots *slot.Set
	// Foreign applies what Export.AppendForeign has passed on.
	Foreign func(data []byte) error
}

// Import applies the whole records at the front of data, and returns the rest. It tells no client and no change feed of them.
// After an error the slots hold keys that are of no use.
func (m Importer) Import(data []byte) (rest []byte, err error) {
	s := m.Space
	listener, observer := s.Listener, s.Observer
	s.Listener, s.Observer, s.isQuiet = nil, nil, true
	defer func() { s.Listener, s.Observer, s.isQuiet = listener, observer, false }()
	for HasWholeRecord(data) && err == nil {
		end := recordLengthBytes + int(binary.LittleEndian.Uint32(data))
		err = m.apply(&wire.Reader{Data: data[recordLengthBytes:end]})
		data = data[end:]
	}
	return data, err
}

// HasWholeRecord reports whether Import would apply anything.
func HasWholeRecord(data []byte) bool {
	return len(data) >= recordLengthBytes && int(binary.LittleEndian.Uint32(data)) <= len(data)-recordLengthBytes
}

func (m Importer) apply(r *wire.Reader) error {
	op, name := r.Int(), r.Bytes()
	switch {
	case r.Err != nil:
		return r.Err
	case op == opForeign:
		return m.Foreign(r.Data)
	}
	key, err := m.find(name)
	if err == nil {
		err = m.applyTo(&key, op, r)
	}
	if err == nil && (r.Err != nil || len(r.Data) > 0) {
		err = wire.ErrMalformed
	}
	if err != nil {
		return fmt.Errorf("the key %.64q: %w", name, err)
	}
	return nil
}

func (m Importer) find(name []byte) (Key, error) {
	if n := slot.Of(name); !m.Slots.Has(n) || m.Space.ServedSlots().Has(n) {
		return Key{}, errForeignKey
	}
	return m.Space.findStored(name), nil
}

func (m Importer) applyTo(key *Key, op int, r *wire.Reader) error {
	switch {
	case op == opDelete:
		key.Delete()
	case op == opValue:
		m.putValue(key, r)
	case !key.Exists():
		return errors.New("it is missing")
	case op == opPatch:
		key.SetDeadline(r.Int())
		patch(key, r)
	case op == opCheck:
		if r.Uint64() != key.Content().(Movable).Fingerprint() {
			return errors.New("its copy differs from the original")
		}
	case op == opRename, op == opExchange:
		return m.applyToPair(key, op, r.Take(len(r.Data)))
	default:
		r.Fail()
	}
	return nil
}

func (m Importer) putValue(key *Key, r *wire.Reader) {
	s := m.Space
	kind, deadline := Kind(r.IntBelow(len(s.types.byKind))), r.Int()
	if kind == None || s.types.byKind[kind] == nil {
		r.Fail()
		return
	}
	content := s.types.byKind[kind].ReadHeader(r, s.layout)
	if movable, ok := content.(Movable); ok && r.Err == nil {
		movable.Patch(r)
		key.Put(content, deadline)
		return
	}
	s.Free(content)
	r.Fail()
}

// patch follows a change record, which has let a running snapshot capture the value.
func patch(key *Key, r *wire.Reader) {
	timer, hadSpread := key.value.timer(), key.value.hasSpread()
	key.Content().(Movable).Patch(r)
	if key.value.timer() != timer || key.value.hasSpread() != hadSpread {
		key.IndexHeader()
	}
}

func (m Importer) applyToPair(key *Key, op int, otherName []byte) error {
	other, err := m.find(otherName)
	content, canExchange := key.Content().(Exchangeable)
	switch {
	case err != nil:
		return err
	case bytes.Equal(key.name, otherName), op == opExchange && (!canExchange || other.Kind() != key.Kind()):
		return wire.ErrMalformed
	case op == opExchange:
		key.ExchangeItems(&other, func() { content.ExchangeItems(other.Content()) })
	default:
		key.MoveTo(&other)
	}
	return nil
}
