package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// A snapshot is a run of records, each led by a tag. Items follow the record of
// their value. Those of a large value come in many runs, between which the
// records of small values may stand.
const (
	tagState      = iota + 1 // the log's time
	tagSmallValue            // database, key, kind
	tagLargeValue            // the same, for the value that tagResume goes back to
	tagResume
	tagMember // member, score; in ascending order
	tagEnd
)

func appendState(records []byte, s *Keyspace) []byte {
	return wire.AppendInt(append(records, tagState), s.time)
}

func appendValueHeader(records []byte, tag byte, db int, name []byte, value *Value) []byte {
	records = wire.AppendInt(append(records, tag), db)
	return append(wire.AppendBytes(records, name), byte(value.kind))
}

func appendMember(records []byte, entry board.Entry) []byte {
	return wire.AppendScore(wire.AppendBytes(append(records, tagMember), entry.Member), entry.Score)
}
