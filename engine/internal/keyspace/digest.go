package keyspace

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Digester hashes the steps of a snapshot, key by key. Equal data gives equal hashes,
// whatever its layout in memory and wherever the steps were cut.
type Digester struct {
	// Visit gets each key once. Its hash covers the value, the deadline and the rules.
	Visit func(db int, name []byte, hash uint64)
	// State covers all that belongs to no key, such as the log's time.
	State uint64

	small, large valueDigest
	current      *valueDigest
}

type valueDigest struct {
	isOpen  bool
	db      int
	name    []byte
	ordered xxh3.Hasher
	fields  uint64 // a sum, since the fields of a large hash come in no set order
}

// Load reads the records of one step, and reports whether it was the last.
func (d *Digester) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		start := r.Data
		record := func() []byte { return start[:len(start)-len(r.Data)] }
		switch tag := r.Int(); tag {
		case tagMember, tagTiedMember:
			readMember(tag, r)
			_, _ = d.current.ordered.Write(record()) // A hasher never fails.
		case tagField:
			_, _ = r.Bytes(), r.Bytes()
			d.current.fields += xxh3.Hash(record())
		case tagText:
			_, _ = d.current.ordered.Write(r.Bytes())
		case tagSmallValue, tagLargeValue:
			h := readValueHeader(r)
			d.current = &d.small
			if tag == tagLargeValue {
				d.current = &d.large
			}
			d.finish(d.current)
			d.current.isOpen, d.current.db, d.current.name = true, h.db, bytes.Clone(h.name)
			_, _ = d.current.ordered.Write(record()[1:]) // The tag depends on the layout.
		case tagResume:
			d.current = &d.large
		case tagMemberCount:
			r.Int()
		case tagTombstone:
			_, _ = r.Word(), r.Int()
			d.State = xxh3.HashSeed(record(), d.State)
		case tagState:
			readState(r, New(board.DefaultLayout()))
			d.State = xxh3.HashSeed(record(), d.State)
		case tagEnd:
			d.finish(&d.small)
			d.finish(&d.large)
			done = true
		default:
			r.Fail()
		}
	}
	return done, r.Err
}

func (d *Digester) finish(v *valueDigest) {
	if v.isOpen {
		d.Visit(v.db, v.name, v.ordered.Sum64()+v.fields)
	}
	v.ordered.Reset()
	v.isOpen, v.fields = false, 0
}
