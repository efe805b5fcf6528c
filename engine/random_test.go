package engine

import (
	"slices"
	"strconv"
	"testing"
)

func TestRandomMembersRepeatOnlyForANegativeCount(t *testing.T) {
	const members = 30
	inEachForm(t, func(t *testing.T, c *client) {
		c.fill("k", members)
		for count := -2 * members; count <= 2*members; count++ {
			picked := c.call("ZRANDMEMBER", "k", strconv.Itoa(count), "WITHSCORES").texts()
			distinct := map[string]bool{}
			for pair := range slices.Chunk(picked, 2) {
				distinct[pair[0]] = true
				if pair[0] != "m"+pair[1] {
					t.Fatalf("count %d: %q is not in the set", count, pair)
				}
			}
			if want := max(-count, min(count, members)); len(picked) != 2*want || count > 0 && len(distinct) != want {
				t.Fatalf("count %d: got %q", count, picked)
			}
		}
	})
}

func TestRandomMembersAreEquallyLikely(t *testing.T) {
	// The margin is over seven standard deviations, so chance does not fail this.
	const members, picks, margin = 10, 6000, 170
	inEachForm(t, func(t *testing.T, c *client) {
		c.fill("k", members)
		for line, each := range map[string]int{"ZRANDMEMBER k": 1, "ZRANDMEMBER k 3": 3, "ZRANDMEMBER k -20": 20} {
			counts := map[string]int{}
			for _, got := range c.pipeline(slices.Repeat([]argv{parseLine(line)}, picks/each)...) {
				if got.items == nil {
					got = array(got)
				}
				for _, member := range got.texts() {
					counts[member]++
				}
			}
			for i := range members {
				if off := counts["m"+strconv.Itoa(i)] - picks/members; max(off, -off) > margin {
					t.Fatalf("%s: the picks are uneven: %v", line, counts)
				}
			}
		}
	})
}
