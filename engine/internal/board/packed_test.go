package board

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestPackedBoardKeepsEveryScoreExactly(t *testing.T) {
	scores := []float64{math.Inf(-1), -1 << 53, math.MinInt32 - 1, math.MinInt32, -1, -0.5, 0, math.SmallestNonzeroFloat64,
		1, math.MaxInt32, math.MaxInt32 + 0.5, math.MaxInt32 + 1, 1 << 32, math.MaxFloat64, math.Inf(1)}
	for _, tie := range []int64{0, -1} {
		for _, memberBytes := range []int{1, MaxPackedMemberBytes} {
			b, want := New(DefaultLayout()), []Entry(nil)
			for i, score := range scores {
				want = append(want, Entry{[]byte(strings.Repeat(string(rune('z'-i)), memberBytes)), score, tie, nil})
				ref := b.Find(want[i].Member)
				b.Replace(&ref, &want[len(want)-1])
			}
			if got := slices.Collect(b.All()); !b.IsPacked() || !equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func TestWholeScoresTakeFourBytesInAPackedBoard(t *testing.T) {
	b := New(DefaultLayout())
	set(&b, "abc", -2e9)
	if got, want := len(b.packed), packedHeaderBytes+1+4+len("abc"); got != want {
		t.Errorf("%d bytes, want %d", got, want)
	}
}

func TestAppendSizesAPackedBoardOnce(t *testing.T) {
	var entries []Entry
	for i := range 20 {
		entries = append(entries, Entry{Member: []byte(strings.Repeat("m", 30+i)), Score: float64(i) / 2})
	}
	b := New(DefaultLayout())
	allocations := testing.AllocsPerRun(10, func() {
		b.packed = nil
		b.Append(entries)
	})
	// The race detector's build takes one more to grow a slice.
	if got := slices.Collect(b.All()); allocations > 2 || !equal(got, entries) {
		t.Errorf("%v allocations for %v, want one for %v", allocations, got, entries)
	}
}

func TestNoRoomIsMadeForEntriesThatWillNotStayPacked(t *testing.T) {
	b := New(DefaultLayout())
	b.ReservePacked(b.layout.PackedLen+1, func(int) Entry { return Entry{Member: []byte("m")} })
	b.ReservePacked(1, func(int) Entry { return Entry{Member: make([]byte, MaxPackedMemberBytes+1)} })
	if cap(b.packed) != 0 {
		t.Errorf("room for %d bytes, want none", cap(b.packed))
	}
}

func TestIDsAreStoredAsNumbersInAPackedBoard(t *testing.T) {
	unpadded := func(name []byte, id int) []byte { return fmt.Appendf(name, "player%d", id) }
	for _, test := range []struct {
		appendName func([]byte, int) []byte
		codeBytes  int
	}{{appendNumbered, 4}, {unpadded, 4}, {appendUUID, 16}} {
		b := New(DefaultLayout())
		set(&b, "bot", 5)
		for i := 1; i < 30; i++ {
			set(&b, string(test.appendName(nil, i*i*i*i)), float64(i%4))
		}
		if limit := 30*(1+intBytes+test.codeBytes) + 16; len(b.packed) > limit || b.LeastCopyBytes() < b.MembersBytes() {
			t.Errorf("names like %s take %d bytes, want at most %d; a copy is allowed %d", test.appendName(nil, 1), len(b.packed), limit, b.LeastCopyBytes())
		}
		if err := b.Check(); err != nil {
			t.Error(err)
		}
	}
}
