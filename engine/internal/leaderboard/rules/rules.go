// Package rules defines the rules and the season that are stored with a board. It is separate
// from package leaderboard, which enforces them, so that a sorted set can hold them.
package rules

import (
	"unique"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/schedule"
)

// Ties says which of two members with equal scores ranks better. Snapshots store the numbers.
type Ties uint8

// The choices for Ties.
const (
	ByMember Ties = iota
	FirstToScore
	LastToScore
)

// Keep says how a submitted score combines with the member's previous score. Snapshots store the numbers.
type Keep uint8

// The choices for Keep.
const (
	KeepBest Keep = iota
	KeepLatest
	KeepSum
)

// AllArchives is the value of Rules.Archives for a board that deletes none of its archives.
const AllArchives = -1

// MaxWindow is the most periods that a window has. A row's whole history then fits in its detail.
const MaxWindow = 366

// Rules are what LB.CREATE sets. They are comparable. Few boards have a schedule or a Scoring, and
// those that do tend to have the same, so both are interned.
type Rules struct {
	Ascending bool // of a board with fields, the direction of the first
	Ties      Ties
	Keep      Keep
	Sealed    bool // the board's archives are read-only
	Format    score.Format
	Window    int16 // the number of periods whose sum the board holds, or 0
	Cap       int   // the most members, or 0 for no limit
	Archives  int   // the number of past seasons to keep

	schedule unique.Handle[schedule.Line]
	scoring  unique.Handle[Scoring]
}

// Scoring is the names of a board's fields, and the limits on a submitted score.
type Scoring struct {
	Names    [board.MaxFields]string
	Min, Max Limit
}

// Limit is a bound on each field of a score.
type Limit struct {
	IsSet bool
	score.Score
}

// Default returns the rules of a sorted set that has none.
func Default() Rules { return Rules{Archives: AllArchives} }

// Schedule says when seasons end. It is zero if the board has no schedule.
func (r *Rules) Schedule() schedule.Line { return valueOf(r.schedule) }

// SetSchedule is the inverse of Schedule.
func (r *Rules) SetSchedule(line schedule.Line) { r.schedule = intern(line) }

// HasScoring reports whether Scoring is other than zero.
func (r *Rules) HasScoring() bool { return r.scoring != unique.Handle[Scoring]{} }

// Scoring returns the names and limits.
func (r *Rules) Scoring() Scoring { return valueOf(r.scoring) }

// SetScoring is the inverse of Scoring.
func (r *Rules) SetScoring(scoring Scoring) { r.scoring = intern(scoring) }

// TieSign is +1 if a member that reaches a score later sorts higher among its ties, -1 if it
// sorts lower, and 0 if ties are by name.
func TieSign(ties Ties, ascending bool) int64 {
	switch {
	case ties == ByMember:
		return 0
	case (ties == FirstToScore) == ascending:
		return +1
	default:
		return -1
	}
}

func intern[T comparable](value T) (handle unique.Handle[T]) {
	var zero T
	if value != zero {
		handle = unique.Make(value)
	}
	return handle
}

func valueOf[T comparable](handle unique.Handle[T]) (value T) {
	if handle != (unique.Handle[T]{}) {
		value = handle.Value()
	}
	return value
}
