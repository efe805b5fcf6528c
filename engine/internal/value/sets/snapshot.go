package sets

import (
	"cmp"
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
	tagConfig      = 11 // a rules.BoardConfig; it follows the serial of a sorted set that has one
	tagMemberCount = 12 // the length of a large board; it comes before the members

	// Feature level 2 adds these.
	tagRun            = keyspace.FirstItemTag     // many members of a large board; see snapshot_run.go
	tagDetailedMember = keyspace.FirstItemTag + 1 // member, score, tie, detail; only in a sorted set
	tagExtension      = keyspace.FirstItemTag + 2 // the rest of the config, which it follows
	tagHidden         = keyspace.FirstItemTag + 3 // comes before each hidden member; these end the header
	tagDetailedRun    = keyspace.FirstItemTag + 4 // a run of a board that has details
	tagSpread         = tagHeader + 1             // a rules.Spread; it follows the config and its extension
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
	h, hidden := s.header, cmp.Or(s.hidden(), &emptyBoard)
	// An archive may have a header that holds nothing, and whether it does must not show in its digest.
	if h == nil || !h.HasRules() && !h.HasExtension() && hidden.Len() == 0 && h.Spread == nil {
		return records
	}
	records = h.AppendTo(append(records, tagConfig))
	if h.HasExtension() {
		records = h.AppendExtension(append(records, tagExtension))
	}
	if h.Spread != nil {
		records = h.Spread.AppendTo(append(records, tagSpread))
	}
	for entry := range hidden.All() {
		records = AppendMember(append(records, tagHidden), entry)
	}
	return records
}

func readSortedSetHeader(r *wire.Reader, layout *board.Layout) keyspace.Content {
	order, serial := r.IntBelow(2*archiveBit), r.Int()
	s := sortedSetWith(order, serial, board.New(layout))
	if s.ties > rules.LastToScore {
		r.Fail()
	}
	if !keyspace.TakeTag(r, tagConfig) {
		return s
	}
	s.header = new(header)
	s.header.Read(r)
	if keyspace.TakeTag(r, tagExtension) {
		s.header.ReadExtension(r)
	}
	if keyspace.TakeTag(r, tagSpread) {
		s.header.Spread = rules.ReadSpread(r)
	}
	var hidden []board.Entry
	for keyspace.TakeTag(r, tagHidden) {
		entry, ok := ReadMember(r)
		if !ok || !suits(&entry, int(s.header.Format.Len), true) {
			r.Fail()
			return s
		}
		hidden = append(hidden, entry)
	}
	if len(hidden) > 0 {
		s.header.hidden = new(board.New(layout))
		s.header.hidden.PutAll(hidden)
	}
	return s
}

func (s *set) AppendItems(records []byte) []byte {
	for entry := range s.All() {
		records = AppendMember(records, entry)
	}
	return records
}

// AppendMember encodes an entry as a snapshot does.
func AppendMember(records []byte, entry board.Entry) []byte {
	tag := byte(tagMember)
	if len(entry.Detail) > 0 {
		tag = tagDetailedMember
	} else if entry.Tie != 0 {
		tag = tagTiedMember
	}
	records = wire.AppendScore(wire.AppendBytes(append(records, tag), entry.Member), entry.Score)
	if tag != tagMember {
		records = wire.AppendUint64(records, uint64(entry.Tie))
	}
	if tag == tagDetailedMember {
		records = wire.AppendBytes(records, []byte(entry.Detail))
	}
	return records
}

func readDetail(r *wire.Reader) board.Detail {
	detail := board.Detail(r.Bytes())
	if !detail.IsValid() {
		r.Fail()
		return nil
	}
	return detail
}

// ReadMember returns false if the next record is not a member, or is malformed.
func ReadMember(r *wire.Reader) (entry board.Entry, ok bool) {
	switch {
	case keyspace.TakeTag(r, tagMember):
		entry = board.Entry{Member: r.Bytes(), Score: r.Score()}
	case keyspace.TakeTag(r, tagTiedMember):
		entry = board.Entry{Member: r.Bytes(), Score: r.Score(), Tie: int64(r.Uint64())}
	case keyspace.TakeTag(r, tagDetailedMember):
		entry = board.Entry{Member: r.Bytes(), Score: r.Score(), Tie: int64(r.Uint64()), Detail: readDetail(r)}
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
	for entry, ok := ReadMember(r); ok; entry, ok = ReadMember(r) {
		visit(entry)
	}
	if run := readRun(r, nil); len(run) > 0 {
		buffer := make([]byte, names.MaxNumberedBytes)
		for _, entry := range run {
			visit(entry.Decode(buffer))
		}
	}
}

// newMemberLoader collects the members of a step first, because appending many at once is the quick way to build a board.
func newMemberLoader() keyspace.ItemLoader {
	var members []board.Entry
	var run []board.CodedEntry
	return func(r *wire.Reader, content keyspace.Content) {
		b := BoardOf(content)
		b.StartAppending(readMemberCount(r))
		members = members[:0]
		allowsTies := content.Kind() == SortedSet
		for entry, ok := ReadMember(r); ok; entry, ok = ReadMember(r) {
			if entry.Tie != 0 && !allowsTies {
				r.Fail()
				return
			}
			members = append(members, entry)
		}
		b.Append(members)
		run = readRun(r, run[:0])
		if !allowsTies && slices.ContainsFunc(run, func(entry board.CodedEntry) bool { return entry.Tie != 0 }) {
			r.Fail()
			return
		}
		b.AppendCoded(run)
	}
}

func (s *set) FinishLoading() { s.FinishAppending() }

// digestMembers hashes each member as a record of its own, and leaves out the count. Only a board
// that is not packed has a count and runs.
func digestMembers(r *wire.Reader, digest *keyspace.Digest) {
	var record []byte
	ReadMembers(r, func(entry board.Entry) {
		record = AppendMember(record[:0], entry)
		digest.AddInOrder(record)
	})
}

func (s *set) Freeze(level int) keyspace.Walk {
	if s.IsPacked() {
		return nil
	}
	return &walk{frozen: s.Board.Freeze(), members: s.Len(), writesRuns: level >= runLevel, hasDetails: s.HasDetails()}
}

type walk struct {
	frozen                          *board.Frozen
	members                         int
	started, writesRuns, hasDetails bool
}

func (w *walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	if !w.started {
		records = wire.AppendInt(append(records, tagMemberCount), w.members)
		w.started = true
	}
	if w.writesRuns {
		run := startRun(records, w.hasDetails)
		done = w.frozen.Step(maxItems, func(entry *board.CodedEntry) bool {
			run.add(entry)
			return len(run.records) < sizeBytes
		})
		return run.finish(), done
	}
	buffer := make([]byte, names.MaxNumberedBytes)
	done = w.frozen.Step(maxItems, func(entry *board.CodedEntry) bool {
		records = AppendMember(records, entry.Decode(buffer))
		return len(records) < sizeBytes
	})
	return records, done
}

func (w *walk) Abandon() { w.frozen.Abandon() }
