package keyspace

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Extractor parses the steps of a snapshot without keeping them. It can pass on the items of some keys.
type Extractor struct {
	// Found is the selected key's content without its items. It is nil until that key has been read.
	Found Content

	types  *Types
	layout *board.Layout

	choose func(db int, name []byte, content Content) (readItems func(r *wire.Reader)) // nil if no key is selected

	current, large extractedValue
}

type extractedValue struct {
	valueType *Type
	readItems func(r *wire.Reader) // nil unless the value is selected
}

// NewExtractor makes an Extractor with no key selected.
func NewExtractor(types *Types) *Extractor {
	return &Extractor{types: types, layout: board.DefaultLayout()}
}

// Select names the key to extract, which must be of the given kind. For each run of its items,
// readItems must read the items at the front of r.
func (e *Extractor) Select(db int, name []byte, kind Kind, readItems func(r *wire.Reader)) {
	e.SelectEach(func(foundDB int, foundName []byte, content Content) func(*wire.Reader) {
		if content.Kind() != kind || foundDB != db || !bytes.Equal(foundName, name) {
			return nil
		}
		e.Found = content
		return readItems
	})
}

// SelectEach is like Select for any number of keys. It calls choose for each key, with its content but not its items.
// The result is nil for a key that is not wanted.
func (e *Extractor) SelectEach(choose func(db int, name []byte, content Content) (readItems func(r *wire.Reader))) {
	e.choose = choose
}

// Load reads the records of one step, and reports whether it was the last step.
func (e *Extractor) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		if e.current.readItems != nil {
			e.current.readItems(r)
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
	if r.Err != nil || e.choose == nil {
		return extractedValue{valueType: header.valueType}
	}
	return extractedValue{header.valueType, e.choose(header.db, header.name, header.value.content)}
}
