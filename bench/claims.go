package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
)

// A claim is what a server has said of one player. The benchmark checks it against its own copy of the scores,
// by counting, so it shares no method with the servers and needs no sorted board.
type claim struct {
	id int
	// ahead is the number of players who rank better.
	ahead int
	// sharesRank says that players with the same score do not count as ahead.
	sharesRank bool
	hasScore   bool
	score      int
}

// checkClaims checks claims that were made while the scores rose from those of before to those of after. Both
// boards have their arrivals in the order of their ids. If they are equal, each claim must be exact.
func checkClaims(claims []claim, before, after board) error {
	lowest, highest := make([]position, len(claims)), make([]position, len(claims))
	for i, c := range claims {
		low, high := int(before.arrivals[c.id].score), int(after.arrivals[c.id].score)
		if c.hasScore {
			if c.score < low || c.score > high {
				return fmt.Errorf("the score of %s was given as %d, want %s", before.names.of(c.id), c.score, formatBounds(low, high))
			}
			low, high = c.score, c.score
		}
		name := before.names.sortKey(c.id)
		if c.sharesRank {
			name = math.MaxUint64
		}
		lowest[i], highest[i] = position{low, name}, position{high, name}
	}
	least, most := before.countAhead(highest), after.countAhead(lowest)
	for i, c := range claims {
		if c.ahead < least[i] || c.ahead > most[i] {
			return fmt.Errorf("%d players were said to be ahead of %s, want %s", c.ahead, before.names.of(c.id), formatBounds(least[i], most[i]))
		}
	}
	return nil
}

func formatBounds(low, high int) string {
	if low == high {
		return fmt.Sprint(low)
	}
	return fmt.Sprint(low, " to ", high)
}

// A position is a place in a board's order, where the greater one ranks better.
type position struct {
	score int
	name  uint64 // a nameKind's sortKey
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.score, other.score), cmp.Compare(p.name, other.name))
}

// countAhead returns the number of players ahead of each position, from one pass over the board.
func (b board) countAhead(positions []position) []int {
	if len(positions) == 0 {
		return nil
	}
	sorted := slices.SortedFunc(slices.Values(positions), position.compare)
	// Most players fall into a range of scores that holds no position, and so need no search.
	const ranges = 1 << 16
	shift := 0
	for sorted[len(sorted)-1].score>>shift >= ranges {
		shift++
	}
	firstIn := make([]int32, ranges+2)
	for r := range firstIn {
		firstIn[r] = int32(sort.Search(len(sorted), func(i int) bool { return sorted[i].score>>shift >= r }))
	}
	// passing[n] counts the players who are ahead of n positions, and then those ahead of at least n.
	passing := make([]int, len(sorted)+1)
	for _, p := range b.arrivals {
		r := min(int(p.score)>>shift, ranges)
		passed, end := int(firstIn[r]), int(firstIn[r+1])
		if passed < end {
			within, _ := slices.BinarySearchFunc(sorted[passed:end], position{int(p.score), b.names.sortKey(int(p.id))}, position.compare)
			passed += within
		}
		passing[passed]++
	}
	for n := len(sorted) - 1; n >= 0; n-- {
		passing[n] += passing[n+1]
	}
	counts := make([]int, len(positions))
	for i, p := range positions {
		below, _ := slices.BinarySearchFunc(sorted, p, position.compare)
		counts[i] = passing[below+1]
	}
	return counts
}

// boardOf returns a board whose arrivals are in the order of their ids.
func boardOf(names *nameKind, members int, score func(id int) int) board {
	b := board{names: names, arrivals: make([]player, members)}
	for id := range b.arrivals {
		b.arrivals[id] = player{id: int32(id), score: int32(score(id))}
	}
	return b
}

// idOf returns the id of the player who has a name.
func (b board) idOf(name []byte) (int, error) {
	for _, id := range b.names.candidateIDs(name) {
		if id >= 0 && id < len(b.arrivals) && b.names.of(id) == string(name) {
			return id, nil
		}
	}
	return 0, fmt.Errorf("%q is not a player of the board", name)
}
