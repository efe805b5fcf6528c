package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/wire"
)

// The header of a sorted set is its order and its serial. A set has no header.
const (
	tagMember      = 5  // member, score; in ascending order
	tagTiedMember  = 10 // member, score, tie; only in a sorted set
	tagConfig      = 11 // a rules.BoardConfig; it ends the header of a sorted set that has rules
	tagMemberCount = 12 // the length of a large board; it comes before the members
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

// ReadMembers visits the members at the front of a snapshot's records, lowest first.
func ReadMembers(r *wire.Reader, visit func(board.Entry)) {
	readMemberCount(r)
	for entry, ok := readMember(r); ok; entry, ok = readMember(r) {
		visit(entry)
	}
}

// newMemberLoader collects each run of members first, because appending many at once is the quick way to build a board.
func newMemberLoader() keyspace.ItemLoader {
	var members []board.Entry
	return func(r *wire.Reader, content keyspace.Content) {
		b := boardOf(content)
		b.Reserve(readMemberCount(r))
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
	}
}

// digestMembers leaves out the count, because only a board that is not packed has one.
func digestMembers(r *wire.Reader, digest *keyspace.Digest) {
	readMemberCount(r)
	start := r.Data
	ReadMembers(r, func(board.Entry) {})
	digest.AddInOrder(keyspace.ReadSince(r, start))
}

func (s *set) Freeze() keyspace.Walk {
	if s.IsPacked() {
		return nil
	}
	return &walk{frozen: s.Board.Freeze(), members: s.Len()}
}

type walk struct {
	frozen  *board.Frozen
	members int
	started bool
}

func (w *walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	if !w.started {
		records = wire.AppendInt(append(records, tagMemberCount), w.members)
		w.started = true
	}
	done = w.frozen.Step(maxItems, func(entry board.Entry) bool {
		records = appendMember(records, entry)
		return len(records) < sizeBytes
	})
	return records, done
}

func (w *walk) Abandon() { w.frozen.Abandon() }
