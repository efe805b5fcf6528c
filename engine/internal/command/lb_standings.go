package command

import (
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
)

// standings is a board as the LB commands see it. A place counts from 0 at the best.
type standings struct {
	*board.Board
	ascending bool
	format    score.Format
}

func standingsOf(key *keyspace.Key) standings {
	return standings{sets.Board(key), sets.IsAscending(key), sets.Config(key).Format}
}

// flip converts between a place and the board's own rank, which counts from the lowest score.
func (s standings) flip(n int) int {
	if s.ascending {
		return n
	}
	return s.Len() - 1 - n
}

func (s standings) placeOf(ref *board.Ref) int { return s.flip(s.Rank(ref)) }

func (s standings) at(place int) board.Entry { return s.At(s.flip(place)) }

// places yields the members at the places [from, to), best first.
func (s standings) places(from, to int) iter.Seq[board.Entry] {
	if s.ascending {
		return s.Range(from, to, false)
	}
	return s.Range(s.Len()-to, s.Len()-from, true)
}

// style says how equal scores are ranked.
type style int

const (
	ordinal     style = iota // 1, 2, 3, 4
	competition              // 1, 2, 2, 4
	dense                    // 1, 2, 2, 3
)

var styleNames = []string{"ordinal", "competition", "dense"}

// rankAt gives the rank that players see, from 1, for the member that has this place and entry.
func (s standings) rankAt(place int, entry board.Entry, style style) int {
	switch {
	case style == competition && s.ascending:
		return 1 + s.CountBelowScore(entry, false)
	case style == competition:
		return 1 + s.Len() - s.CountBelowScore(entry, true)
	case style == dense && s.ascending:
		return 1 + s.DistinctBelow(place)
	case style == dense:
		return 1 + s.DistinctBelow(s.Len()-1) - s.DistinctBelow(s.flip(place))
	}
	return 1 + place
}
