package probe

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/wire"
)

// State is what all parts of a board have in common. The answers to one query must all be of one state.
type State struct {
	Version, Season, Period int
	Ascending               bool
	Ties                    rules.Ties
	Format                  score.Format
}

func (s *State) appendTo(data []byte) []byte {
	for _, n := range [...]int{s.Version, s.Season, s.Period, int(s.Ties), int(s.Format.Len), int(s.Format.Reversed)} {
		data = wire.AppendInt(data, n)
	}
	return wire.AppendFlag(data, s.Ascending)
}

func (s *State) read(r *wire.Reader) {
	s.Version, s.Season, s.Period = r.Int(), r.Int(), r.Int()
	s.Ties = rules.Ties(r.IntBelow(int(rules.LastToScore) + 1))
	s.Format = score.Format{Len: uint8(r.IntBelow(board.MaxFields + 1)), Reversed: uint8(r.IntBelow(1 << board.MaxFields))}
	s.Ascending = r.Flag()
}
