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
	config *rules.BoardConfig // nil unless the sorted set has rules
	// ascending and ties repeat two of the rules, because an archive keeps its order and has no rules.
	ascending bool
	ties      rules.Ties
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

// SetScore adds or moves a member that was looked up in Board. The key must be missing or a
// sorted set. The caller must call leaderboard.Trim afterwards, since the board may have a cap.
func SetScore(key *keyspace.Key, ref *board.Ref, score float64) {
	s := sortedSetOrNew(key)
	var tie int64
	if s.ties != rules.ByMember {
		tie = s.tieFor(key.Space().TakeSerial())
	}
	setMember(key, &s.Board, ref, score, tie)
}

// NextTie is the tie that SetScore would give to a member now.
func NextTie(key *keyspace.Key) int64 {
	if s, ok := key.Content().(*sortedSet); ok && s.ties != rules.ByMember {
		return s.tieFor(key.Space().NextSerial())
	}
	return 0
}

// tieFor turns the order in which members reached a score into the order that the board sorts by.
func (s *sortedSet) tieFor(serial int) int64 {
	if (s.ties == rules.FirstToScore) == s.ascending {
		return int64(serial)
	}
	return -int64(serial)
}

// TakeMembers replaces the members of a key that is missing or a sorted set with those of another
// sorted set, in O(1), and deletes that source. If the source is tied, the key must be tied too.
func TakeMembers(key, source *keyspace.Key) {
	sortedSetOrNew(key)
	exchangeMembers(key, source)
	source.Delete()
}

// MoveMembers empties a sorted set into a missing key, in O(1). The new sorted set has the same order, and no rules.
func MoveMembers(source, target *keyspace.Key) {
	from, to := source.Content().(*sortedSet), newSortedSet(target.Space(), board.New(target.Space().Layout()))
	to.ascending, to.ties = from.ascending, from.ties
	target.Create(to)
	exchangeMembers(source, target)
}

func exchangeMembers(a, b *keyspace.Key) {
	a.ExchangeItems(b, func() { swap(Board(a), Board(b)) })
}

func (s *sortedSet) Kind() keyspace.Kind { return SortedSet }

func (s *sortedSet) Encoding() string {
	if s.IsPacked() {
		return "listpack"
	}
	return "skiplist"
}

func (s *sortedSet) SizeBytes() int { return s.Board.SizeBytes() + s.config.SizeBytes() }

func (s *sortedSet) Clone(space *keyspace.Keyspace) keyspace.Content {
	return s.cloneWith(space, s.Board.Clone())
}

func (s *sortedSet) cloneWith(space *keyspace.Keyspace, members board.Board) *sortedSet {
	clone := newSortedSet(space, members)
	clone.config, clone.ascending, clone.ties = s.config.WithoutArchives(), s.ascending, s.ties
	return clone
}
