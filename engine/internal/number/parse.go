// Package number reads and prints numbers as Redis does.
package number

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// ParseInt parses an integer in its canonical form, which has no plus sign, no leading zeros and no
// spaces.
func ParseInt(text []byte) (n int, ok bool) {
	const maxDigits = 19 // Atoi would copy a huge string just to refuse it.
	digits := bytes.TrimPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '+' || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	n, err := strconv.Atoi(string(text))
	return n, err == nil
}

// ParseScore parses a score. It rejects NaN and any number that a double cannot hold.
func ParseScore(text []byte) (score float64, ok bool) {
	if score, ok := parseSmallInteger(text); ok {
		return score, true
	}
	score, err := parseLikeC(text)
	return score, err == nil && !(score == 0 && hasNonZeroDigit(text))
}

// ParseBound parses one end of a score range. Unlike a score, a bound may be empty, start with
// spaces, or lie beyond the range of a double.
func ParseBound(text []byte) (score float64, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	score, err := parseLikeC(bytes.TrimLeft(text, " \t\n\v\f\r"))
	return score, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseSmallInteger is a fast path for the scores that most boards hold.
func parseSmallInteger(text []byte) (score float64, ok bool) {
	const maxExactDigits = 15
	if len(text) == 0 || len(text) > maxExactDigits {
		return 0, false
	}
	n := 0
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return float64(n), true
}

// parseLikeC parses a float as strtod does. Go's parser differs in two ways: it accepts
// underscores, and it requires an exponent on a hexadecimal number.
func parseLikeC(text []byte) (float64, error) {
	if bytes.IndexByte(text, '_') >= 0 {
		return 0, strconv.ErrSyntax
	}
	if isHex(text) && !bytes.ContainsAny(text, "pP") {
		text = append(bytes.Clone(text), "p0"...)
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if math.IsNaN(value) {
		return 0, strconv.ErrSyntax
	}
	return value, err
}

func isHex(text []byte) bool { return bytes.ContainsAny(text, "xX") }

func hasNonZeroDigit(text []byte) bool {
	exponentMarks := "eE"
	if isHex(text) {
		exponentMarks = "pP"
	}
	if end := bytes.IndexAny(text, exponentMarks); end >= 0 {
		text = text[:end]
	}
	return bytes.ContainsAny(text, "123456789abcdefABCDEF")
}
