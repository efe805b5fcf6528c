package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// term is a term of a day field, with what it means.
type term struct {
	text     string
	matches  func(day time.Time) bool
	isLevel2 bool
}

func everyDay(time.Time) bool { return true }

func drawDayOfMonth(t *rapid.T) term {
	n := rapid.IntRange(1, 29).Draw(t, "day")
	return rapid.SampledFrom([]term{
		{"L", func(d time.Time) bool { return d.AddDate(0, 0, 1).Day() == 1 }, true},
		{fmt.Sprint(n), func(d time.Time) bool { return d.Day() == n }, false},
		{fmt.Sprint(n, "-31"), func(d time.Time) bool { return d.Day() >= n }, false},
		{"*/10", func(d time.Time) bool { return d.Day()%10 == 1 }, false},
	}).Draw(t, "term")
}

func drawDayOfWeek(t *rapid.T) term {
	day, n := rapid.IntRange(0, 7).Draw(t, "weekday"), rapid.IntRange(1, 5).Draw(t, "n")
	name := fmt.Sprint(day)
	if day < 7 && rapid.Bool().Draw(t, "byName") {
		name = strings.ToUpper(time.Weekday(day).String()[:3])
	}
	is := func(d time.Time) bool { return int(d.Weekday()) == day%7 }
	inMonth := func(d time.Time, weeks int) bool { return d.AddDate(0, 0, 7*weeks).Month() == d.Month() }
	steps := func(last, step int) func(time.Time) bool {
		days := []time.Weekday{time.Weekday(day % 7)}
		for i := day + step; i <= last; i += step {
			days = append(days, time.Weekday(i%7))
		}
		return func(d time.Time) bool { return slices.Contains(days, d.Weekday()) }
	}
	return rapid.SampledFrom([]term{
		{fmt.Sprint(name, "#", n), func(d time.Time) bool { return is(d) && inMonth(d, 1-n) && !inMonth(d, -n) }, true},
		{name + "L", func(d time.Time) bool { return is(d) && !inMonth(d, 1) }, true},
		{name, is, day == 7},
		{name + "-7", steps(7, 1), true},
		{fmt.Sprint(name, "-7/", n), steps(7, n), true},
		{fmt.Sprint(name, "/", n), steps(6, n), day == 7},
	}).Draw(t, "term")
}

// drawList joins up to three terms, and gives * for none.
func drawList(t *rapid.T, draw func(*rapid.T) term) term {
	terms := rapid.SliceOfN(rapid.Custom(draw), 0, 3).Draw(t, "terms")
	if len(terms) == 0 {
		return term{"*", everyDay, false}
	}
	var texts []string
	for _, each := range terms {
		texts = append(texts, each.text)
	}
	return term{
		strings.Join(texts, ","),
		func(d time.Time) bool {
			return slices.ContainsFunc(terms, func(each term) bool { return each.matches(d) })
		},
		slices.ContainsFunc(terms, func(each term) bool { return each.isLevel2 }),
	}
}

func TestDaysMatchADayByDayModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		days, weekdays := drawList(t, drawDayOfMonth), drawList(t, drawDayOfWeek)
		monthStep := rapid.SampledFrom([]int{1, 5, 12}).Draw(t, "monthStep")
		line := fmt.Sprintf("0,59 30 0,23 %s 2/%d %s", days.text, monthStep, weekdays.text)
		if rapid.Bool().Draw(t, "lowerCase") {
			line = strings.ToLower(line)
		}
		matches := func(d time.Time) bool {
			switch {
			case d.Month() == time.January || int(d.Month()-2)%monthStep != 0:
				return false
			case days.text == "*" || weekdays.text == "*":
				return days.matches(d) && weekdays.matches(d)
			}
			return days.matches(d) || weekdays.matches(d)
		}
		s, err := Parse(line, time.UTC)
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if got := NeedsLevel2(line); got != (days.isLevel2 || weekdays.isLevel2) {
			t.Fatalf("NeedsLevel2(%q) is %t", line, got)
		}
		const dayMillis = 86_400_000
		after := (20_000+rapid.IntRange(0, 3000).Draw(t, "startDay"))*dayMillis + rapid.IntRange(0, dayMillis).Draw(t, "startTime")
		for day, checked := after/dayMillis*dayMillis, 0; checked < 20 && day < 45_000*dayMillis; day += dayMillis {
			if !matches(time.UnixMilli(int64(day)).UTC()) {
				continue
			}
			for _, seconds := range []int{1800, 1859, 84_600, 84_659} {
				if want := day + 1000*seconds; want > after {
					if got := s.Next(after); got != want {
						t.Fatalf("%q after %d: got %d, want %d", line, after, got, want)
					}
					after = want
					checked++
				}
			}
		}
	})
}

func TestTheRarestDaysAreFoundThroughAWholeCalendarCycle(t *testing.T) {
	for weekday := range 7 {
		s, err := Parse(fmt.Sprintf("0 0 * 2 %d#5", weekday), time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		after := int(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
		for year := 2000; year < 2450; year++ {
			day := time.Date(year, 2, 29, 0, 0, 0, 0, time.UTC)
			if day.Month() != time.February || int(day.Weekday()) != weekday {
				continue
			}
			after = s.Next(after)
			if after != int(day.UnixMilli()) {
				t.Fatalf("got %d, want %v", after, day)
			}
		}
	}
}

func TestACalendarWithoutALineUnderstandsTheSyntaxOfLevel2(t *testing.T) {
	// The clocks skip 02:30 on that Sunday.
	from, want := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 29, 1, 0, 0, 0, time.UTC)
	got, err := new(Calendar).Next(Line{"30 2 * * 7L", "Europe/Berlin"}, int(from.UnixMilli()))
	if err != nil || got != int(want.UnixMilli()) {
		t.Errorf("got %d and %v, want %v", got, err, want)
	}
}
