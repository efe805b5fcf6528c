package rows

import (
	"regexp"
	"strconv"
	"strings"
)

// clockTime matches m:ss and h:mm:ss. Its groups are the sign, the whole seconds and the fraction with its mark.
var clockTime = regexp.MustCompile(`^([+-]?)(\d{1,9}(?::[0-5]\d){1,2})([.,]\d+)?$`)

func isTime(text string) bool { return strings.Contains(text, ":") && clockTime.MatchString(text) }

// secondsOf rewrites a time as a number of seconds with the same decimal mark. It works on the digits, because
// the sum of 60 and a rounded 24.31 need not be the double that is nearest to 84.31.
func secondsOf(time string) string {
	parts, seconds := clockTime.FindStringSubmatch(time), int64(0)
	for digits := range strings.SplitSeq(parts[2], ":") {
		n, _ := strconv.ParseInt(digits, 10, 64) // The pattern allows at most nine digits.
		seconds = 60*seconds + n
	}
	return parts[1] + strconv.FormatInt(seconds, 10) + parts[3]
}
