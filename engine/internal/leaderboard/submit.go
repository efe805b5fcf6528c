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
	"rankd/engine/internal/notify"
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
	// SkipsRanks leaves the ranks of the outcome at 0.
	SkipsRanks bool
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
	_, err := s.combine(key, config, &ref, new(score.Row), nil)
	if sets.Board(key).Len()+joining >= board.MaxLen {
		err = cmp.Or(err, ErrTooMany)
	}
	return err
}

// combine applies the rules to the submission and the member's present row, and puts the result in a row that
// is zero. It reports whether the submission is kept.
func (s *Submission) combine(key *keyspace.Key, config *rules.BoardConfig, ref *board.Ref, row *score.Row, buffer []byte) (isKept bool, err error) {
	if err := CheckWrite(key, config, s.Member); err != nil {
		return false, err
	}
	if config.HasScoring() {
		if err := checkLimits(config, s.Score); err != nil {
			return false, err
		}
	}
	row.Number = ref.Score
	if len(ref.Detail) > 0 {
		*row = config.Format.RowOf(&ref.Entry)
	}
	switch {
	case config.Keep == rules.KeepSum:
		err = gain(config, row, &s.Score, buffer)
	case config.Keep == rules.KeepBest && ref.Found && !isBetter(config.Format.Compare(&s.Score, &row.Score), sets.IsAscending(key)):
		return false, nil
	default:
		row.Score = s.Score
	}
	if s.HasData {
		row.Data = s.Data
	}
	return true, err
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
func gain(config *rules.BoardConfig, row *score.Row, amount *score.Score, buffer []byte) error {
	var ok bool
	if config.Window > 0 {
		row.History, row.Score, ok = config.Format.Gain(row.History, config.Period, *amount, buffer)
	} else {
		ok = config.Format.Add(&row.Score, amount)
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

// Submit applies a submission to a key that is missing or a sorted set, and sets the outcome. It takes the result
// of ConfigFor. After an error nothing has changed.
func (s *Submission) Submit(key *keyspace.Key, config *rules.BoardConfig, buffers *Buffers, outcome *Outcome) error {
	if !key.Exists() { // A template's period means nothing to a new board, so the board must exist before the row is made.
		if err := s.Check(key, config, 0); err != nil {
			return err
		}
		Open(key, config)
		config = sets.Config(key)
	}
	var row score.Row
	members, ascending := sets.Board(key), sets.IsAscending(key)
	ref := members.Find(s.Member)
	isKept, err := s.combine(key, config, &ref, &row, buffers.history[:])
	if err != nil {
		return err
	}
	previousRank := 0
	if ref.Found && !s.SkipsRanks {
		previousRank = rankFromBest(members, members.Rank(&ref), ascending)
	}
	outcome.Format, outcome.Score = config.Format, row.Score
	outcome.Rank, outcome.PreviousRank, outcome.Changed = previousRank, previousRank, false
	if !isKept {
		return nil
	}
	entry := config.Format.Entry(s.Member, sets.NextTie(key), &row, buffers.detail[:])
	keepsScore := ref.Found && board.SameScore(&ref.Entry, &entry)
	switch {
	case keepsScore && bytes.Equal(ref.Detail, entry.Detail), !ref.Found && missesCap(key, entry):
		return nil
	case !ref.Found && members.Len() == board.MaxLen:
		return ErrTooMany
	}
	sets.SetRow(key, &ref, entry)
	key.Notify(notify.SortedSet, "lb.submit")
	Trim(key)
	outcome.Rank, members = 0, sets.Board(key)
	if s.SkipsRanks {
		outcome.Changed = !keepsScore && (config.Cap == 0 || members.Find(s.Member).Found)
		return nil
	}
	if rank, isOnBoard := members.RankOf(s.Member); isOnBoard {
		outcome.Rank, outcome.Changed = rankFromBest(members, rank, ascending), !keepsScore
	}
	return nil
}

// rankFromBest converts a board's own rank, which counts from 0 at the lowest score, to that of an Outcome.
func rankFromBest(members *board.Board, rank int, ascending bool) int {
	if ascending {
		return rank + 1
	}
	return members.Len() - rank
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
	err := gain(config, &row, &score.Score{Number: amount}, nil)
	return config.Format.Entry(ref.Member, 0, &row, nil), err
}

// SetData changes only the data of a member that was found.
func SetData(key *keyspace.Key, ref *board.Ref, data []byte) {
	format := sets.Config(key).Format
	if row := format.RowOf(&ref.Entry); !bytes.Equal(row.Data, data) {
		row.Data = data
		sets.SetRow(key, ref, format.Entry(ref.Member, 0, &row, nil))
		key.Notify(notify.SortedSet, "lb.setdata")
	}
}
