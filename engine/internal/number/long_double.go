package number

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
)

// Redis computes INCRBYFLOAT in C's long double. These constants describe that type on x86-64.
// rankd uses them on every machine, so that 0.1 + 0.2 gives 0.3 and replaying the log gives the
// same result everywhere.
const (
	longMantissaBits = 64
	longMaxExponent  = 16384
	longMinExponent  = -16445 // the exponent of the smallest value that rounds up to a denormal
	maxLongBytes     = 5 << 10
)

var longSyntax = regexp.MustCompile(`(?i)^[+-]?(?:(\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[+-]?\d+)?|inf|infinity)$`)

// ParseLongDouble parses a long double. It accepts infinities and rejects NaN.
func ParseLongDouble(text []byte) (_ *big.Float, ok bool) {
	if len(text) >= maxLongBytes {
		return nil, false
	}
	mantissas := longSyntax.FindSubmatch(text)
	if mantissas == nil {
		return nil, false
	}
	if bytes.ContainsAny(text, "iI") {
		return new(big.Float).SetInf(text[0] == '-'), true
	}
	if len(bytes.Trim(mantissas[1], "0."))+len(bytes.Trim(mantissas[2], "0.")) == 0 {
		return new(big.Float), true // The digits are all zeros. Any other text that parses as zero has underflowed.
	}
	n, _, err := big.ParseFloat(string(text), 0, longMantissaBits, big.ToNearestEven)
	return n, err == nil && n.Sign() != 0 && IsFiniteLongDouble(n) && n.MantExp(nil) >= longMinExponent
}

// IsFiniteLongDouble reports whether n is finite and within the range of a long double.
func IsFiniteLongDouble(n *big.Float) bool { return !n.IsInf() && n.MantExp(nil) <= longMaxExponent }

// AddLongDouble adds with the precision of a long double. It fails unless the sum is finite.
func AddLongDouble(a, b *big.Float) (sum *big.Float, ok bool) {
	if a.IsInf() || b.IsInf() {
		return nil, false
	}
	sum = new(big.Float).SetPrec(longMantissaBits).Add(a, b)
	return sum, IsFiniteLongDouble(sum)
}

// FormatLongDouble prints n with 17 decimals, and then removes the trailing zeros.
func FormatLongDouble(n *big.Float) []byte {
	// Append would spend milliseconds on the thousands of decimals of a tiny number.
	const roundsToZeroExponent = -60
	if n.MantExp(nil) <= roundsToZeroExponent {
		return []byte("0")
	}
	text := bytes.TrimSuffix(bytes.TrimRight(n.Append(nil, 'f', 17), "0"), []byte("."))
	if string(text) == "-0" {
		return text[1:]
	}
	return text
}

// MaxLongDouble returns the largest long double.
func MaxLongDouble() *big.Float {
	n := new(big.Float).SetUint64(math.MaxUint64)
	return n.SetMantExp(n, longMaxExponent-longMantissaBits)
}
