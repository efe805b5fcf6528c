package slot

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSlotsAreThoseOfRedisCluster(t *testing.T) {
	for key, want := range map[string]int{
		"": 0, "123456789": 0x31c3, "foo": 12182, "{foo}:season:1": 12182, "x{foo}{bar}": 12182,
		"foo{}{bar}": 8363, "foo{{bar}}zap": 4015, "{bar": 4015,
	} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("%q is in slot %d, want %d", key, got, want)
		}
	}
}

func TestSetHoldsItsRangesAndSurvivesAsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set Set
		model := map[int]bool{}
		for range rapid.IntRange(0, 6).Draw(t, "runs") {
			first := rapid.IntRange(0, Count-1).Draw(t, "first")
			last := min(first+rapid.IntRange(0, 200).Draw(t, "length"), Count-1)
			set = set.Union(Range(first, last))
			for n := first; n <= last; n++ {
				model[n] = true
			}
		}
		if got, want := slices.Collect(set.All()), slices.Sorted(maps.Keys(model)); !slices.Equal(got, want) || set.Len() != len(want) {
			t.Fatalf("the set is %v, want %v", got, want)
		}
		var read Set
		if err := read.UnmarshalText([]byte(set.String())); err != nil || read != set {
			t.Fatalf("%v was read as %v: %v", set, read, err)
		}
		if rest := Range(0, Count-1).Without(set); rest.Len() != Count-len(model) || rest.Intersect(set) != (Set{}) {
			t.Fatalf("the slots outside %v are %v", set, rest)
		}
	})
}

func TestBadSlotListsAreRefused(t *testing.T) {
	for _, text := range []string{"-1", "16384", "5-4", "1-", "a", "1,,2", "0-16384", "1-2-3", "1--2"} {
		if err := new(Set).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
