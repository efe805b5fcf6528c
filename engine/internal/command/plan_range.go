package command

import (
	"sync"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
)

// rangePlan is the plan of a command whose result is the ranks [from, to) of a board, or the rest
// of that board. Other members shift the ranks, so the result is tied to the range's first and last entry.
type rangePlan struct {
	source    *board.Board
	from, to  int
	keepsRest bool
	dropsTies bool // and details
	low, high board.Entry
}

// newRangePlan returns nil for a packed board and for an empty range, since neither takes long.
func newRangePlan(p rangePlan) plan {
	if p.source.IsPacked() || p.from >= p.to {
		return nil
	}
	return new(p)
}

func planRangeStore(ctx *Context, args [][]byte) plan {
	key, from, to, err := resolveRange(ctx, &rangeQuery{takesMode: true, stores: true}, args[2:])
	if err != nil {
		return nil
	}
	return newRangePlan(rangePlan{source: sets.Board(&key), from: from, to: to, dropsTies: hasMoreThanScores(&key)})
}

func planCopy(ctx *Context, args [][]byte) plan {
	source, _, copies, err := resolveCopy(ctx, args)
	if err != nil || !copies {
		return nil
	}
	return newRangePlan(rangePlan{source: sets.Board(&source), to: sets.Board(&source).Len()})
}

// planRemoval leaves out the removal of a whole board, which takes O(1).
func planRemoval(key *keyspace.Key, from, to int) plan {
	if to-from == sets.Board(key).Len() {
		return nil
	}
	return newRangePlan(rangePlan{source: sets.Board(key), from: from, to: to, keepsRest: true})
}

// removeRange is sets.RemoveRange for a command whose planner uses planRemoval.
func removeRange(ctx *Context, args [][]byte, key *keyspace.Key, from, to int) {
	rest, taken := ctx.takePrecomputed(args)
	if taken != nil {
		sets.KeepOnly(key, from, to, rest)
	} else {
		sets.RemoveRange(key, from, to)
	}
}

func (p *rangePlan) sources() []*board.Board { return []*board.Board{p.source} }

func (p *rangePlan) isLong(longCost int) bool {
	n := p.to - p.from
	return rangeCost(p.source, n) >= longCost && (!p.keepsRest || p.source.Len()-n <= maxRebuildRatio*n)
}

func (p *rangePlan) needBytes() int {
	if p.keepsRest {
		return sizeBoundOfRange(p.source, 0, p.from).sizeBytes + sizeBoundOfRange(p.source, p.to, p.source.Len()).sizeBytes
	}
	result := sizeBoundOfRange(p.source, p.from, p.to)
	if p.dropsTies {
		return result.sizeBytes + result.resultBytes()
	}
	return result.sizeBytes
}

func (p *rangePlan) noteEnds() {
	p.low, p.high = p.source.At(p.from).Clone(), p.source.At(p.to-1).Clone()
}

func (p *rangePlan) start(layout *board.Layout, lock sync.Locker) func() (board.Board, error) {
	p.noteEnds()
	if !p.keepsRest {
		inside := p.source.RangeView(lock, p.from, p.to, false)
		return func() (board.Board, error) {
			defer inside.Close()
			return buildRange(layout, inside.Len(), inside.Batches(), p.dropsTies), nil
		}
	}
	below, above := p.source.RangeView(lock, 0, p.from, false), p.source.RangeView(lock, p.to, p.source.Len(), false)
	return func() (board.Board, error) {
		defer below.Close()
		defer above.Close()
		return board.Build(layout, below.Len()+above.Len(), board.Concat(below.Batches(), above.Batches())), nil
	}
}

// succeed notes the members between the old and the new ends of the range. Each change to the board
// moves an end by one member at most, so there are no more of them than there were changes.
func (p *rangePlan) succeed(earlier plan, journal *board.Journal) bool {
	old, isSameKind := earlier.(*rangePlan)
	if !isSameKind {
		return false
	}
	p.noteEnds()
	p.noteBetween(journal, p.source.CountBefore(old.low, false), p.from)
	p.noteBetween(journal, p.source.CountBefore(old.high, true), p.to)
	return p.dropsTies == old.dropsTies
}

func (p *rangePlan) noteBetween(journal *board.Journal, a, b int) {
	for entry := range p.source.Range(min(a, b), max(a, b), false) {
		journal.Note(entry.Member)
	}
}

func (p *rangePlan) correct(result *board.Board, members []board.Entry) {
	for _, changed := range members {
		ref := p.source.Find(changed.Member)
		isInside := board.Compare(p.low, ref.Entry) <= 0 && board.Compare(ref.Entry, p.high) <= 0
		if p.dropsTies {
			ref.Tie, ref.Detail = 0, nil
		}
		setOrRemove(result, ref.Entry, ref.Found && isInside != p.keepsRest)
	}
}
