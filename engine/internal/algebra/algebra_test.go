package algebra

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"rankd/engine/internal/board"
)

func sortedEntries(scores map[string]float64) (entries []board.Entry) {
	for member, score := range scores {
		entries = append(entries, board.Entry{Member: []byte(member), Score: score})
	}
	slices.SortFunc(entries, board.Compare)
	return entries
}

// The inputs take several batches, and have long and short runs of equal scores.
func TestLargeUnionIsSortedAsABoard(t *testing.T) {
	const members = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	formats := []string{"user:%d", "user:%012d", "user:%x", "user:with a long common prefix:%d\x00"}
	special := []float64{0, -1.5, math.Inf(1), 1e-300}
	var c Combination
	sums := map[string]float64{}
	for extra := range 3 {
		scores := map[string]float64{}
		for len(scores) < members+extra {
			member := fmt.Sprintf(formats[random.IntN(len(formats))], random.IntN(members))
			scores[member] = []float64{special[random.IntN(len(special))], float64(random.IntN(9000)), random.NormFloat64()}[random.IntN(3)]
		}
		b := board.Build(board.DefaultLayout(), len(scores), slices.Chunk(sortedEntries(scores), 1000))
		defer b.Release()
		c.Inputs = append(c.Inputs, Input{Members: &b, Weight: 1})
		for member, score := range scores {
			sums[member] += score
		}
	}
	result := c.Compute()
	defer result.Release()
	result.Sort()
	want := sortedEntries(sums)
	if result.Len() != len(want) {
		t.Fatalf("the union has %d members, want %d", result.Len(), len(want))
	}
	for got := range result.All() {
		if board.Compare(got, want[0]) != 0 {
			t.Fatalf("got %q with %v, want %q with %v", got.Member, got.Score, want[0].Member, want[0].Score)
		}
		want = want[1:]
	}
}
