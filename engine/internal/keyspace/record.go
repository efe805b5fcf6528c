package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// A snapshot is a run of records, each led by a tag. Items follow the record of
// their value. Those of a large value come in many runs, between which the
// records of small values may stand.
const (
	tagState      = iota + 1 // time, entries, serial, forgotten version; two creations for each database
	tagSmallValue            // database, key, kind, version, deadline; for a sorted set, traits and serial
	tagLargeValue            // the same, for the value that tagResume goes back to
	tagResume
	tagMember // member, score; in ascending order
	tagEnd
	tagField       // field, value
	tagText        // the next piece of a string
	tagTombstone   // hash, version; oldest first
	tagTiedMember  // member, score, tie
	tagLeague      // the fields of a League, right after its value
	tagMemberCount // of a large board, before its members
)

func appendState(records []byte, s *Keyspace) []byte {
	records = appendInts(append(records, tagState), s.time, s.entries, s.serial, s.tombstones.forgotten)
	for _, d := range s.databases {
		records = appendInts(records, d.lastCreation, d.flushedCreation)
	}
	for _, stone := range s.tombstones.queue {
		records = wire.AppendInt(wire.AppendWord(append(records, tagTombstone), stone.hash), stone.version)
	}
	return records
}

func readState(r *wire.Reader, s *Keyspace) {
	s.time, s.entries, s.serial, s.tombstones.forgotten = r.Int(), r.Int(), r.Int(), r.Int()
	for _, d := range s.databases {
		d.lastCreation, d.flushedCreation = r.Int(), r.Int()
	}
}

func appendValueHeader(records []byte, tag byte, db int, name []byte, value *Value) []byte {
	records = wire.AppendBytes(wire.AppendInt(append(records, tag), db), name)
	if records = appendInts(records, int(value.kind), value.version, value.deadline); value.kind == SortedSet {
		records = appendInts(records, int(value.traits), value.serial)
	}
	if l := value.league; l != nil {
		records = wire.AppendBytes(wire.AppendBytes(wire.AppendFlag(append(records, tagLeague), l.Ascending), l.Cron), l.Zone)
		records = appendInts(records, int(l.Ties), int(l.Keep), l.Cap, l.Archives-AllArchives, l.Season, l.NextReset, len(l.archived))
		for _, a := range l.archived {
			records = wire.AppendInt(wire.AppendBytes(records, a.name), a.serial)
		}
	}
	return records
}

// valueHeader is a value's record, as it is read.
type valueHeader struct {
	db    int
	name  []byte
	Value // without content
}

func readValueHeader(r *wire.Reader) (h valueHeader) {
	h.db, h.name = r.IntBelow(ownDatabase+1), r.Bytes()
	if h.kind, h.version, h.deadline = Kind(r.IntBelow(int(kindCount))), r.Int(), r.Int(); h.kind == SortedSet {
		h.traits, h.serial = traits(r.IntBelow(int(LastToScore+1)<<1)), r.Int()
	}
	if len(r.Data) == 0 || r.Data[0] != tagLeague {
		return h
	}
	r.Int()
	l := &League{Rules: Rules{Ascending: r.Flag(), Cron: string(r.Bytes()), Zone: string(r.Bytes())}}
	l.Ties, l.Keep = Ties(r.IntBelow(int(LastToScore)+1)), Keep(r.IntBelow(int(KeepSum)+1))
	l.Cap, l.Archives, l.Season, l.NextReset = r.Int(), r.Int()+AllArchives, r.Int(), r.Int()
	for range r.IntBelow(len(r.Data) + 1) {
		l.archived = append(l.archived, archive{string(r.Bytes()), r.Int()})
	}
	h.league = l
	return h
}

func readMember(tag int, r *wire.Reader) board.Entry {
	entry := board.Entry{Member: r.Bytes(), Score: r.Score()}
	if tag == tagTiedMember {
		entry.Tie = int64(r.Word())
	}
	return entry
}

func appendInts(records []byte, numbers ...int) []byte {
	for _, n := range numbers {
		records = wire.AppendInt(records, n)
	}
	return records
}

func appendMember(records []byte, entry board.Entry) []byte {
	if entry.Tie != 0 {
		return wire.AppendWord(wire.AppendScore(wire.AppendBytes(append(records, tagTiedMember), entry.Member), entry.Score), uint64(entry.Tie))
	}
	return wire.AppendScore(wire.AppendBytes(append(records, tagMember), entry.Member), entry.Score)
}

func appendField(records, field, value []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(append(records, tagField), field), value)
}

func appendText(records, piece []byte) []byte {
	return wire.AppendBytes(append(records, tagText), piece)
}
