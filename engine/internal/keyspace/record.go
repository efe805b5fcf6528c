package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// A snapshot is a run of records, each led by a tag. Items follow the record of
// their value. Those of a large value come in many runs, between which the
// records of small values may stand.
const (
	tagState      = iota + 1 // time, entries, forgotten version; two creations for each database
	tagSmallValue            // database, key, kind, version, deadline
	tagLargeValue            // the same, for the value that tagResume goes back to
	tagResume
	tagMember // member, score; in ascending order
	tagEnd
	tagField     // field, value
	tagText      // the next piece of a string
	tagTombstone // hash, version; oldest first
)

func appendState(records []byte, s *Keyspace) []byte {
	records = appendInts(append(records, tagState), s.time, s.entries, s.tombstones.forgotten)
	for _, d := range s.databases {
		records = appendInts(records, d.lastCreation, d.flushedCreation)
	}
	for _, stone := range s.tombstones.queue {
		records = wire.AppendInt(wire.AppendWord(append(records, tagTombstone), stone.hash), stone.version)
	}
	return records
}

func appendValueHeader(records []byte, tag byte, db int, name []byte, value *Value) []byte {
	records = wire.AppendBytes(wire.AppendInt(append(records, tag), db), name)
	return appendInts(records, int(value.kind), value.version, value.deadline)
}

func appendInts(records []byte, numbers ...int) []byte {
	for _, n := range numbers {
		records = wire.AppendInt(records, n)
	}
	return records
}

func appendMember(records []byte, entry board.Entry) []byte {
	return wire.AppendScore(wire.AppendBytes(append(records, tagMember), entry.Member), entry.Score)
}

func appendField(records, field, value []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(append(records, tagField), field), value)
}

func appendText(records, piece []byte) []byte {
	return wire.AppendBytes(append(records, tagText), piece)
}
