package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
)

// sortedSet is the content of a sorted set.
type sortedSet struct {
	set
	// serial tells this sorted set from every other, whatever its name.
	serial int
	header *header // nil for most sorted sets that have no rules
	// ascending and ties repeat two of the rules, because an archive keeps its order and has no rules.
	ascending bool
	ties      rules.Ties
	isArchive bool
}

func newSortedSet(space *keyspace.Keyspace, members board.Board) *sortedSet {
	return &sortedSet{set: set{members}, serial: space.TakeSerial()}
}

// sortedSetOrNew returns the content of a key that is missing or a sorted set. It creates a missing key.
func sortedSetOrNew(key *keyspace.Key) *sortedSet {
	if !key.Exists() {
		key.Create(newSortedSet(key.Space(), board.New(key.Space().Layout())))
	}
	return key.Content().(*sortedSet)
}

// SetScore adds or moves a member that was looked up in Board, and keeps its detail. The key must be
// missing or a sorted set without fields. The caller must call leaderboard.Trim afterwards, since the
// board may have a cap.
func SetScore(key *keyspace.Key, ref *board.Ref, score float64) {
	s := sortedSetOrNew(key)
	setMember(key, &s.Board, ref, &board.Entry{Member: ref.Member, Score: score, Tie: s.takeTie(key.Space()), Detail: ref.Detail})
}

// SetRow is like SetScore, but sets the whole entry except for its tie. A member whose score stays the same keeps its tie.
func SetRow(key *keyspace.Key, ref *board.Ref, entry board.Entry) {
	s := sortedSetOrNew(key)
	entry.Tie = ref.Tie
	if !ref.Found || !board.SameScore(&ref.Entry, &entry) {
		entry.Tie = s.takeTie(key.Space())
	}
	setMember(key, &s.Board, ref, &entry)
}

// Put is like SetRow, but also sets the tie.
func Put(key *keyspace.Key, entry board.Entry) {
	s := sortedSetOrNew(key)
	ref := s.Find(entry.Member)
	setMember(key, &s.Board, &ref, &entry)
}

// takeTie turns the order in which members reach a score into the order that the board sorts by.
func (s *sortedSet) takeTie(space *keyspace.Keyspace) int64 {
	if s.ties == rules.ByMember {
		return 0
	}
	if space.Stamp() != 0 && s.HasSpread() {
		return s.stampedTie(space.Stamp())
	}
	return rules.TieSign(s.ties, s.ascending) * int64(space.TakeSerial())
}

// stampedTie is for a part. The counters of different groups say nothing of which write came first.
func (s *sortedSet) stampedTie(stamp int) int64 {
	return rules.TieSign(s.ties, s.ascending) * int64(stamp+s.header.Spread.TieOffset)
}

// StampedTie is the tie that a write with this stamp would give to a member of a part. It is 0 for any other key.
func StampedTie(key *keyspace.Key, stamp int) int64 {
	if s, ok := key.Content().(*sortedSet); ok && s.ties != rules.ByMember && s.HasSpread() {
		return s.stampedTie(stamp)
	}
	return 0
}

// NextTie is the tie that SetScore would give to a member now.
func NextTie(key *keyspace.Key) int64 {
	if s, ok := key.Content().(*sortedSet); ok && s.ties != rules.ByMember {
		if stamp := key.Space().Stamp(); stamp != 0 && s.HasSpread() {
			return s.stampedTie(stamp)
		}
		return rules.TieSign(s.ties, s.ascending) * int64(key.Space().NextSerial())
	}
	return 0
}

// TakeMembers replaces the members of a key that is missing or a sorted set with those of another
// sorted set, in O(1), and deletes that source. If the source is tied, the key must be tied too.
func TakeMembers(key, source *keyspace.Key) {
	sortedSetOrNew(key)
	exchangeMembers(key, source)
	source.Delete()
}

// MoveMembers empties a board into a missing key, in O(1). The new sorted set has the same order, and
// no rules. If marksArchive is set, it also gets the hidden rows and the config of an archive.
func MoveMembers(source, target *keyspace.Key, marksArchive bool) {
	from, to := source.Content().(*sortedSet), newSortedSet(target.Space(), board.New(target.Space().Layout()))
	to.ascending, to.ties = from.ascending, from.ties
	target.Create(to)
	if marksArchive {
		old := from.header
		replaceHeader(source, &header{BoardConfig: old.BoardConfig})
		replaceHeader(target, &header{old.ForArchive(), old.hidden})
	}
	exchangeMembers(source, target)
}

func exchangeMembers(a, b *keyspace.Key) {
	a.ExchangeItems(b, func() { swap(Board(a), Board(b)) })
}

func (s *sortedSet) Kind() keyspace.Kind { return SortedSet }

func (s *sortedSet) Encoding() string {
	if s.IsPacked() && !ConfigOf(s).Spread.IsSpread() {
		return "listpack"
	}
	return "skiplist"
}

func (s *sortedSet) SizeBytes() int {
	sizeBytes := s.Board.SizeBytes()
	if s.header != nil {
		sizeBytes += s.header.SizeBytes()
	}
	if hidden := s.hidden(); hidden != nil {
		const boardStructBytes = 48
		sizeBytes += boardStructBytes + hidden.SizeBytes()
	}
	return sizeBytes
}

func (s *sortedSet) Release() {
	s.Board.Release()
	if hidden := s.hidden(); hidden != nil {
		hidden.Release()
	}
}

func (s *sortedSet) Clone(space *keyspace.Keyspace) keyspace.Content {
	return s.cloneWith(space, s.Board.Clone())
}

// cloneWith leaves a board's archives with the original. The copy of a sealed archive is not sealed.
func (s *sortedSet) cloneWith(space *keyspace.Keyspace, members board.Board) *sortedSet {
	clone := newSortedSet(space, members)
	clone.ascending, clone.ties, clone.isArchive = s.ascending, s.ties, s.isArchive
	if s.header != nil {
		clone.header = &header{BoardConfig: s.header.BoardConfig}
		clone.header.Archived, clone.header.Spread = nil, nil
		clone.header.Sealed = s.header.Sealed && !s.isArchive
	}
	if hidden := s.hidden(); hidden != nil {
		clone.header.hidden = new(hidden.Clone())
	}
	return clone
}
