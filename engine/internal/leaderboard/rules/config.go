package rules

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/wire"
)

// BoardConfig is the rules of a board and the state of its seasons. Once a board holds a
// BoardConfig it is only ever replaced, so that the undo log can keep the old one.
//
// An archive has no rules. If it has a config at all, then that is of season 0, and only says how to
// read its scores and whether it is sealed.
type BoardConfig struct {
	Rules
	Season    int
	NextReset int       // when the season ends, in Unix milliseconds, or 0
	Period    int       // rises with each period of a window; unlike Season, it skips no number
	Archived  []Archive // oldest first
	Spread    *Spread   // nil unless the key is the head or a part of a spread board
}

// Archive refers to the key that holds a past season. The serial of its sorted set shows
// whether another value has taken the name since.
type Archive struct {
	Name   string
	Serial int
}

// HasRules reports whether the config is that of a board, as opposed to an archive or a plain sorted set.
func (c *BoardConfig) HasRules() bool { return c.Season != 0 }

// IsReadOnly reports whether the config is that of a sealed archive.
func (c *BoardConfig) IsReadOnly() bool { return c.Sealed && !c.HasRules() }

// FirstPeriod is the oldest period of the window.
func (c *BoardConfig) FirstPeriod() int { return c.Period - int(c.Window) + 1 }

// ForArchive returns the config for an archive of the board.
func (c *BoardConfig) ForArchive() BoardConfig {
	archive := BoardConfig{Rules: Rules{Ascending: c.Ascending, Ties: c.Ties, Sealed: c.Sealed, Format: c.Format, Archives: AllArchives}}
	archive.SetScoring(Scoring{Names: c.Scoring().Names})
	return archive
}

// SizeBytes is the memory that the config holds.
func (c *BoardConfig) SizeBytes() int {
	const structBytes, archiveBytes = 112, 56
	return structBytes + len(c.Archived)*archiveBytes + c.Spread.sizeBytes()
}

// AppendTo encodes the part of the config that feature level 1 has.
func (c *BoardConfig) AppendTo(records []byte) []byte {
	line := c.Schedule()
	records = wire.AppendFlag(records, c.Ascending)
	records = wire.AppendBytes(wire.AppendBytes(records, line.Cron), line.Zone)
	// Archives is stored with an offset, because a stored number cannot be negative.
	for _, n := range []int{int(c.Ties), int(c.Keep), c.Cap, c.Archives - AllArchives, c.Season, c.NextReset, len(c.Archived)} {
		records = wire.AppendInt(records, n)
	}
	for _, archive := range c.Archived {
		records = wire.AppendInt(wire.AppendBytes(records, archive.Name), archive.Serial)
	}
	return records
}

// Read reads what AppendTo wrote.
func (c *BoardConfig) Read(r *wire.Reader) {
	c.Ascending = r.Flag()
	c.SetSchedule(schedule.Line{Cron: string(r.Bytes()), Zone: string(r.Bytes())})
	c.Ties, c.Keep = Ties(r.IntBelow(int(LastToScore)+1)), Keep(r.IntBelow(int(KeepSum)+1))
	c.Cap, c.Archives = r.Int(), r.Int()+AllArchives
	c.Season, c.NextReset = r.Int(), r.Int()
	for range r.IntBelow(len(r.Data) + 1) {
		c.Archived = append(c.Archived, Archive{string(r.Bytes()), r.Int()})
	}
}

// HasExtension reports whether the config holds anything that AppendTo leaves out.
func (c *BoardConfig) HasExtension() bool {
	return c.Sealed || c.Format.Len > 0 || c.Window > 0 || c.Period > 0 || c.HasScoring()
}

// AppendExtension encodes the part of the config that came with feature level 2.
func (c *BoardConfig) AppendExtension(records []byte) []byte {
	records = wire.AppendFlag(records, c.Sealed)
	for _, n := range []int{int(c.Format.Len), int(c.Format.Reversed), int(c.Window), c.Period} {
		records = wire.AppendInt(records, n)
	}
	scoring := c.Scoring()
	for _, name := range scoring.Names[:c.Format.Len] {
		records = wire.AppendBytes(records, name)
	}
	for _, limit := range []Limit{scoring.Min, scoring.Max} {
		records = c.Format.AppendBinary(wire.AppendFlag(records, limit.IsSet), limit.Score)
	}
	return records
}

// ReadExtension reads what AppendExtension wrote.
func (c *BoardConfig) ReadExtension(r *wire.Reader) {
	c.Sealed = r.Flag()
	c.Format = score.Format{Len: uint8(r.IntBelow(board.MaxFields + 1)), Reversed: uint8(r.IntBelow(1 << board.MaxFields))}
	c.Window, c.Period = int16(r.IntBelow(MaxWindow+1)), r.Int()
	var scoring Scoring
	for i := range c.Format.Len {
		scoring.Names[i] = string(r.Bytes())
	}
	scoring.Min = Limit{r.Flag(), c.Format.Read(r)}
	scoring.Max = Limit{r.Flag(), c.Format.Read(r)}
	c.SetScoring(scoring)
}
