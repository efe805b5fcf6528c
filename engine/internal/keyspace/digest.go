package keyspace

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Digest is the hash of one value, to which its type adds the items. A nil Digest ignores them.
type Digest struct {
	ordered   xxh3.Hasher
	unordered uint64
}

// AddInOrder is for data whose order is the same on every node. It does not matter how the data is cut into calls.
func (d *Digest) AddInOrder(data []byte) {
	if d != nil {
		_, _ = d.ordered.Write(data) // A hasher never fails.
	}
}

// AddInAnyOrder is for one whole item of a type whose items come in no particular order.
func (d *Digest) AddInAnyOrder(item []byte) {
	if d != nil {
		d.unordered += xxh3.Hash(item)
	}
}

// Digester hashes the steps of a snapshot, key by key. Equal data gives equal hashes,
// whatever its layout in memory and wherever the steps were cut.
type Digester struct {
	// State is the hash of all that belongs to no key, such as the log time.
	State uint64

	types        *Types
	layout       *board.Layout
	visit        func(db int, name []byte, hash uint64)
	small, large keyDigest
	current      *keyDigest // is small or large
}

type keyDigest struct {
	Digest
	valueType *Type // nil between values
	db        int
	name      []byte
}

// NewDigester makes a Digester whose State starts at seed. It calls visit once for each key,
// with a hash that covers the value's header, deadline and items.
func NewDigester(types *Types, seed uint64, visit func(db int, name []byte, hash uint64)) *Digester {
	d := &Digester{State: seed, types: types, layout: board.DefaultLayout(), visit: visit}
	d.current = &d.small
	return d
}

// Load reads the records of one step, and reports whether it was the last step.
func (d *Digester) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		if d.current.valueType != nil {
			d.current.valueType.DigestItems(r, &d.current.Digest)
		}
		if len(r.Data) > 0 {
			done = d.loadRecord(r)
		}
	}
	return done, r.Err
}

func (d *Digester) loadRecord(r *wire.Reader) (done bool) {
	start := r.Data
	tag := r.Int()
	switch tag {
	case tagState:
		skipState(r)
		d.State = xxh3.HashSeed(ReadSince(r, start), d.State)
	case tagSwap:
		readSwap(r)
		d.State = xxh3.HashSeed(ReadSince(r, start), d.State)
	case tagTombstone:
		readTombstone(r)
		d.State = xxh3.HashSeed(ReadSince(r, start), d.State)
	case tagSmallValue:
		d.startValue(r, &d.small)
	case tagLargeValue:
		d.startValue(r, &d.large)
	case tagResume:
		d.current = &d.large
	case tagEnd:
		d.finishValue(&d.small)
		d.finishValue(&d.large)
		return true
	default:
		r.Fail()
	}
	return false
}

// ReadSince returns the bytes that r has read since its Data was start.
func ReadSince(r *wire.Reader, start []byte) []byte { return start[:len(start)-len(r.Data)] }

// startValue leaves the header's tag out of the hash, because the tag depends on the layout.
func (d *Digester) startValue(r *wire.Reader, key *keyDigest) {
	d.finishValue(key)
	start := r.Data
	header := readValueHeader(r, d.types, d.layout)
	key.valueType, key.db, key.name = header.valueType, header.db, bytes.Clone(header.name)
	key.AddInOrder(ReadSince(r, start))
	d.current = key
}

func (d *Digester) finishValue(key *keyDigest) {
	if key.valueType != nil {
		d.visit(key.db, key.name, key.ordered.Sum64()+key.unordered)
	}
	key.ordered.Reset()
	key.valueType, key.unordered = nil, 0
}
