package scan

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func countIf(scores []float64, passes func(float64) bool) int {
	return len(slices.DeleteFunc(slices.Clone(scores), func(s float64) bool { return !passes(s) }))
}

func checkEveryLength(t *testing.T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	choices := []float64{math.Inf(-1), -math.MaxFloat64, -1, 0, math.SmallestNonzeroFloat64, 1, math.Inf(1)}
	for round := range 20 * (Len + 1) {
		n := round % (Len + 1)
		var scores [Len]float64
		var numbers [Len]uint32
		for i := range Len { // The items past n are arbitrary, as they are in a block.
			scores[i] = choices[random.IntN(len(choices))]
			if round%2 == 0 {
				scores[i] = random.NormFloat64()
			}
			numbers[i] = random.Uint32N(1 << (round%25 + 1))
		}
		slices.Sort(scores[:n])
		for _, score := range append(scores[:], choices...) {
			if got, want := CountBelow(&scores, n, score), countIf(scores[:n], func(s float64) bool { return s < score }); got != want {
				t.Fatalf("CountBelow(%v, %v) = %d, want %d", scores[:n], score, got, want)
			}
			if got, want := CountUpTo(&scores, n, score), countIf(scores[:n], func(s float64) bool { return s <= score }); got != want {
				t.Fatalf("CountUpTo(%v, %v) = %d, want %d", scores[:n], score, got, want)
			}
		}
		total := 0
		for i, number := range numbers {
			if got, want := Index(&numbers, n, number), min(slices.Index(numbers[:], number), n); got != want {
				t.Fatalf("Index(%v, %d) = %d, want %d", numbers[:n], number, got, want)
			}
			if i < n {
				total += int(number)
			}
		}
		if got := Sum(&numbers, n); got != total {
			t.Fatalf("Sum(%v) = %d, want %d", numbers[:n], got, total)
		}
	}
}

func TestScansLookAtTheFirstItemsOnly(t *testing.T) { checkEveryLength(t) }
