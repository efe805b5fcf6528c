package schedule

import "rankd/engine/internal/wire"

// Line is a cron line with the name of its zone.
type Line struct{ Cron, Zone string }

// Calendar holds the season boundaries that one log entry needs. The leader computes
// them and logs them with the entry, so that replay does not depend on zone data.
//
// A boundary that the entry lacks comes from the zone data of level 1, which is the
// same in every version. The zero value is empty, and so is a nil Calendar.
type Calendar struct {
	// Computing is set on the leader until the entry is complete. Meanwhile the
	// calendar computes what it is asked for from the current zone data, and keeps it.
	Computing bool

	seasons     map[Line][]season
	corrections map[boundary]int
	// confirmed caches the boundaries that Correct has found to be right, since many boards share a schedule.
	confirmed map[boundary]bool
}

// season says that end is the first boundary after any time in [start, end). An end of 0
// means that no boundary follows start.
type season struct{ start, end int }

type boundary struct {
	Line
	time int
}

// Next returns the first boundary of a line after a time, as Schedule.Next does.
// It fails if the zone or the cron line is not valid.
func (c *Calendar) Next(line Line, after int) (int, error) {
	zoneData := level1Zones
	if c != nil {
		for _, s := range c.seasons[line] {
			if s.start <= after && (after < s.end || s.end == 0) {
				return s.end, nil
			}
		}
		if c.Computing {
			zoneData = currentZones
		}
	}
	times, err := zoneData.parse(line)
	if err != nil {
		return 0, err
	}
	next := times.Next(after)
	if c != nil && c.Computing {
		c.addSeason(line, season{after, next})
	}
	return next, nil
}

// Correct returns the time that a stored boundary should have. The two differ when
// the zone's rules have changed since the boundary was computed.
func (c *Calendar) Correct(line Line, stored int) int {
	b := boundary{line, stored}
	if corrected, found := c.corrections[b]; found {
		return corrected
	}
	if !c.Computing || c.confirmed[b] {
		return stored
	}
	if times, err := currentZones.parse(line); err == nil {
		if nearest := times.nearest(stored); nearest != stored {
			c.addCorrection(b, nearest)
			return nearest
		}
	}
	if c.confirmed == nil {
		c.confirmed = map[boundary]bool{}
	}
	c.confirmed[b] = true
	return stored
}

// HasCorrections reports whether Correct has found a boundary to change.
func (c *Calendar) HasCorrections() bool { return c != nil && len(c.corrections) > 0 }

func (c *Calendar) addSeason(line Line, s season) {
	if c.seasons == nil {
		c.seasons = map[Line][]season{}
	}
	c.seasons[line] = append(c.seasons[line], s)
}

func (c *Calendar) addCorrection(from boundary, to int) {
	if c.corrections == nil {
		c.corrections = map[boundary]int{}
	}
	c.corrections[from] = to
}

// A stored calendar is a sequence of records that ends with tagEnd. Each record is a tag, a cron
// line, a zone and two times.
const (
	tagEnd        = iota
	tagSeason     // the season's start and end
	tagCorrection // the stored boundary and the correct one
	tagCount
)

// AppendTo encodes the calendar for Read.
func (c *Calendar) AppendTo(data []byte) []byte {
	if c == nil {
		return append(data, tagEnd)
	}
	appendRecord := func(tag byte, line Line, first, second int) {
		data = wire.AppendBytes(wire.AppendBytes(append(data, tag), line.Cron), line.Zone)
		data = wire.AppendInt(wire.AppendInt(data, first), second)
	}
	for line, seasons := range c.seasons { // The order of lines has no effect.
		for _, s := range seasons {
			appendRecord(tagSeason, line, s.start, s.end)
		}
	}
	for from, to := range c.corrections {
		appendRecord(tagCorrection, from.Line, from.time, to)
	}
	return append(data, tagEnd)
}

// Read decodes a calendar. It returns nil for an empty one.
func Read(r *wire.Reader) (c *Calendar) {
	for tag := r.IntBelow(tagCount); tag != tagEnd; tag = r.IntBelow(tagCount) {
		if c == nil {
			c = new(Calendar)
		}
		line, first, second := Line{string(r.Bytes()), string(r.Bytes())}, r.Int(), r.Int()
		if tag == tagSeason {
			c.addSeason(line, season{first, second})
		} else {
			c.addCorrection(boundary{line, first}, second)
		}
	}
	return c
}
