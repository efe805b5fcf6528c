package keyspace

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Extractor parses the steps of a snapshot without keeping them. It can pass on the items of one key.
type Extractor struct {
	// Found is the selected key's content without its items. It is nil until that key has been read.
	Found Content

	types  *Types
	layout *board.Layout

	db        int
	name      []byte
	kind      Kind // None if no key is selected
	readItems func(r *wire.Reader)

	current, large extractedValue
}

type extractedValue struct {
	valueType  *Type
	isSelected bool
}

// NewExtractor makes an Extractor with no key selected.
func NewExtractor(types *Types) *Extractor {
	return &Extractor{types: types, layout: board.DefaultLayout()}
}

// Select names the key to extract, which must be of the given kind. For each run of its items,
// readItems must read the items at the front of r.
func (e *Extractor) Select(db int, name []byte, kind Kind, readItems func(r *wire.Reader)) {
	e.db, e.name, e.kind, e.readItems = db, name, kind, readItems
}

// Load reads the records of one step, and reports whether it was the last step.
func (e *Extractor) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		if e.current.isSelected {
			e.readItems(r)
		} else if e.current.valueType != nil {
			e.current.valueType.DigestItems(r, nil)
		}
		if len(r.Data) > 0 {
			done = e.loadRecord(r)
		}
	}
	return done, r.Err
}

func (e *Extractor) loadRecord(r *wire.Reader) (done bool) {
	tag := r.Int()
	switch tag {
	case tagState:
		skipState(r)
	case tagSwap:
		readSwap(r)
	case tagTombstone:
		readTombstone(r)
	case tagSmallValue:
		e.current = e.startValue(r)
	case tagLargeValue:
		e.large = e.startValue(r)
		e.current = e.large
	case tagResume:
		e.current = e.large
	case tagEnd:
		return true
	default:
		r.Fail()
	}
	return false
}

func (e *Extractor) startValue(r *wire.Reader) extractedValue {
	header := readValueHeader(r, e.types, e.layout)
	isSelected := r.Err == nil && header.value.kind == e.kind && header.db == e.db && bytes.Equal(header.name, e.name)
	if isSelected {
		e.Found = header.value.content
	}
	return extractedValue{header.valueType, isSelected}
}
