package board

import (
	"fmt"
	"testing"
)

// Whether a logged command is refused depends on LookupCost, so it must not depend on how names are stored.
func TestLookupCostCountsNamesAsTheyWereGiven(t *testing.T) {
	for _, format := range []string{"plain %d.", "user:%012d", "%032x", "p:%064X", "%08x-aaaa-4bbb-8ccc-0123456789ab", "%030d"} {
		for _, members := range []int{30, 500} {
			b, nameBytes := New(DefaultLayout()), 0
			for i := range members + 1 {
				ref := b.Find(fmt.Appendf(nil, format, i*7919))
				b.Set(&ref, float64(i))
				if i > 0 {
					nameBytes += len(ref.Member)
				}
			}
			b.RemoveRange(0, 1)
			if got, want := b.LookupCost(), members+nameBytes/shortMemberBytes; got != want {
				t.Errorf("%d names like %q cost %d, want %d", members, format, got, want)
			}
			b.Release()
		}
	}
}
