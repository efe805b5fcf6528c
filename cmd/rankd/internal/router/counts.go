package router

import (
	"sync"

	"rankd/engine"
)

// queryKind sorts the calls on spread boards by what they cost.
type queryKind uint8

const (
	writeKind queryKind = iota
	scoreKind
	submitKind
	rankKind
	topKind
	pageKind
	otherKind
	queryKinds // is their number
)

var kindNames = [queryKinds]string{"write", "score", "submit", "rank", "top", "page", "other"}

func kindOfRead(kind engine.SpreadQueryKind) queryKind {
	switch kind {
	case engine.SpreadRank:
		return rankKind
	case engine.SpreadTop:
		return topKind
	case engine.SpreadPage:
		return pageKind
	default:
		return otherKind
	}
}

func (piece *piece) countedAs() queryKind {
	switch piece.role {
	case query:
		return piece.kind
	case memberRead:
		return scoreKind
	case memberWrite:
		return writeKind
	default:
		return submitKind
	}
}

// SpreadCount counts the calls of one kind that this node's clients have made on spread boards.
type SpreadCount struct {
	Kind    string
	Queries int
	// Rounds adds up their round trips to groups. Trips that are made at the same time count as one.
	Rounds int
	// ByRounds counts the calls that took at most one round, two, three and more.
	ByRounds [4]int
}

type counts struct {
	byKind [queryKinds]SpreadCount
	isUsed bool
}

func (c *counts) add(kind queryKind, rounds int) {
	count := &c.byKind[kind]
	count.Queries++
	count.Rounds += rounds
	count.ByRounds[min(max(rounds, 1), len(count.ByRounds))-1]++
	c.isUsed = true
}

// totals has the counts of all plans. Each plan adds its own at once, so that no call pays for a lock.
type totals struct {
	mu sync.Mutex
	counts
}

func (t *totals) addAll(from *counts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for kind := range from.byKind {
		sum, count := &t.byKind[kind], &from.byKind[kind]
		if count.Queries == 0 {
			continue
		}
		sum.Queries += count.Queries
		sum.Rounds += count.Rounds
		for i, n := range count.ByRounds {
			sum.ByRounds[i] += n
		}
	}
}

// SpreadCounts has an item for each kind of call on a spread board.
func (r *Router) SpreadCounts() []SpreadCount {
	r.totals.mu.Lock()
	all := r.totals.byKind
	r.totals.mu.Unlock()
	for kind := range all {
		all[kind].Kind = kindNames[kind]
	}
	return all[:]
}
