// Package schedule finds the times that a cron line names in a time zone.
package schedule

import (
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is a cron line in a zone.
type Schedule struct {
	wall cron.Schedule // works on wall-clock times, which it gets as if they were UTC
	zone *time.Location
}

// Next returns the first scheduled time after a given time, in Unix milliseconds. It returns
// 0 if a line of feature level 1 names none within five years. Any other line always has a next time.
//
// Each wall-clock time counts once. If a change of the clocks repeats a time, its first
// occurrence counts. If a change skips a time, the moment of the change counts.
func (s Schedule) Next(after int) int {
	from := time.UnixMilli(int64(after)).UTC()
	for wall := s.wall.Next(from.Add(s.offsetAt(from))); !wall.IsZero(); wall = s.wall.Next(wall) {
		if at := s.instantOf(wall); at.After(from) {
			return int(at.UnixMilli())
		}
	}
	return 0
}

// nearest returns the scheduled time that is closest to a stored boundary. The two differ if
// the zone's offset has changed since the boundary was computed. If no scheduled time is
// within maxShift, nearest returns the boundary itself.
func (s Schedule) nearest(boundary int) int {
	const maxShift = int(3 * time.Hour / time.Millisecond)
	nearest, distance := boundary, maxShift
	if later := s.Next(boundary - 1); later != 0 && later-boundary <= maxShift {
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

// instantOf converts a wall-clock time to the moment at which it counts; see Next.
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
