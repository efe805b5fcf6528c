package toplist

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestChangesTurnOneListIntoTheNext(t *testing.T) {
	rows := rapid.SliceOfDistinct(rapid.Custom(func(t *rapid.T) row {
		return row{rapid.StringMatching(`[a-h]?`).Draw(t, "member"), rapid.StringMatching(`[12]`).Draw(t, "score"), rapid.StringMatching(`x?`).Draw(t, "data")}
	}), func(r row) string { return r.member })
	rapid.Check(t, func(t *rapid.T) {
		before, after := rows.Draw(t, "before"), rows.Draw(t, "after")
		var changes struct{ Entered, Moved, Left []jsonRow }
		message := changesMessage(before, after)
		if err := json.Unmarshal(message, &changes); (err != nil) != slices.Equal(before, after) {
			t.Fatalf("the message is %q: %v", message, err)
		}
		list := slices.DeleteFunc(slices.Clone(before), func(r row) bool {
			return slices.ContainsFunc(slices.Concat(changes.Left, changes.Moved), func(j jsonRow) bool { return *j.Member == r.member })
		})
		placed := slices.Concat(changes.Entered, changes.Moved)
		slices.SortFunc(placed, func(a, b jsonRow) int { return a.Rank - b.Rank })
		for _, j := range placed {
			list = slices.Insert(list, j.Rank-1, row{*j.Member, j.Score, j.Data})
		}
		if !slices.Equal(list, after) {
			t.Fatalf("%s gives %v", message, list)
		}
	})
}

func TestAJumpToTheTopIsOneRow(t *testing.T) {
	var before []row
	for i := range 100 {
		before = append(before, row{member: fmt.Sprint("p", i), score: "1"})
	}
	after := slices.Concat([]row{{"\xff", "2", "\xfe"}}, before[:99])
	const want = `{"type":"changes","entered":[{"rank":1,"member_hex":"ff","score":"2","data_hex":"fe"}],"moved":[],"left":[{"member":"p99"}]}`
	if got := changesMessage(before, after); string(got) != want {
		t.Errorf("the message is %s", got)
	}
}
