package leaderboard

import (
	"bytes"
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
)

// Conversion turns the rows that suit one config into rows that suit another. It depends on nothing
// but the row, so a large board can be converted ahead of time. Conversions are comparable.
type Conversion struct {
	from, to  score.Format
	tieFactor int64 // 1 keeps the order of ties, -1 reverses it, and 0 orders them by name
	history   historyChange
	period    int // the period for startHistory, or the first period that ageHistory keeps
}

type historyChange uint8

const (
	keepHistory  historyChange = iota
	startHistory               // The whole score counts as gained in one period.
	ageHistory
	dropHistory
)

// Arrival is for the rows that a board adopts or loads. They keep their order among ties, if the board has one.
func Arrival(from, to *rules.BoardConfig) Conversion {
	c := Conversion{from: from.Format, to: to.Format, tieFactor: 1}
	if from.Ties != rules.ByMember && to.Ties == rules.ByMember {
		c.tieFactor = 0
	}
	if to.Window > 0 {
		c.history, c.period = startHistory, to.Period
	}
	return c
}

// Alteration is for the rows of a board whose rules change. Who reached a score first stays known.
func Alteration(from, to *rules.BoardConfig) Conversion {
	c := Arrival(from, to)
	if from.Ties != rules.ByMember {
		c.tieFactor = rules.TieSign(from.Ties, from.Ascending) * rules.TieSign(to.Ties, to.Ascending)
	}
	switch {
	case from.Window == 0:
	case to.Window == 0:
		c.history = dropHistory
	case to.Window < from.Window:
		c.history, c.period = ageHistory, to.FirstPeriod()
	default:
		c.history, c.period = keepHistory, 0
	}
	return c
}

// Turn is for the rows of a board whose window moves on by some periods.
func Turn(config *rules.BoardConfig, periods int) Conversion {
	return Conversion{from: config.Format, to: config.Format, tieFactor: 1, history: ageHistory, period: config.FirstPeriod() + periods}
}

// ChangesRows reports whether the conversion does anything.
func (c Conversion) ChangesRows() bool {
	return c.from != c.to || c.tieFactor != 1 || c.history != keepHistory
}

// Apply converts an entry. The result's detail is in buffer, if it fits. It returns false for a
// row that has nothing left in the window.
func (c Conversion) Apply(entry board.Entry, buffer []byte) (converted board.Entry, stays bool) {
	row := c.from.RowOf(&entry)
	var history [64]byte // This is enough for one period.
	switch c.history {
	case keepHistory:
	case startHistory:
		row.History = c.to.StartHistory(history[:], c.period, row.Score)
	case dropHistory:
		row.History = nil
	case ageHistory:
		row.History, row.Score, _ = c.from.Since(row.History, c.period) // Every stored history can be summed.
		if len(row.History) == 0 {
			return board.Entry{}, false
		}
	}
	return c.to.Entry(entry.Member, entry.Tie*c.tieFactor, &row, buffer), true
}

// Build makes a board of converted entries.
func (c Conversion) Build(layout *board.Layout, batches iter.Seq[[]board.Entry]) board.Board {
	return board.BuildUnsorted(layout, func(yield func(board.Entry) bool) {
		var buffer []byte
		for entry := range board.Flatten(batches) {
			converted, stays := c.Apply(entry, buffer)
			if stays && !yield(converted) {
				return
			}
			if cap(converted.Detail) > cap(buffer) {
				buffer = converted.Detail
			}
		}
	})
}

// Rewrite converts all rows of a key. It takes over converted, which is nil or else holds the result for the visible rows.
func (c Conversion) Rewrite(key *keyspace.Key, converted *board.Board) {
	if converted == nil && (!c.ChangesRows() || sets.CountRows(key) == 0) {
		return
	}
	if converted == nil {
		converted = new(c.Build(key.Space().Layout(), sets.Board(key).Batches()))
	}
	sets.ReplaceMembers(key, *converted)
	hidden := c.HiddenRows(key)
	ClearHidden(key)
	for _, entry := range hidden {
		sets.PutHidden(key, entry)
	}
}

// HiddenRows returns converted copies of a key's hidden rows.
func (c Conversion) HiddenRows(key *keyspace.Key) (rows []board.Entry) {
	for entry := range sets.Hidden(key).All() {
		if converted, stays := c.Apply(entry.Clone(), nil); stays {
			rows = append(rows, converted)
		}
	}
	return rows
}

// ClearHidden removes the hidden rows of a key.
func ClearHidden(key *keyspace.Key) {
	for n := sets.Hidden(key).Len(); n > 0; n-- {
		sets.RemoveHidden(key, bytes.Clone(sets.Hidden(key).At(n-1).Member))
	}
}
