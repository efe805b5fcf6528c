package number

import (
	"bytes"
	"math"
	"strconv"
)

// MaxScoreBytes is enough space to print any score.
const MaxScoreBytes = 32

// AppendScore appends the shortest digits that parse back to score, in the notation that Redis
// would choose for them.
func AppendScore(text []byte, score float64) []byte {
	switch {
	case math.IsNaN(score):
		return append(text, "nan"...)
	case math.IsInf(score, 1):
		return append(text, "inf"...)
	case math.IsInf(score, -1):
		return append(text, "-inf"...)
	case score == 0 && math.Signbit(score):
		return append(text, "-0"...)
	case math.Abs(score) <= 1<<62 && score == math.Trunc(score):
		return strconv.AppendInt(text, int64(score), 10)
	}

	var buffer [MaxScoreBytes]byte
	mantissa, exponentText, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], score, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(exponentText))
	_, fraction, _ := bytes.Cut(mantissa, []byte("."))
	// The score equals its digits, read as an integer, times ten to the power of scale.
	scale := exponent - len(fraction)
	if scale >= 0 && scale < 8 || scale < 0 && (scale > -7 || max(exponent, -exponent) < 4) {
		return strconv.AppendFloat(text, score, 'f', -1, 64)
	}
	text = append(append(text, mantissa...), 'e', exponentText[0])
	return append(text, bytes.TrimLeft(exponentText[1:], "0")...)
}
