package resp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"rankd/engine/internal/number"
)

func TestScoresAreWrittenAsTheGeneralFormatterWritesThem(t *testing.T) {
	scores := []float64{0, math.Copysign(0, -1), -1, 0.5, 1.5, 1e8 - 1, 1e8 - 0.5, 1e8, 1e300, math.Inf(1), math.NaN()}
	// The two halves of the digits are computed apart, so this covers every value of each.
	random := rand.New(rand.NewPCG(1, 1))
	for half := range 10_000 {
		scores = append(scores, float64(half), float64(half*10_000+random.IntN(10_000)))
	}
	for _, score := range scores {
		text := number.AppendScore(nil, score)
		for resp3, want := range map[bool]string{false: fmt.Sprintf("$%d\r\n%s\r\n", len(text), text), true: fmt.Sprintf(",%s\r\n", text)} {
			w := Writer{RESP3: resp3, LimitBytes: math.MaxInt}
			w.Score(score)
			if string(w.Buffer) != want {
				t.Fatalf("%v was written as %q, want %q", score, w.Buffer, want)
			}
		}
	}
}

func TestAStringOfAnyLengthIsFramedOrDropped(t *testing.T) {
	const limitBytes = 2 * shortBytes
	for n := range 3 * shortBytes {
		text := strings.Repeat("x", n)
		want := fmt.Sprintf("$%d\r\n%s\r\n", n, text)
		if n > limitBytes {
			want = ""
		}
		w := Writer{LimitBytes: limitBytes}
		w.Bulk([]byte(text))
		if string(w.Buffer) != want || w.Overflowed() != (want == "") {
			t.Fatalf("%d bytes were written as %q", n, w.Buffer)
		}
	}
}
