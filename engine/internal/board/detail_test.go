package board

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestFieldsSortAsTheirNumbersDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, MaxFields).Draw(t, "n")
		tuple := rapid.SliceOfN(rapid.OneOf(rapid.Int64(), rapid.Int64Range(-260, 260)), n, n)
		a, b := tuple.Draw(t, "a"), tuple.Draw(t, "b")
		copy(b, a[:rapid.IntRange(0, n).Draw(t, "shared")])
		x, y := Entry{Detail: StartDetail(nil, a)}, Entry{Detail: StartDetail(nil, b)}
		if decoded, count := x.Detail.Fields(); !slices.Equal(decoded[:count], a) || !x.Detail.IsValid() {
			t.Fatalf("%v came back as %v", a, decoded[:count])
		}
		want, byKey := slices.Compare(a, b), cmp.Compare(x.sortKey(), y.sortKey())
		if compareFields(x.Detail, y.Detail) != want || byKey != want && (byKey != 0 || coversFields(x.sortKey())) {
			t.Fatalf("%v and %v are out of order", a, b)
		}
	})
}

func TestMalformedDetailsAreNotValid(t *testing.T) {
	for _, detail := range []string{"\x01", "\x01\xff", "\x02\xf8\x01", "\x05\x80\x80\x80\x80\x80"} {
		if Detail(detail).IsValid() {
			t.Errorf("%q is valid", detail)
		}
	}
}

func TestADetailCostsLittleMoreThanItsLength(t *testing.T) {
	const detailBytes = 21 // This length needs the most padding.
	sizeOf := func(members int, detail Detail) int {
		b := Build(DefaultLayout(), members, func(yield func([]Entry) bool) {
			batch := make([]Entry, 30)
			for first := 0; first < members; first += len(batch) {
				for i := range batch {
					batch[i] = Entry{strconv.AppendInt(batch[i].Member[:0], int64(first+i), 10), float64(first + i), 0, detail}
				}
				yield(batch)
			}
		})
		defer b.Release()
		return b.SizeBytes()
	}
	for _, members := range []int{30, 2_100_000} {
		const spareBytes = 2 // Large arrays grow by whole huge pages.
		if each := (sizeOf(members, make(Detail, detailBytes)) - sizeOf(members, nil)) / members; each < detailBytes || each > detailBytes+13+spareBytes {
			t.Errorf("among %d members, a detail of %d bytes takes %d", members, detailBytes, each)
		}
	}
}
