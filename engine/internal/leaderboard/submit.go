package leaderboard

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
)

// Buffers spare most submissions an allocation for their row.
type Buffers struct{ history, detail [256]byte }

// ErrScoreNaN is the error of adding infinities with opposite signs.
var ErrScoreNaN = errors.New("ERR resulting score is not a number (NaN)")

// Submission is a score that a member has made.
type Submission struct {
	Member  []byte
	Score   score.Score
	Data    []byte
	HasData bool // Without data, the row keeps what it has.
}

// Outcome is the reply to a submission. A rank counts from 1, and 0 means that the member is not on the board.
type Outcome struct {
	Format             score.Format
	Score              score.Score
	Rank, PreviousRank int
	Changed            bool
}

// Check returns the error that Submit would return. It takes the result of ConfigFor, and the number of
// members that may join the board first.
func (s *Submission) Check(key *keyspace.Key, config *rules.BoardConfig, joining int) error {
	ref := sets.Board(key).Find(s.Member)
	_, _, err := s.combine(key, config, &ref, nil)
	if sets.Board(key).Len()+joining >= board.MaxLen {
		err = cmp.Or(err, ErrTooMany)
	}
	return err
}

// combine applies the rules to the submission and the member's present row. It reports whether the submission is kept.
func (s *Submission) combine(key *keyspace.Key, config *rules.BoardConfig, ref *board.Ref, buffer []byte) (row score.Row, isKept bool, err error) {
	if err := CheckWrite(key, config, s.Member); err != nil {
		return row, false, err
	}
	if config.HasScoring() {
		if err := checkLimits(config, s.Score); err != nil {
			return row, false, err
		}
	}
	if ref.Found {
		row = config.Format.RowOf(&ref.Entry)
	}
	switch {
	case config.Keep == rules.KeepSum:
		err = gain(config, &row, s.Score, buffer)
	case config.Keep == rules.KeepBest && ref.Found && !isBetter(config.Format.Compare(s.Score, row.Score), sets.IsAscending(key)):
		return row, false, nil
	default:
		row.Score = s.Score
	}
	if s.HasData {
		row.Data = s.Data
	}
	return row, true, err
}

func isBetter(order int, ascending bool) bool { return order != 0 && (order < 0) == ascending }

func checkLimits(config *rules.BoardConfig, submitted score.Score) error {
	switch limits := config.Scoring(); {
	case limits.Min.IsSet && score.AnyBelow(submitted, limits.Min.Score):
		return fmt.Errorf("OUTOFRANGE the score is below the board's MIN of %s", config.Format.AppendText(nil, limits.Min.Score))
	case limits.Max.IsSet && score.AnyBelow(limits.Max.Score, submitted):
		return fmt.Errorf("OUTOFRANGE the score is above the board's MAX of %s", config.Format.AppendText(nil, limits.Max.Score))
	}
	return nil
}

// gain adds an amount to a row. On a board with a window, the row's new history is in buffer if it fits.
func gain(config *rules.BoardConfig, row *score.Row, amount score.Score, buffer []byte) error {
	var ok bool
	if config.Window > 0 {
		row.History, row.Score, ok = config.Format.Gain(row.History, config.Period, amount, buffer)
	} else {
		row.Score, ok = score.Add(row.Score, amount)
	}
	switch {
	case ok:
		return nil
	case config.Format.Len > 0:
		return errors.New("ERR the sum would overflow a field, which is a signed 64-bit integer")
	default:
		return ErrScoreNaN
	}
}

// Submit applies a submission to a key that is missing or a sorted set. It takes the result of ConfigFor.
// After an error nothing has changed.
func (s *Submission) Submit(key *keyspace.Key, config *rules.BoardConfig, buffers *Buffers) (Outcome, error) {
	if !key.Exists() { // A template's period means nothing to a new board, so the board must exist before the row is made.
		if err := s.Check(key, config, 0); err != nil {
			return Outcome{}, err
		}
		Open(key, config)
		config = sets.Config(key)
	}
	ref := sets.Board(key).Find(s.Member)
	row, isKept, err := s.combine(key, config, &ref, buffers.history[:])
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Format: config.Format, Score: row.Score, PreviousRank: rankOf(key, &ref)}
	outcome.Rank = outcome.PreviousRank
	if !isKept {
		return outcome, nil
	}
	entry := config.Format.Entry(s.Member, sets.NextTie(key), &row, buffers.detail[:])
	keepsScore := ref.Found && board.SameScore(&ref.Entry, &entry)
	switch {
	case keepsScore && bytes.Equal(ref.Detail, entry.Detail), !ref.Found && missesCap(key, entry):
		return outcome, nil
	case !ref.Found && sets.Board(key).Len() == board.MaxLen:
		return Outcome{}, ErrTooMany
	}
	sets.SetRow(key, &ref, entry)
	Trim(key)
	ref = sets.Board(key).Find(s.Member)
	outcome.Rank, outcome.Changed = rankOf(key, &ref), ref.Found && !keepsScore
	return outcome, nil
}

func rankOf(key *keyspace.Key, ref *board.Ref) int {
	switch members := sets.Board(key); {
	case !ref.Found:
		return 0
	case sets.IsAscending(key):
		return members.Rank(ref) + 1
	default:
		return members.Len() - members.Rank(ref)
	}
}

// missesCap reports whether a new entry would be the worst of a full board.
func missesCap(key *keyspace.Key, entry board.Entry) bool {
	members, config := sets.Board(key), sets.Config(key)
	switch {
	case config.Cap == 0 || members.Len() < config.Cap:
		return false
	case config.Ascending:
		return board.Compare(entry, members.At(members.Len()-1)) > 0
	default:
		return board.Compare(entry, members.At(0)) <= 0
	}
}

// SetScore is sets.SetScore for any board without fields. On a board with a window, the whole score
// counts as gained in the running period.
func SetScore(key *keyspace.Key, ref *board.Ref, number float64) {
	if config := sets.Config(key); config.Window > 0 {
		row := score.Row{Score: score.Score{Number: number}, Data: score.DataOf(&ref.Entry)}
		row.History = config.Format.StartHistory(nil, config.Period, row.Score)
		sets.SetRow(key, ref, config.Format.Entry(ref.Member, 0, &row, nil))
	} else {
		sets.SetScore(key, ref, number)
	}
}

// Increment returns the entry of a member of a board with a window, after it has gained an amount.
func Increment(key *keyspace.Key, ref *board.Ref, amount float64) (board.Entry, error) {
	config := sets.Config(key)
	row := config.Format.RowOf(&ref.Entry)
	err := gain(config, &row, score.Score{Number: amount}, nil)
	return config.Format.Entry(ref.Member, 0, &row, nil), err
}

// SetData changes only the data of a member that was found.
func SetData(key *keyspace.Key, ref *board.Ref, data []byte) {
	format := sets.Config(key).Format
	if row := format.RowOf(&ref.Entry); !bytes.Equal(row.Data, data) {
		row.Data = data
		sets.SetRow(key, ref, format.Entry(ref.Member, 0, &row, nil))
	}
}
