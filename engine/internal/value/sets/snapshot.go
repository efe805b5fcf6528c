package sets

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/names"
	"rankd/engine/internal/wire"
)

// The header of a sorted set is its order and its serial. A set has no header.
const (
	tagMember      = 5  // member, score; in ascending order
	tagTiedMember  = 10 // member, score, tie; only in a sorted set
	tagConfig      = 11 // a rules.BoardConfig; it ends the header of a sorted set that has rules
	tagMemberCount = 12 // the length of a large board; it comes before the members

	tagRun = keyspace.FirstItemTag // many members of a large board; see snapshot_run.go
)

// SetType describes sets to the keyspace.
func SetType() keyspace.Type {
	return keyspace.Type{
		Kind:          Set,
		Name:          "set",
		Expand:        expandSet,
		ReadHeader:    func(_ *wire.Reader, layout *board.Layout) keyspace.Content { return &set{board.New(layout)} },
		NewItemLoader: newMemberLoader,
		DigestItems:   digestMembers,
	}
}

// SortedSetType describes sorted sets to the keyspace.
func SortedSetType() keyspace.Type {
	return keyspace.Type{
		Kind:          SortedSet,
		Name:          "zset",
		Expand:        expandSortedSet,
		ReadHeader:    readSortedSetHeader,
		NewItemLoader: newMemberLoader,
		DigestItems:   digestMembers,
	}
}

func (s *set) AppendHeader(records []byte) []byte { return records }

func (s *sortedSet) AppendHeader(records []byte) []byte {
	records = wire.AppendInt(wire.AppendInt(records, s.order()), s.serial)
	if s.config != nil {
		records = s.config.AppendTo(append(records, tagConfig))
	}
	return records
}

func readSortedSetHeader(r *wire.Reader, layout *board.Layout) keyspace.Content {
	order, serial := r.IntBelow(int(rules.LastToScore+1)<<1), r.Int()
	s := sortedSetWith(order, serial, board.New(layout))
	if keyspace.TakeTag(r, tagConfig) {
		s.config = rules.ReadBoardConfig(r)
	}
	return s
}

func (s *set) AppendItems(records []byte) []byte {
	for entry := range s.All() {
		records = appendMember(records, entry)
	}
	return records
}

func appendMember(records []byte, entry board.Entry) []byte {
	if entry.Tie == 0 {
		return wire.AppendScore(wire.AppendBytes(append(records, tagMember), entry.Member), entry.Score)
	}
	records = wire.AppendScore(wire.AppendBytes(append(records, tagTiedMember), entry.Member), entry.Score)
	return wire.AppendUint64(records, uint64(entry.Tie))
}

// readMember returns false if the next record is not a member, or is malformed.
func readMember(r *wire.Reader) (entry board.Entry, ok bool) {
	switch {
	case keyspace.TakeTag(r, tagMember):
		entry = board.Entry{Member: r.Bytes(), Score: r.Score()}
	case keyspace.TakeTag(r, tagTiedMember):
		entry = board.Entry{Member: r.Bytes(), Score: r.Score(), Tie: int64(r.Uint64())}
	default:
		return entry, false
	}
	return entry, r.Err == nil
}

// readMemberCount returns 0 if the next record is not a count.
func readMemberCount(r *wire.Reader) int {
	if !keyspace.TakeTag(r, tagMemberCount) {
		return 0
	}
	return r.IntBelow(board.MaxLen + 1)
}

// ReadMembers visits the members at the front of a snapshot's records, lowest first. A member
// is valid only during its visit.
func ReadMembers(r *wire.Reader, visit func(board.Entry)) {
	readMemberCount(r)
	for entry, ok := readMember(r); ok; entry, ok = readMember(r) {
		visit(entry)
	}
	if keyspace.TakeTag(r, tagRun) {
		buffer := make([]byte, names.MaxNumberedBytes)
		for _, entry := range readRun(r, nil) {
			visit(entry.Decode(buffer))
		}
	}
}

// newMemberLoader collects the members of a step first, because appending many at once is the quick way to build a board.
func newMemberLoader() keyspace.ItemLoader {
	var members []board.Entry
	var run []board.CodedEntry
	return func(r *wire.Reader, content keyspace.Content) {
		b := boardOf(content)
		b.StartAppending(readMemberCount(r))
		members = members[:0]
		allowsTies := content.Kind() == SortedSet
		for entry, ok := readMember(r); ok; entry, ok = readMember(r) {
			if entry.Tie != 0 && !allowsTies {
				r.Fail()
				return
			}
			members = append(members, entry)
		}
		b.Append(members)
		if keyspace.TakeTag(r, tagRun) {
			run = readRun(r, run[:0])
			if !allowsTies && slices.ContainsFunc(run, func(entry board.CodedEntry) bool { return entry.Tie != 0 }) {
				r.Fail()
				return
			}
			b.AppendCoded(run)
		}
	}
}

func (s *set) FinishLoading() { s.FinishAppending() }

// digestMembers hashes each member as a record of its own, and leaves out the count. Only a board
// that is not packed has a count and runs.
func digestMembers(r *wire.Reader, digest *keyspace.Digest) {
	var record []byte
	ReadMembers(r, func(entry board.Entry) {
		record = appendMember(record[:0], entry)
		digest.AddInOrder(record)
	})
}

func (s *set) Freeze(level int) keyspace.Walk {
	if s.IsPacked() {
		return nil
	}
	return &walk{frozen: s.Board.Freeze(), members: s.Len(), writesRuns: level >= runLevel}
}

type walk struct {
	frozen              *board.Frozen
	members             int
	started, writesRuns bool
}

func (w *walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	if !w.started {
		records = wire.AppendInt(append(records, tagMemberCount), w.members)
		w.started = true
	}
	if w.writesRuns {
		run := runWriter{records: append(records, tagRun)}
		done = w.frozen.Step(maxItems, func(entry *board.CodedEntry) bool {
			run.add(entry)
			return len(run.records) < sizeBytes
		})
		return wire.AppendInt(run.records, endOfRun), done
	}
	buffer := make([]byte, names.MaxNumberedBytes)
	done = w.frozen.Step(maxItems, func(entry *board.CodedEntry) bool {
		records = appendMember(records, entry.Decode(buffer))
		return len(records) < sizeBytes
	})
	return records, done
}

func (w *walk) Abandon() { w.frozen.Abandon() }
