package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const maxLineBytes = 256

// Parse reads a cron line. The line has five fields, or six with the seconds first, or is a name such as "@weekly".
func Parse(line string, zone *time.Location) (Schedule, error) {
	if wall, ok := parseLevel1(line); ok {
		return Schedule{wall, zone}, nil
	}
	wall, err := parseLevel2(line)
	if err != nil {
		return Schedule{}, err
	}
	return Schedule{wall, zone}, nil
}

// NeedsLevel2 reports whether a cron line is valid only from feature level 2 on.
// It is false for a line that is valid at no level.
func NeedsLevel2(cronLine string) bool {
	if _, ok := parseLevel1(cronLine); ok {
		return false
	}
	_, err := parseLevel2(cronLine)
	return err == nil
}

// parseLevel1 defines the lines of feature level 1 and their times. Replay depends on both, so they must not change.
func parseLevel1(line string) (wall cron.Schedule, ok bool) {
	if len(line) > maxLineBytes || strings.Contains(line, "TZ=") {
		return nil, false
	}
	const fields = cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	wall, err := cron.NewParser(fields).Parse(line)
	spec, ok := wall.(*cron.SpecSchedule)
	// A field with no value must be caught first, because the library would search through years for it, second by second.
	if err != nil || !ok || min(spec.Second, spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow) == 0 {
		return nil, false
	}
	return wall, namesAnyTime(wall)
}

// parseLevel2 reads a line that parseLevel1 has refused, or says what is wrong with it.
func parseLevel2(line string) (*extendedSchedule, error) {
	texts, err := splitFields(line)
	if err != nil {
		return nil, err
	}
	s := newExtendedSchedule()
	for i, f := range fieldsOf(s) {
		if err := f.parse(texts[i]); err != nil {
			return nil, err
		}
	}
	if !namesAnyTime(s) {
		const dayField, monthField = 3, 4
		return nil, fmt.Errorf("the day of the month must exist in one of the months, and %s does not in %s",
			quote(texts[dayField]), quote(texts[monthField]))
	}
	return s, nil
}

// splitFields returns six fields.
func splitFields(line string) ([]string, error) {
	switch {
	case len(line) > maxLineBytes:
		return nil, fmt.Errorf("it must have at most %d bytes", maxLineBytes)
	case strings.Contains(line, "TZ="):
		return nil, errors.New("give the zone with TZ")
	case strings.HasPrefix(line, "@"):
		return nil, fmt.Errorf("a name must be @yearly, @annually, @monthly, @weekly, @daily, @midnight or @hourly, not %s", quote(line))
	}
	texts := strings.Fields(line)
	switch len(texts) {
	case 5:
		return append([]string{"0"}, texts...), nil
	case 6:
		return texts, nil
	}
	return nil, fmt.Errorf("it must have 5 fields (minute, hour, day of the month, month, day of the week), "+
		"or 6 with the second first, not %d", len(texts))
}

func namesAnyTime(wall cron.Schedule) bool { return !wall.Next(time.Unix(0, 0).UTC()).IsZero() }

// quote makes the start of some input safe to show in an error.
func quote(input string) string {
	const maxBytes = 16
	if len(input) > maxBytes {
		return fmt.Sprintf("%q...", input[:maxBytes])
	}
	return fmt.Sprintf("%q", input)
}
