package balance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/slot"
)

// newGroups gives the first owners even ranges, and the other groups nothing.
func newGroups(count, owners int) []Group {
	groups := make([]Group, count)
	for g := range groups {
		groups[g].Name = fmt.Sprint("g", g+1)
		if g < owners {
			groups[g].Slots = slot.Range(g*slot.Count/owners, (g+1)*slot.Count/owners-1)
		}
	}
	return groups
}

func apply(t rapid.TB, before []Group, moves []Move) []Group {
	groups := slices.Clone(before)
	named := func(name string) *Group {
		return &groups[slices.IndexFunc(groups, func(g Group) bool { return g.Name == name })]
	}
	for _, move := range moves {
		source, target := named(move.Source), named(move.Target)
		if source.Slots.Intersect(move.Slots) != move.Slots {
			t.Fatalf("%s gives away %v, but owns %v", source.Name, move.Slots, source.Slots)
		}
		source.Slots, target.Slots = source.Slots.Without(move.Slots), target.Slots.Union(move.Slots)
	}
	return groups
}

func memoryOf(groups []Group, sizes *Sizes) (memory []int) {
	for _, group := range groups {
		memory = append(memory, sizes.Of(group.Slots))
	}
	return memory
}

func TestEmptyGroupsGetOneEvenRangeEach(t *testing.T) {
	groups := newGroups(3, 1)
	var got []string
	for _, group := range apply(t, groups, Even(groups, new(Sizes))) {
		got = append(got, group.Slots.String())
	}
	if want := []string{"0-5461", "5462-10923", "10924-16383"}; !slices.Equal(got, want) {
		t.Errorf("the groups own %v, want %v", got, want)
	}
}

func TestANewGroupGetsItsShareAndNothingElseMoves(t *testing.T) {
	sizes := new(Sizes)
	for n := range sizes {
		sizes[n] = 1000 + n*7%200
	}
	moved := 0
	for _, move := range Even(newGroups(4, 3), sizes) {
		ranges := 0
		for range move.Slots.Ranges() {
			ranges++
		}
		if move.Target != "g4" || ranges != 1 {
			t.Errorf("%s gives %v to %s, want one range for g4", move.Source, move.Slots, move.Target)
		}
		moved += sizes.Of(move.Slots)
	}
	if want := sizes.Of(slot.Range(0, slot.Count-1)) / 4; moved < want*99/100 || moved > want*101/100 {
		t.Errorf("%d bytes move, want about %d", moved, want)
	}
}

func TestAHugeBoardStaysAndTheRestIsEvenedOut(t *testing.T) {
	sizes := new(Sizes)
	sizes[9000] = 1000 << 20
	for board := range 30 {
		sizes[board*500+1] = 10 << 20
	}
	groups := newGroups(3, 1)
	if got, want := memoryOf(apply(t, groups, Even(groups, sizes)), sizes), []int{1000 << 20, 150 << 20, 150 << 20}; !slices.Equal(got, want) {
		t.Errorf("the groups hold %v, want %v", got, want)
	}
}

func drawInstallation(t *rapid.T) ([]Group, *Sizes) {
	count := rapid.IntRange(2, 12).Draw(t, "groups")
	random, sizes := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), new(Sizes)
	for range rapid.SampledFrom([]int{0, 3, 500, 40_000}).Draw(t, "small keys") {
		sizes[random.IntN(slot.Count)] += 50 + random.IntN(500)
	}
	for range rapid.IntRange(0, 40).Draw(t, "boards") {
		sizes[random.IntN(slot.Count)] += 1 + random.IntN(1<<(16+random.IntN(8)))
	}
	return newGroups(count, rapid.IntRange(1, count).Draw(t, "owners")), sizes
}

func TestAPlanEvensMemoryAndASecondPlanMovesNoData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, sizes := drawInstallation(t)
		after := apply(t, before, Even(before, sizes))
		memory := memoryOf(after, sizes)
		if gap := slices.Max(memory) - slices.Min(memory); gap > slices.Max(sizes[:])+slices.Max(memory)/10 {
			t.Fatalf("the groups hold %v, although the largest slot has %d bytes", memory, slices.Max(sizes[:]))
		}
		for _, move := range Even(after, sizes) {
			if moved := sizes.Of(move.Slots); moved > 0 {
				t.Fatalf("with %v, a second plan moves %d bytes from %s to %s", memory, moved, move.Source, move.Target)
			}
		}
	})
}

func TestADrainEmptiesOneGroupAndTakesFromNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, sizes := drawInstallation(t)
		drained := rapid.IntRange(0, len(before)-1).Draw(t, "drained")
		var moves []Move
		for _, move := range Drain(before, sizes, drained) {
			moves = append(moves, move.Split(sizes, 1<<20)...)
		}
		for _, move := range moves {
			if move.Source != before[drained].Name || sizes.Of(move.Slots) > max(1<<20, slices.Max(sizes[:])) {
				t.Fatalf("%s gives away %d bytes at once", move.Source, sizes.Of(move.Slots))
			}
		}
		if left := apply(t, before, moves)[drained].Slots; left.Len() > 0 {
			t.Fatalf("the drained group keeps %v", left)
		}
	})
}
