// Package rules defines the rules and the season that are stored with a board. It is separate
// from package leaderboard, which enforces them, so that a sorted set can hold them.
package rules

import (
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/wire"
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

// Rules are what LB.CREATE sets.
type Rules struct {
	Ascending  bool
	Ties       Ties
	Keep       Keep
	Cap        int    // the most members, or 0 for no limit
	Cron, Zone string // when seasons end; both are empty if the board has no schedule
	Archives   int    // the number of past seasons to keep
}

// Schedule returns the cron line with its zone.
func (r *Rules) Schedule() schedule.Line { return schedule.Line{Cron: r.Cron, Zone: r.Zone} }

// BoardConfig is the rules of a board and the state of its seasons. Once a board holds a
// BoardConfig it is only ever replaced, so that the undo log can keep the old one.
type BoardConfig struct {
	Rules
	Season    int
	NextReset int       // when the season ends, in Unix milliseconds, or 0
	Archived  []Archive // oldest first
}

// Archive refers to the key that holds a past season. The serial of its sorted set shows
// whether another value has taken the name since.
type Archive struct {
	Name   string
	Serial int
}

// SizeBytes is the memory that the config holds. It is 0 for nil.
func (c *BoardConfig) SizeBytes() int {
	if c == nil {
		return 0
	}
	const structBytes, archiveBytes = 112, 56
	return structBytes + len(c.Cron) + len(c.Zone) + len(c.Archived)*archiveBytes
}

// WithoutArchives returns the config for a board that leaves its archives behind. It returns nil for nil.
func (c *BoardConfig) WithoutArchives() *BoardConfig {
	if c == nil {
		return nil
	}
	return &BoardConfig{Rules: c.Rules, Season: c.Season, NextReset: c.NextReset}
}

// AppendTo encodes the config for a snapshot.
func (c *BoardConfig) AppendTo(records []byte) []byte {
	records = wire.AppendFlag(records, c.Ascending)
	records = wire.AppendBytes(wire.AppendBytes(records, c.Cron), c.Zone)
	// Archives is stored with an offset, because a stored number cannot be negative.
	for _, n := range []int{int(c.Ties), int(c.Keep), c.Cap, c.Archives - AllArchives, c.Season, c.NextReset, len(c.Archived)} {
		records = wire.AppendInt(records, n)
	}
	for _, archive := range c.Archived {
		records = wire.AppendInt(wire.AppendBytes(records, archive.Name), archive.Serial)
	}
	return records
}

// ReadBoardConfig reads what AppendTo wrote.
func ReadBoardConfig(r *wire.Reader) *BoardConfig {
	c := new(BoardConfig)
	c.Ascending = r.Flag()
	c.Cron, c.Zone = string(r.Bytes()), string(r.Bytes())
	c.Ties, c.Keep = Ties(r.IntBelow(int(LastToScore)+1)), Keep(r.IntBelow(int(KeepSum)+1))
	c.Cap, c.Archives = r.Int(), r.Int()+AllArchives
	c.Season, c.NextReset = r.Int(), r.Int()
	for range r.IntBelow(len(r.Data) + 1) {
		c.Archived = append(c.Archived, Archive{string(r.Bytes()), r.Int()})
	}
	return c
}
