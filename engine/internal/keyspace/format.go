package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// A snapshot is a sequence of records, each of which starts with a tag. A value's items
// follow its header. The items of a large value come in many runs, and small values may
// stand between those runs.
//
// The records of items belong to the value's type, so two types may use the same tag. The
// first types use 5, 7, 8, 10, 11 and 12. Any other type starts at FirstItemTag.
const (
	tagState      = 1 // time, entries, serial, dropped version; then each database's lastCreation and flushedCreation
	tagSmallValue = 2 // database, key, kind, version, deadline; then the type's own header
	tagLargeValue = 3 // the same, for the value that tagResume goes back to
	tagResume     = 4
	tagEnd        = 6
	tagTombstone  = 9  // hash, version; oldest first
	tagSwap       = 13 // database, the entry of its latest swap; from feature level 2 on

	// FirstItemTag leaves the lower numbers free for records that belong to no type. A tag must be below 128.
	FirstItemTag = 32
)

// TakeTag reports whether the next record has a tag, and if so reads the tag.
func TakeTag(r *wire.Reader, tag byte) bool {
	if len(r.Data) == 0 || r.Data[0] != tag {
		return false
	}
	r.Data = r.Data[1:]
	return true
}

func appendInts(records []byte, numbers ...int) []byte {
	for _, n := range numbers {
		records = wire.AppendInt(records, n)
	}
	return records
}

func appendState(records []byte, s *Keyspace) []byte {
	records = appendInts(append(records, tagState), s.time, s.entries, s.serial, s.tombstones.droppedVersion)
	for _, d := range s.databases {
		records = appendInts(records, d.lastCreation, d.flushedCreation)
	}
	for db, entry := range s.lastSwaps {
		if entry != 0 {
			records = appendInts(append(records, tagSwap), db, entry)
		}
	}
	for _, stone := range s.tombstones.queue {
		records = wire.AppendUint64(append(records, tagTombstone), stone.hash)
		records = wire.AppendInt(records, stone.version)
	}
	return records
}

func readState(r *wire.Reader, s *Keyspace) {
	s.time, s.entries, s.serial, s.tombstones.droppedVersion = r.Int(), r.Int(), r.Int(), r.Int()
	for _, d := range s.databases {
		d.lastCreation, d.flushedCreation = r.Int(), r.Int()
	}
}

func skipState(r *wire.Reader) { readState(r, New(board.DefaultLayout(), nil)) }

func readSwap(r *wire.Reader) (db, entry int) { return r.IntBelow(Databases), r.Int() }

func readTombstone(r *wire.Reader) tombstone { return tombstone{r.Uint64(), r.Int()} }

func appendValueHeader(records []byte, tag byte, db int, name []byte, v *value) []byte {
	records = wire.AppendBytes(wire.AppendInt(append(records, tag), db), name)
	records = appendInts(records, int(v.kind), v.version, v.deadline)
	return v.content.AppendHeader(records)
}

// valueHeader is a value's header as it has been read. Its content has no items yet.
type valueHeader struct {
	db        int
	name      []byte
	valueType *Type // nil if the header is malformed
	value     value
}

func readValueHeader(r *wire.Reader, types *Types, layout *board.Layout) valueHeader {
	db, name := r.IntBelow(InternalDB+1), r.Bytes()
	kind, version, deadline := Kind(r.IntBelow(len(types.byKind))), r.Int(), r.Int()
	valueType := types.byKind[kind]
	if kind == None || valueType == nil {
		r.Fail()
		return valueHeader{}
	}
	content := valueType.ReadHeader(r, layout)
	return valueHeader{db, name, valueType, value{kind: kind, version: version, deadline: deadline, content: content}}
}
