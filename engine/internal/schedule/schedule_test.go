package schedule

import (
	"strings"
	"testing"
	"time"
)

func TestEachWallClockTimeComesOnce(t *testing.T) {
	for _, c := range []struct{ line, zone, times string }{
		{"0 0 * * MON", "UTC", "2026-12-26T10:00 2026-12-28T00:00 2027-01-04T00:00"},
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T00:00 2026-03-28T01:30 2026-03-29T01:00 2026-03-30T00:30"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T00:00 2026-10-24T00:30 2026-10-25T00:30 2026-10-26T01:30"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T01:10 2026-10-26T01:30"},
		{"*/30 * * * *", "America/New_York", "2026-03-08T06:00 2026-03-08T06:30 2026-03-08T07:00 2026-03-08T07:30"},
		{"@daily", "America/Santiago", "2026-09-05T00:00 2026-09-05T04:00 2026-09-06T04:00 2026-09-07T03:00"},
		{"15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00 2026-10-03T15:30 2026-10-04T15:15"},
		{"0 0 29 2 *", "Asia/Kolkata", "2026-01-01T00:00 2028-02-28T18:30"},
	} {
		zone, err := currentZones(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		s, err := Parse(c.line, zone)
		if err != nil {
			t.Fatal(err)
		}
		const layout = "2006-01-02T15:04"
		times := strings.Fields(c.times)
		for i, want := range times[1:] {
			from, _ := time.Parse(layout, times[i])
			if got := time.UnixMilli(int64(s.Next(int(from.UnixMilli())))).UTC().Format(layout); got != want {
				t.Errorf("%q in %s after %s: got %s, want %s", c.line, c.zone, times[i], got, want)
			}
		}
	}
}

func TestBadLinesAndZonesAreRefused(t *testing.T) {
	for _, line := range []string{"", "TZ=", "CRON_TZ=UTC", "@every 1s", "@never", "* * *", "61 * * * *", "0 0 30 2 *", ", * * * *", "*/0 * * * *"} {
		if _, err := Parse(line, time.UTC); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
	for _, name := range []string{"", "Local", "Europe", "../UTC", "Mars/Olympus"} {
		if _, err := currentZones(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
