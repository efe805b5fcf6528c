package schedule

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// field is one field of a cron line, which is a list of terms.
type field struct {
	name, allowed string
	// addTerm adds a term to the schedule, and reports whether the term is valid.
	addTerm func(term string) bool
}

// fieldsOf returns the six fields that fill a schedule, in their order in a line.
func fieldsOf(s *extendedSchedule) []field {
	plain := func(set *uint64, option cron.ParseOption) func(string) bool {
		return func(term string) bool { return addPlainTerm(set, option, term) }
	}
	const forms = "*, a list, a rising range or a step"
	return []field{
		{"second", "0-59, " + forms, plain(&s.clock.Second, cron.Second)},
		{"minute", "0-59, " + forms, plain(&s.clock.Minute, cron.Minute)},
		{"hour", "0-23, " + forms, plain(&s.clock.Hour, cron.Hour)},
		{"day of the month", "1-31, L (the last day), " + forms, s.addDayOfMonth},
		{"month", "1-12, JAN-DEC, " + forms, plain(&s.months, cron.Month)},
		{"day of the week", "0-7, SUN-SAT, a day with #1 to #5 or L (as in MON#1 or FRIL), " + forms, s.addDayOfWeek},
	}
}

// parse skips empty terms, as the library does.
func (f field) parse(text string) error {
	terms := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	if len(terms) == 0 {
		return f.refuse(text)
	}
	for _, term := range terms {
		if !f.addTerm(term) {
			return f.refuse(term)
		}
	}
	return nil
}

func (f field) refuse(text string) error {
	return fmt.Errorf("the %s must be %s, not %s", f.name, f.allowed, quote(text))
}

// addPlainTerm lets the library read a term, so that the term means the same at every level.
func addPlainTerm(set *uint64, option cron.ParseOption, term string) bool {
	parsed, err := cron.NewParser(option).Parse(term)
	if err != nil {
		return false
	}
	spec := parsed.(*cron.SpecSchedule)
	*set |= map[cron.ParseOption]uint64{
		cron.Second: spec.Second, cron.Minute: spec.Minute, cron.Hour: spec.Hour,
		cron.Dom: spec.Dom, cron.Month: spec.Month, cron.Dow: spec.Dow,
	}[option]
	return true
}

func (s *extendedSchedule) addDayOfMonth(term string) bool {
	if strings.EqualFold(term, "L") {
		s.lastDay = true
		return true
	}
	return addPlainTerm(&s.days, cron.Dom, term)
}

func (s *extendedSchedule) addDayOfWeek(term string) bool {
	if addPlainTerm(&s.weekdays, cron.Dow, term) {
		return true
	}
	if day, nth, found := strings.Cut(term, "#"); found {
		n, err := strconv.Atoi(nth)
		return err == nil && 1 <= n && n <= len(s.nthWeekdays) && addWeekday(&s.nthWeekdays[n-1], day)
	}
	if day, found := strings.CutSuffix(strings.ToUpper(term), "L"); found {
		return addWeekday(&s.lastWeekdays, day)
	}
	return s.addRangeToSeven(term)
}

// secondSunday is the other number of Sunday, which the library does not know.
const secondSunday = 7

// parseWeekday reads a single day as a number from 0 to 7.
func parseWeekday(text string) (day int, ok bool) {
	if n, err := strconv.Atoi(text); err == nil && n == secondSunday {
		return n, true
	}
	var set uint64
	if strings.ContainsAny(text, "*?-/") || !addPlainTerm(&set, cron.Dow, text) {
		return 0, false
	}
	return bits.TrailingZeros64(set), true
}

func addWeekday(set *uint64, text string) bool {
	day, ok := parseWeekday(text)
	if ok {
		*set |= weekdayBit(day)
	}
	return ok
}

func weekdayBit(day int) uint64 {
	if day == secondSunday {
		return 1 << time.Sunday
	}
	return 1 << day
}

// addRangeToSeven reads a term such as 7, 5-7 or MON-7/2.
func (s *extendedSchedule) addRangeToSeven(term string) bool {
	span, stepText, hasStep := strings.Cut(term, "/")
	if !hasStep {
		stepText = "1"
	}
	firstText, lastText, isRange := strings.Cut(span, "-")
	if !isRange {
		lastText = firstText
	}
	first, ok := parseWeekday(firstText)
	last, _ := parseWeekday(lastText)
	step, err := strconv.Atoi(stepText)
	if !ok || last != secondSunday || err != nil || step < 1 {
		return false
	}
	for day := first; day <= last; day++ {
		if (day-first)%step == 0 {
			s.weekdays |= weekdayBit(day)
		}
	}
	return true
}
