package command

import (
	"sync"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard"
)

// convertPlan is the plan of a command whose result has each row of a board after a conversion.
type convertPlan struct {
	source     *board.Board
	conversion leaderboard.Conversion
}

func newConvertPlan(source *board.Board, conversion leaderboard.Conversion) plan {
	if source.IsPacked() {
		return nil
	}
	return &convertPlan{source, conversion}
}

func (p *convertPlan) sources() []*board.Board { return []*board.Board{p.source} }

func (p *convertPlan) isLong(longCost int) bool { return IsLongConversion(p.source, longCost) }

// IsLongConversion reports whether converting a board is worth a precomputation. A row is decoded, sorted and
// stored again, which takes about as long as four lookups.
func IsLongConversion(source *board.Board, longCost int) bool {
	return 4*source.LookupCost() >= longCost
}

func (p *convertPlan) needBytes() int {
	result, scratchBytes := convertedSizeBound(sizeBoundOf(p.source))
	return result.sizeBytes + scratchBytes
}

// convertedSizeBound allows each row a new history. The sort holds the names as text, however short the board stores them.
func convertedSizeBound(source sizeBound) (result sizeBound, scratchBytes int) {
	const historyBytes, usualNameBytes = 32, 40
	result = sizeBound{members: source.members, sizeBytes: saturatingSum(source.sizeBytes, source.members*historyBytes)}
	return result, saturatingSum(result.sizeBytes, source.members*(board.SortRowBytes+usualNameBytes))
}

// convert notes that a call builds a board anew from its own rows.
func (e *Estimate) convert(name []byte) {
	result, scratchBytes := convertedSizeBound(e.sizeBoundOf(name))
	e.store(name, result, scratchBytes)
}

func (p *convertPlan) start(layout *board.Layout, lock sync.Locker) func() (board.Board, error) {
	view := p.source.View(lock)
	return func() (board.Board, error) {
		// The view is closed once it has been read, so that it does not follow the changes during the sort.
		return p.conversion.Build(layout, func(yield func([]board.Entry) bool) {
			defer view.Close()
			view.Batches()(yield)
		}), nil
	}
}

func (p *convertPlan) succeed(earlier plan, _ *board.Journal) bool {
	old, isSameKind := earlier.(*convertPlan)
	return isSameKind && old.conversion == p.conversion
}

func (p *convertPlan) correct(result *board.Board, members []board.Entry) {
	for _, changed := range members {
		ref := p.source.Find(changed.Member)
		converted, stays := p.conversion.Apply(ref.Entry, nil)
		converted.Member = changed.Member
		setOrRemove(result, converted, ref.Found && stays)
	}
}
