package toplist

import (
	"strconv"
	"testing"
)

func TestAWatchThatIsNotReadKeepsOnlyTheNewestList(t *testing.T) {
	w := &Watch{list: &list{}, newest: make(chan Rows, 1)}
	for score := range 3 {
		w.list.rows = []row{{member: "ada", score: strconv.Itoa(score)}}
		w.Deliver(nil, nil, nil)
	}
	for rank, got := range (<-w.Newest()).All() {
		if want := (Row{Member: "ada", Score: "2"}); rank != 1 || got != want {
			t.Errorf("rank %d is %v, want only %v", rank, got, want)
		}
	}
}
