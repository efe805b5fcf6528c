// Package numeral converts numbers as Lua does, which is by C's rules.
package numeral

import (
	"math"
	"strconv"
	"strings"
)

// Spaces are the bytes that C skips around a number.
const Spaces = " \t\n\v\f\r"

// MaxBytes is enough space for anything that Append prints.
const MaxBytes = 24

// Append prints n as "%.14g" does.
func Append(text []byte, n float64) []byte {
	if word, ok := NonFinite(n); ok {
		return append(text, word...)
	}
	if n != 0 && math.Abs(n) < 1e14 && n == math.Trunc(n) {
		return strconv.AppendInt(text, int64(n), 10)
	}
	return strconv.AppendFloat(text, n, 'g', 14, 64)
}

// Format is like Append, but returns a string.
func Format(n float64) string {
	var buffer [MaxBytes]byte
	return string(Append(buffer[:0], n))
}

// NonFinite returns C's word for an infinity or a NaN.
func NonFinite(n float64) (word string, ok bool) {
	switch {
	case math.IsNaN(n):
		word = "-nan"
	case math.IsInf(n, 0):
		word = "-inf"
	default:
		return "", false
	}
	if !math.Signbit(n) {
		word = word[1:]
	}
	return word, true
}

// Truncate drops the fraction of n. A number that does not fit in an int becomes the lowest
// integer, as in C on x86. In Go, the result of that conversion depends on the processor.
func Truncate(n float64) int {
	if math.Abs(n) < 1<<63 {
		return int(n)
	}
	return math.MinInt
}

// UntilZero returns the part of text before the first zero byte, which is all that a C function
// would see.
func UntilZero(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

// Parse parses text as one number, which may have spaces around it.
func Parse(text string) (n float64, ok bool) {
	text = strings.Trim(UntilZero(text), Spaces)
	n, length := ParsePrefix(text)
	return n, length > 0 && length == len(text)
}

// ParsePrefix parses the longest number that text starts with, as strtod does. The length is zero
// if text does not start with a number.
func ParsePrefix(text string) (n float64, length int) {
	start, sign := 0, 1.0
	if strings.HasPrefix(text, "-") {
		start, sign = 1, -1
	} else if strings.HasPrefix(text, "+") {
		start = 1
	}
	n, length = parseUnsigned(text[start:])
	if length == 0 {
		return 0, 0
	}
	return math.Copysign(n, sign), start + length
}

func parseUnsigned(text string) (n float64, length int) {
	if startsWith(text, "0x") {
		if digits := mantissaLength(text[2:], 16); digits > 0 {
			length = 2 + digits
			if exponent := exponentLength(text[length:], "p"); exponent > 0 {
				return parseValid(text[:length+exponent]), length + exponent
			}
			return parseValid(text[:length] + "p0"), length
		}
	}
	length = mantissaLength(text, 10)
	if length > 0 {
		length += exponentLength(text[length:], "e")
		return parseValid(text[:length]), length
	}
	switch {
	case startsWith(text, "infinity"):
		return math.Inf(1), len("infinity")
	case startsWith(text, "inf"):
		return math.Inf(1), len("inf")
	case startsWith(text, "nan"):
		return math.NaN(), len("nan")
	}
	return 0, 0
}

// parseValid parses text whose syntax has been checked. The only possible error is a range error,
// for which ParseFloat already returns the right value, infinity.
func parseValid(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func startsWith(text, word string) bool {
	return len(text) >= len(word) && strings.EqualFold(text[:len(word)], word)
}

func mantissaLength(text string, base int) int {
	whole := CountDigits(text, base)
	if !strings.HasPrefix(text[whole:], ".") {
		return whole
	}
	if digits := whole + CountDigits(text[whole+1:], base); digits > 0 {
		return digits + 1
	}
	return 0
}

func exponentLength(text, mark string) int {
	if !startsWith(text, mark) {
		return 0
	}
	start := 1
	if len(text) > 1 && (text[1] == '+' || text[1] == '-') {
		start = 2
	}
	if digits := CountDigits(text[start:], 10); digits > 0 {
		return start + digits
	}
	return 0
}

// CountDigits counts the digits that text starts with, in a base of up to 36.
func CountDigits(text string, base int) int {
	n := 0
	for n < len(text) && digitValue(text[n]) < base {
		n++
	}
	return n
}

func digitValue(c byte) int {
	switch lower := c | ('a' - 'A'); {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'a' <= lower && lower <= 'z':
		return int(lower-'a') + 10
	}
	return math.MaxInt
}
