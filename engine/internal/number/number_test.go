package number

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestScoresPrintAsInRedis(t *testing.T) {
	for want, score := range map[string]float64{
		"inf": math.Inf(1), "-inf": math.Inf(-1), "0": 0, "-0": math.Copysign(0, -1), "-12": -12, "0.1": 0.1,
		"4611686018427387904": 1 << 62, "9223372036854776000": 1 << 63, "5e+18": 5e18, "-1e+21": -1e21,
		"0.000025": 0.000025, "1e-7": 1e-7, "1.2345e-4": 0.00012345, "0.0012345678": 0.0012345678,
		"1.23451234567e+4": 12345.1234567, "5e-324": 5e-324, "1.7976931348623157e+308": math.MaxFloat64,
		"1.23456789012e+21": 123456789012e10, "12345678901230000000": 1234567890123e7,
	} {
		if got := string(AppendScore(nil, score)); got != want {
			t.Errorf("%v prints as %s, want %s", score, got, want)
		}
	}
}

func TestPrintedScoresReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		score := rapid.Float64().Draw(t, "score")
		text := AppendScore(nil, score)
		if got, ok := ParseScore(text); !ok || got != score || len(text) > MaxScoreBytes {
			t.Fatalf("%v printed as %s and read back as %v, %v", score, text, got, ok)
		}
	})
}

func TestAcceptedNumberSyntax(t *testing.T) {
	const refused = -1
	for _, c := range []struct {
		text                string
		score, bound, whole float64
	}{
		{"7", 7, 7, 7}, {"007", 7, 7, refused}, {"+7", 7, 7, refused}, {"-0", 0, 0, refused}, {"0", 0, 0, 0},
		{"6.", 6, 6, refused}, {"0x20", 32, 32, refused}, {"0x1p3", 8, 8, refused}, {"0e9", 0, 0, refused},
		{"Infinity", math.Inf(1), math.Inf(1), refused}, {"1e400", refused, math.Inf(1), refused},
		{"1e-400", refused, 0, refused}, {"", refused, 0, refused}, {" 4", refused, 4, refused},
		{"4 ", refused, refused, refused}, {"nan", refused, refused, refused}, {"0x1_0", refused, refused, refused},
		{"-", refused, refused, refused}, {"9223372036854775808", 1 << 63, 1 << 63, refused},
	} {
		check := func(kind string, got float64, ok bool, want float64) {
			if ok != (want != refused) || ok && got != want {
				t.Errorf("%s %q reads as %v, %v; want %v", kind, c.text, got, ok, want)
			}
		}
		score, ok := ParseScore([]byte(c.text))
		check("score", score, ok, c.score)
		bound, ok := ParseBound([]byte(c.text))
		check("bound", bound, ok, c.bound)
		whole, ok := ParseInt([]byte(c.text))
		check("integer", float64(whole), ok, c.whole)
	}
}
