package balance

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/slot"
)

func partsIn(groups []Group, board slot.Set) (counts []int) {
	for _, group := range groups {
		counts = append(counts, group.Slots.Intersect(board).Len())
	}
	return counts
}

// addBoard spreads a board evenly over the groups that have slots.
func addBoard(random *rand.Rand, groups []Group, sizes *Sizes, parts, partBytes int) (board slot.Set) {
	for g := random.IntN(len(groups)); board.Len() < parts; g++ {
		if free := slices.Collect(groups[g%len(groups)].Slots.Without(board).All()); len(free) > 0 {
			n := free[random.IntN(len(free))]
			board.Add(n)
			sizes[n] += partBytes + random.IntN(1+partBytes/100)
		}
	}
	return board
}

func TestSpreadBoardGivesANewGroupItsShareAndNoMore(t *testing.T) {
	for _, partBytes := range []int{0, 300, 1 << 30} {
		before, sizes := newGroups(4, 3), new(Sizes)
		board := addBoard(rand.New(rand.NewPCG(1, 0)), before, sizes, 16, partBytes)
		moves, moved := Even(before, sizes, board), 0
		for _, move := range moves {
			moved += move.Slots.Intersect(board).Len()
		}
		if got := partsIn(apply(t, before, moves), board); !slices.Equal(got, []int{4, 4, 4, 4}) || moved != 4 {
			t.Errorf("with %d bytes a part, %d parts move and the groups have %v", partBytes, moved, got)
		}
	}
}

func TestSpreadBoardsOfFewPartsReachANewGroupToo(t *testing.T) {
	before, sizes, random := newGroups(4, 3), new(Sizes), rand.New(rand.NewPCG(1, 0))
	var boards []slot.Set
	for range 6 {
		boards = append(boards, addBoard(random, before, sizes, 2, 1<<20))
	}
	memory := memoryOf(apply(t, before, Even(before, sizes, boards...)), sizes)
	if slices.Max(memory)-slices.Min(memory) > 1<<19 {
		t.Errorf("the groups hold %v, want three parts in each", memory)
	}
}

func TestSpreadBoardsEndUpEvenWhateverElseTheGroupsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, sizes := drawInstallation(t)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "layouts"), 0))
		var boards []slot.Set
		for range rapid.IntRange(1, 4).Draw(t, "spread boards") {
			parts, partBytes := rapid.SampledFrom([]int{2, 5, 16, 64}).Draw(t, "parts"), rapid.SampledFrom([]int{300, 1 << 24}).Draw(t, "bytes")
			boards = append(boards, addBoard(random, before, sizes, parts, partBytes))
		}
		requireEven := func(what string, groups []Group) {
			for _, board := range boards {
				if counts := partsIn(groups, board); slices.Max(counts)-slices.Min(counts) > 1 {
					t.Fatalf("after %s the groups have %v parts of a board", what, counts)
				}
			}
		}
		after := apply(t, before, Even(before, sizes, boards...))
		requireEven("a rebalance", after)
		for _, move := range Even(after, sizes, boards...) {
			if slices.ContainsFunc(boards, func(board slot.Set) bool { return move.Slots.Intersect(board).Len() > 0 }) {
				t.Fatalf("a second plan moves parts from %s to %s", move.Source, move.Target)
			}
		}
		drained := apply(t, after, Drain(after, sizes, 0, boards...))
		if drained[0].Slots.Len() > 0 {
			t.Fatalf("the drained group keeps %v", drained[0].Slots)
		}
		requireEven("a drain", drained[1:])
	})
}
