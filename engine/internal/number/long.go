package number

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
)

// INCRBYFLOAT works in C's long double. These are its sizes on x86-64, used here
// on every machine, so that 0.1 + 0.2 gives 0.3 and replay gives the same.
const (
	longMantissaBits = 64
	longMaxExponent  = 16384
	longMinExponent  = -16445 // of what still rounds up to the least denormal
	maxLongBytes     = 5 << 10
)

var longSyntax = regexp.MustCompile(`(?i)^[+-]?(?:(\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[+-]?\d+)?|inf|infinity)$`)

// ParseLong reads a long double. It takes infinities, and refuses NaN.
func ParseLong(text []byte) (_ *big.Float, ok bool) {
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
		return new(big.Float), true // Any other zero is an underflow.
	}
	n, _, err := big.ParseFloat(string(text), 0, longMantissaBits, big.ToNearestEven)
	return n, err == nil && n.Sign() != 0 && IsFiniteLong(n) && n.MantExp(nil) >= longMinExponent
}

// IsFiniteLong reports whether a long double can hold n.
func IsFiniteLong(n *big.Float) bool { return !n.IsInf() && n.MantExp(nil) <= longMaxExponent }

// AddLong adds as long doubles do. It fails unless the sum is finite.
func AddLong(a, b *big.Float) (sum *big.Float, ok bool) {
	if a.IsInf() || b.IsInf() {
		return nil, false
	}
	sum = new(big.Float).SetPrec(longMantissaBits).Add(a, b)
	return sum, IsFiniteLong(sum)
}

// FormatLong writes 17 decimals, less any zeros at the end.
func FormatLong(n *big.Float) []byte {
	// Append would spend milliseconds on the thousands of decimals of a tiny number.
	const invisibleExponent = -60
	if n.MantExp(nil) <= invisibleExponent {
		return []byte("0")
	}
	text := bytes.TrimSuffix(bytes.TrimRight(n.Append(nil, 'f', 17), "0"), []byte("."))
	if string(text) == "-0" {
		return text[1:]
	}
	return text
}

// MaxLong is the largest long double.
func MaxLong() *big.Float {
	n := new(big.Float).SetUint64(math.MaxUint64)
	return n.SetMantExp(n, longMaxExponent-longMantissaBits)
}
