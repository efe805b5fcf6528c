package keyspace

import (
	"bytes"
)

// Ties says who of two equal scores ranks better. The numbers are stored.
type Ties uint8

// The choices.
const (
	ByMember Ties = iota
	FirstToScore
	LastToScore
)

// Keep says what a submitted score does to the one before. The numbers are stored.
type Keep uint8

// The choices.
const (
	KeepBest Keep = iota
	KeepLatest
	KeepSum
)

// AllArchives is the value of Rules.Archives that drops none.
const AllArchives = -1

// Rules are what LB.CREATE sets.
type Rules struct {
	Ascending  bool
	Ties       Ties
	Keep       Keep
	Cap        int // 0 for none
	Cron, Zone string
	Archives   int
}

// League is the rules of a board, and where its seasons stand. It is replaced, never changed.
type League struct {
	Rules
	Season    int
	NextReset int       // Unix milliseconds, or 0
	archived  []archive // oldest first
}

// archive is a board's claim to a key. The serial tells whether something else has taken the name since.
type archive struct {
	name   string
	serial int
}

// traits say how a sorted set is read. An archive keeps them, without the rules.
type traits uint8

// The bits above ascending hold the Ties.
const ascending traits = 1

func traitsOf(rules Rules) traits {
	if rules.Ascending {
		return traits(rules.Ties)<<1 | ascending
	}
	return traits(rules.Ties) << 1
}

var plainLeague = League{Rules: Rules{Archives: AllArchives}}

// League is the key's league, for reading only. That of an ordinary key has the
// default rules and season 0.
func (k *Key) League() *League {
	if k.value == nil || k.value.league == nil {
		return &plainLeague
	}
	return k.value.league
}

// HasRules reports whether the key is a board that LB.CREATE has made or adopted.
func (k *Key) HasRules() bool { return k.League() != &plainLeague }

// IsAscending reports whether the lowest score is the best.
func (k *Key) IsAscending() bool { return k.traits()&ascending != 0 }

// Ties says how the key orders equal scores.
func (k *Key) Ties() Ties { return Ties(k.traits() >> 1) }

// IsTied reports whether equal scores may be out of the order of their names.
func (k *Key) IsTied() bool { return k.Ties() != ByMember }

func (k *Key) traits() traits {
	if k.value == nil {
		return 0
	}
	return k.value.traits
}

// SetRules makes a board of a key that is missing or a sorted set. One that is tied must stay so.
func (k *Key) SetRules(rules Rules) {
	k.changeOrCreate(SortedSet)
	k.setLeague(&League{Rules: rules, Season: k.freeSeason(1), NextReset: k.space.nextReset(rules)}, traitsOf(rules))
	k.Trim()
}

func (k *Key) setLeague(league *League, traits traits) {
	value, d := k.change(), k.database()
	if trial := k.space.trial; trial != nil {
		name, oldLeague, oldTraits := bytes.Clone(k.name), value.league, value.traits
		trial.note(len(name), func() { d.setLeague(name, value, oldLeague, oldTraits) })
	}
	d.setLeague(k.name, value, league, traits)
}

// NextTie is the tie that a member would get for a new score.
func (k *Key) NextTie() int64 {
	switch ties := k.Ties(); {
	case ties == ByMember:
		return 0
	case (ties == FirstToScore) == k.IsAscending():
		return int64(k.space.serial + 1)
	}
	return -int64(k.space.serial + 1)
}

// Trim takes the worst members off a board that is past its cap.
func (k *Key) Trim() {
	limit, n := k.League().Cap, k.Board().Len()
	switch {
	case limit == 0 || n <= limit:
	case k.IsAscending():
		k.RemoveRange(limit, n)
	default:
		k.RemoveRange(0, n-limit)
	}
}

// TakeMembers gives a key that is missing or a sorted set the members of another, in
// place of its own and in O(1), and deletes that. If the source is tied, the key must be.
func (k *Key) TakeMembers(source *Key) {
	k.changeOrCreate(SortedSet)
	k.swapBoards(source)
	source.Delete()
}

func (k *Key) swapBoards(other *Key) {
	a, b := k.change().board(), other.change().board()
	swap := func() { *a, *b = *b, *a }
	if swap(); k.space.trial != nil {
		k.space.trial.note(0, swap)
	} else {
		k.space.countLater(k)
		k.space.countLater(other)
	}
}

func (l *League) sizeBytes() int {
	if l == nil {
		return 0
	}
	const structBytes, archiveBytes = 112, 56
	return structBytes + len(l.Cron) + len(l.Zone) + len(l.archived)*archiveBytes
}

// withoutArchives is for a board that leaves its archives behind.
func (l *League) withoutArchives() *League {
	if l == nil {
		return nil
	}
	return &League{Rules: l.Rules, Season: l.Season, NextReset: l.NextReset}
}

func (l *League) nextReset() int {
	if l == nil {
		return 0
	}
	return l.NextReset
}
