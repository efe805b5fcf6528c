package schedule

import (
	"math"
	"time"

	"github.com/robfig/cron/v3"
)

// starBit is how the library marks a set that came from * or ?, which leaves its field unrestricted.
const starBit = 1 << 63

// maxGapYears is the longest wait for any day. A fifth Monday of February comes every 28 years,
// or after 40 years across a century that has no leap day.
const maxGapYears = 40

// extendedSchedule is a line of feature level 2. It picks the days, and the library picks the
// time of day. Each set has one bit for each value.
type extendedSchedule struct {
	clock        cron.SpecSchedule // matches every day
	months, days uint64
	lastDay      bool
	weekdays     uint64
	nthWeekdays  [5]uint64 // the weekdays that match at their first to fifth occurrence in a month
	lastWeekdays uint64
}

func newExtendedSchedule() *extendedSchedule {
	const all = math.MaxUint64
	return &extendedSchedule{clock: cron.SpecSchedule{Dom: all, Month: all, Dow: all, Location: time.UTC}}
}

// Next returns the first time after a time in UTC, or the zero time if the line names none.
func (s *extendedSchedule) Next(after time.Time) time.Time {
	earliest := s.clock.Next(after)
	year, month, fromDay := earliest.Date()
	for i := range 12*maxGapYears + 1 {
		first := time.Date(year, month+time.Month(i), 1, 0, 0, 0, 0, time.UTC)
		if day, found := s.firstDayIn(first, fromDay); found {
			midnight := first.AddDate(0, 0, day-1)
			if midnight.After(earliest) {
				return s.clock.Next(midnight.Add(-time.Second))
			}
			return earliest
		}
		fromDay = 1
	}
	return time.Time{}
}

// firstDayIn searches the month that starts at first, from a day on.
func (s *extendedSchedule) firstDayIn(first time.Time, fromDay int) (day int, found bool) {
	if !has(s.months, int(first.Month())) {
		return 0, false
	}
	monthDays := first.AddDate(0, 1, -1).Day()
	for day := fromDay; day <= monthDays; day++ {
		if s.matches(day, (int(first.Weekday())+day-1)%7, monthDays) {
			return day, true
		}
	}
	return 0, false
}

// matches follows cron's rule: if both day fields are restricted, a day needs to match only one.
func (s *extendedSchedule) matches(day, weekday, monthDays int) bool {
	byDay := has(s.days, day) || s.lastDay && day == monthDays
	byWeekday := has(s.weekdays|s.nthWeekdays[(day-1)/7], weekday) || has(s.lastWeekdays, weekday) && day+7 > monthDays
	if (s.days|s.weekdays)&starBit != 0 {
		return byDay && byWeekday
	}
	return byDay || byWeekday
}

func has(set uint64, value int) bool { return set&(1<<value) != 0 }
