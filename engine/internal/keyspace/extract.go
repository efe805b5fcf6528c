package keyspace

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Extractor reads one sorted set out of the steps of a snapshot, and keeps nothing else.
type Extractor struct {
	DB    int
	Name  []byte
	Visit func(board.Entry) // gets the members, lowest first; nil for none

	Found, Ascending bool

	inCurrent, inLarge bool
}

// Load reads the records of one step, and reports whether it was the last.
func (e *Extractor) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		switch tag := r.Int(); tag {
		case tagMember, tagTiedMember:
			if entry := readMember(tag, r); e.inCurrent && r.Err == nil {
				e.Visit(entry)
			}
		case tagSmallValue, tagLargeValue:
			h := readValueHeader(r)
			if e.inCurrent = e.Visit != nil && h.db == e.DB && h.kind == SortedSet && bytes.Equal(h.name, e.Name); e.inCurrent {
				e.Found, e.Ascending = true, h.traits&ascending != 0
			}
			if tag == tagLargeValue {
				e.inLarge = e.inCurrent
			}
		case tagResume:
			e.inCurrent = e.inLarge
		case tagField:
			_, _ = r.Bytes(), r.Bytes()
		case tagMemberCount:
			r.Int()
		case tagText:
			r.Bytes()
		case tagTombstone:
			_, _ = r.Word(), r.Int()
		case tagState:
			readState(r, New(board.DefaultLayout()))
		case tagEnd:
			done = true
		default:
			r.Fail()
		}
	}
	return done, r.Err
}
