package schedule

import (
	"strings"
	"testing"
	"time"
)

func TestErrorsNameTheFieldAndWhatItAllows(t *testing.T) {
	for want, lines := range map[string][]string{
		"the second must be 0-59":              {"60 * * * * *", "L * * * * *"},
		"the minute must be 0-59":              {"x * * * *", ", * * * *", "*/0 * * * *", "9-1 * * * 7", strings.Repeat("9", 200) + " * * * *"},
		"the hour must be 0-23":                {"0 24 * * *", "0 1-2-3 L * *", "0 @daily * * *", "0 \x00\xff * * *"},
		"the day of the month must be 1-31, L": {"0 0 0 * *", "0 0 L-1 * *", "0 0 5L * *", "0 0 L/2 * *", "0 0 , * 7"},
		"the day of the month must exist":      {"0 0 30 2 *", "0 0 31 4,6 *,7"},
		"the month must be 1-12, JAN-DEC":      {"0 0 * 13 *", "0 0 * L *"},
		"the day of the week must be 0-7": {
			"* * * * 8", "* * * * L", "* * * * 8L", "* * * * *L", "* * * * 1-5L", "* * * * 1#0", "* * * * 1#6", "* * * * 1#",
			"* * * * #1", "* * * * *#1", "* * * * 1#1#1", "* * * * 7-1", "* * * * 5-8", "* * * * 5-7/0", "* * * * 5-7/", "* * * * -7",
		},
		"it must have 5 fields (minute": {"", "* * *", "* * * * * * *"},
		"it must have at most 256":      {"0 0 L * " + strings.Repeat("7,", 200)},
		"a name must be @yearly":        {"@never", "@every 1s", "@every x"},
		"give the zone with TZ":         {"TZ=UTC 0 0 L * *"},
	} {
		for _, line := range lines {
			_, err := Parse(line, time.UTC)
			if err == nil || !strings.HasPrefix(err.Error(), want) || len(err.Error()) > 180 || strings.Contains(err.Error(), "\x00") {
				t.Errorf("%q gives %v, want a short error that starts with %q", line, err, want)
			}
			if NeedsLevel2(line) {
				t.Errorf("%q is said to be valid at level 2", line)
			}
		}
	}
}

func TestOddLinesOfLevel1KeepTheirBoundaries(t *testing.T) {
	for _, c := range []struct{ line, after, want string }{
		{"@weekly", "2027-01-01", "2027-01-03"},
		{"0 0 * * 1/2", "2027-01-01", "2027-01-04"}, // An open step stops at Saturday.
		{"0 0 * * */7", "2027-01-01", "2027-01-03"},
		{"0 0 * * *-7", "2027-01-01", "2027-01-02"}, // The library ignores what follows "*-".
		{"0 0 *-L * ?-1#1", "2027-01-01", "2027-01-02"},
		{"0 0 ,+7, JUL *", "2027-01-01", "2027-07-07"},
		{"0 0 29 2 *", "2096-03-01", "1970-01-01"}, // The search ends after five years.
	} {
		s, err := Parse(c.line, time.UTC)
		if err != nil || NeedsLevel2(c.line) {
			t.Fatalf("%q is not valid at level 1: %v", c.line, err)
		}
		after, _ := time.Parse(time.DateOnly, c.after)
		if got := time.UnixMilli(int64(s.Next(int(after.UnixMilli())))).UTC().Format(time.DateOnly); got != c.want {
			t.Errorf("%q after %s: got %s, want %s", c.line, c.after, got, c.want)
		}
	}
}
