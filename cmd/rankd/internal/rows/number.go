package rows

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The thousands separator may be a space, an apostrophe, or whichever of point and comma is not the
// decimal mark. Indian numbers also have groups of two digits.
var (
	pointNumber = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{2,3})*[, '’\x{a0}\x{202f}]\d{3})(\.\d*)?([eE][+-]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+)(,\d*)?([eE][+-]?\d+)?$`)
)

// maxExactInteger ends the range in which a double holds every integer.
const maxExactInteger = 1 << 53

const roundingAdvice = "use a board with FIELDS, or give --allow-rounding"

var decimalMarks = map[string]byte{"point": '.', "comma": ','}

// numberReader reads scores that all have the same decimal mark. It learns the mark from the first score
// that is unambiguous.
type numberReader struct {
	mark           byte // 0 until it is known
	semicolons     bool
	allowsRounding bool
	hasTimes       bool // some score was a time
}

// readWith reads a number or a time whose decimal mark is known.
func readWith(mark byte, text string) (float64, bool) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "_xXaA") && (mark == '.' || !strings.Contains(text, ".")) {
		return n, true
	}
	text = strings.Replace(text, "−", "-", 1)
	if isTime(text) {
		if strings.ContainsAny(text, ".,") && strings.IndexByte(text, mark) < 0 {
			return 0, false
		}
		text = secondsOf(text)
	}
	if mark == '.' && !pointNumber.MatchString(text) || mark == ',' && !commaNumber.MatchString(text) {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Map(func(r rune) rune {
		if r == rune(mark) {
			return '.'
		} else if strings.ContainsRune("0123456789eE+-", r) {
			return r
		}
		return -1
	}, text), 64)
	return n, err == nil
}

func looksNumeric(text string) bool {
	_, byPoint := readWith('.', text)
	_, byComma := readWith(',', text)
	return byPoint || byComma
}

func (r *numberReader) learn(text string) {
	if r.mark != 0 {
		return
	}
	_, byPoint := readWith('.', text)
	if _, byComma := readWith(',', text); byPoint && !byComma {
		r.mark = '.'
	} else if byComma && !byPoint {
		r.mark = ','
	}
}

func (r *numberReader) read(text string) (float64, error) {
	mark := r.mark
	if mark == 0 && strings.ContainsAny(text, ".,") {
		r.learn(text)
		// A number that is still ambiguous, such as 1.234, is read as a fraction only if its mark is the
		// usual one for this kind of file.
		usual := map[bool]byte{false: '.', true: ','}[r.semicolons]
		if r.mark == 0 && looksNumeric(text) && strings.IndexByte(text, usual) < 0 {
			return 0, doubtf("%q could be a fraction or thousands; give --decimal point or --decimal comma", text)
		} else if r.mark == 0 {
			r.mark = usual
		}
		mark = r.mark
	}
	n, ok := readWith(cmp.Or(mark, '.'), text)
	switch {
	case ok && !r.allowsRounding && isRounded(n, text, cmp.Or(mark, '.')):
		return 0, doubtf("the score %.60q is past 2^53 and would be rounded to %s; %s", text, formatScore(n), roundingAdvice)
	case ok:
		r.hasTimes = r.hasTimes || strings.Contains(text, ":")
		return n, nil
	case text == "":
		return 0, errors.New("the score is empty")
	case looksNumeric(text):
		return 0, fmt.Errorf("the score %q does not have %q as its decimal mark; see --decimal", text, mark)
	}
	return 0, fmt.Errorf("the score %.60q is not a number or a time", text)
}

// isRounded reports whether reading text as n has changed its whole part. The shortest digits of a double count as
// exact, because an export writes those. A number with an exponent does not claim to be exact.
func isRounded(n float64, text string, mark byte) bool {
	size := math.Abs(n)
	if size < maxExactInteger || math.IsInf(n, 0) || strings.ContainsAny(text, "eE") {
		return false
	}
	whole, _, _ := strings.Cut(text, string(mark))
	digits := strings.TrimLeft(strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, whole), "0")
	return digits != strconv.FormatFloat(size, 'f', 0, 64) && digits != strconv.FormatFloat(size, 'f', -1, 64)
}
