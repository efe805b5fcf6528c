package engine

import (
	"bytes"
	"math"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
)

func TestSpreadRowOrderSortsAsABoardDoes(t *testing.T) {
	t.Parallel()
	scores := rapid.SampledFrom([]float64{math.Inf(-1), -2.5, -1, -5e-324, math.Copysign(0, -1), 0, 5e-324, 1, 1e300, math.Inf(1)})
	integers := rapid.SampledFrom([]int64{math.MinInt64, -300, -1, 0, 1, 300, 1 << 60, 1<<60 + 1, math.MaxInt64})
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 2).Draw(t, "fields")
		draw := func() board.Entry {
			entry := board.Entry{Score: scores.Draw(t, "score"), Tie: integers.Draw(t, "tie")}
			if fields := rapid.SliceOfN(integers, n, n).Draw(t, "values"); n > 0 {
				entry.Score, entry.Detail = float64(fields[0]), board.StartDetail(nil, fields)
			}
			return entry
		}
		a, b := draw(), draw()
		if got, want := bytes.Compare(appendRowOrder(nil, &a), appendRowOrder(nil, &b)), board.Compare(a, b); got != want {
			t.Fatalf("%v and %v compare as %d, want %d", a, b, got, want)
		}
	})
}
