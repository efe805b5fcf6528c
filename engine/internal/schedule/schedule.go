// Package schedule finds the times that a cron line names in a time zone.
package schedule

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is a cron line in a zone.
type Schedule struct {
	wall cron.Schedule // is given wall-clock times as if they were UTC
	zone *time.Location
}

// Parse takes five fields, six with seconds first, or a name such as "@weekly".
func Parse(line string, zone *time.Location) (Schedule, error) {
	const maxBytes = 256
	switch {
	case len(line) > maxBytes:
		return Schedule{}, errors.New("it is too long")
	case strings.Contains(line, "TZ="):
		return Schedule{}, errors.New("give the zone with TZ")
	case strings.HasPrefix(line, "@every"):
		return Schedule{}, errors.New("@every names no fixed times")
	}
	wall, err := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse(line)
	if err != nil {
		return Schedule{}, err
	}
	// The library would search for years, second by second, for a field with no value.
	if s, ok := wall.(*cron.SpecSchedule); !ok || min(s.Second, s.Minute, s.Hour, s.Dom, s.Month, s.Dow) == 0 || wall.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Schedule{}, errors.New("it names no time that exists")
	}
	return Schedule{wall, zone}, nil
}

// Next is the first time after another, in Unix milliseconds, or 0 if there is
// none within five years. Each wall-clock time counts once: one that a change of
// the clocks repeats, the first time round, and one that it skips, at the change.
func (s Schedule) Next(after int) int {
	from := time.UnixMilli(int64(after)).UTC()
	for wall := s.wall.Next(from.Add(s.offsetAt(from))); !wall.IsZero(); wall = s.wall.Next(wall) {
		if at := s.instantOf(wall); at.After(from) {
			return int(at.UnixMilli())
		}
	}
	return 0
}

// nearest finds the time that a boundary has become, after the zone's offset was changed.
// It returns the boundary itself if the schedule names that time, or none within reach.
func (s Schedule) nearest(boundary int) int {
	const reach = int(3 * time.Hour / time.Millisecond)
	nearest, distance := boundary, reach
	if later := s.Next(boundary - 1); later != 0 && later-boundary <= reach {
		nearest, distance = later, later-boundary
	}
	for earlier := s.Next(boundary - distance); earlier != 0 && earlier < boundary; earlier = s.Next(earlier) {
		nearest = earlier
	}
	return nearest
}

func (s Schedule) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (s Schedule) instantOf(wall time.Time) time.Time {
	const day = 24 * time.Hour
	before, after := s.offsetAt(wall.Add(-day)), s.offsetAt(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if at := wall.Add(-offset); s.offsetAt(at) == offset {
			return at
		}
	}
	change, _ := wall.Add(-before).In(s.zone).ZoneBounds()
	return change
}
