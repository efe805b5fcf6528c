package skiplist_test

import (
	"fmt"

	"rankd/skiplist"
)

// blocks remembers which block holds each handle.
type blocks map[uint32]skiplist.BlockID

func (b blocks) Placed(handles []uint32, block skiplist.BlockID) {
	for _, handle := range handles {
		b[handle] = block
	}
}

// A list orders handles by score. Here a handle is a player's place in a slice.
func Example() {
	players, scores := []string{"ada", "grace", "linus"}, []float64{1200, 1350, 1200}
	owner := blocks{}
	arena := skiplist.NewArena(owner, skiplist.MaxBlockLen)
	defer arena.Release()

	list := arena.NewList()
	for handle, score := range scores {
		// Players with equal scores are ordered by name.
		after := func(other uint32) bool { return players[handle] > players[other] }
		list.Insert(skiplist.Key{Score: score, After: after}, uint32(handle))
	}

	const linus = 2
	_, rank := arena.Rank(arena.Locate(owner[linus], linus))
	fmt.Println("players below linus:", rank)
	score, best := arena.Entry(list.Select(list.Len() - 1))
	fmt.Println("best:", players[best], score)
	// Output:
	// players below linus: 1
	// best: grace 1350
}
