package rows

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
)

// Keep says what becomes of a member's score when the member has another row.
type Keep struct {
	Sums          bool   // if false, the better score is kept
	HasFields     bool   // the scores are FIELDS, not doubles
	Ascending     []bool // whether the lower value is better, for each field or for the double
	AllowRounding bool
}

// Combine returns the member's new score, and false if the row changes nothing. Scores are in the form of Row.ScoreText.
func (k Keep) Combine(kept, next string) (score string, changes bool, err error) {
	if k.HasFields {
		return k.combineFields(kept, next)
	}
	a, errKept := strconv.ParseFloat(kept, 64)
	b, errNext := strconv.ParseFloat(next, 64)
	switch sum := a + b; {
	case errKept != nil || errNext != nil:
		return "", false, cmp.Or(errKept, errNext)
	case !k.Sums:
		return next, a != b && (b < a) == k.Ascending[0], nil
	case math.IsNaN(sum):
		return "", false, errors.New("inf and -inf have no sum")
	case math.IsInf(a, 0) || math.IsInf(b, 0):
		return formatScore(sum), sum != a, nil
	case math.IsInf(sum, 0):
		return "", false, errors.New("the sum is too large for a double")
	case math.Abs(sum) >= maxExactInteger && (sum-a != b || sum-b != a) && !k.AllowRounding:
		return "", false, errors.New("the sum is past 2^53 and would be rounded; " + roundingAdvice)
	default:
		return formatScore(sum), sum != a, nil
	}
}

func (k Keep) combineFields(kept, next string) (score string, changes bool, err error) {
	fields, nextFields := strings.Split(kept, ","), strings.Split(next, ",")
	if len(fields) != len(k.Ascending) || len(nextFields) != len(k.Ascending) {
		return "", false, errors.New("the scores do not have the board's number of FIELDS")
	}
	for i, ascending := range k.Ascending {
		a, errKept := strconv.ParseInt(fields[i], 10, 64)
		b, errNext := strconv.ParseInt(nextFields[i], 10, 64)
		switch {
		case errKept != nil || errNext != nil:
			return "", false, cmp.Or(errKept, errNext)
		case !k.Sums && a != b:
			return next, (b < a) == ascending, nil
		case k.Sums && (a+b < a) != (b < 0):
			return "", false, errors.New("the sum does not fit a signed 64-bit integer")
		case k.Sums:
			fields[i], changes = strconv.FormatInt(a+b, 10), changes || b != 0
		}
	}
	return strings.Join(fields, ","), changes, nil
}
