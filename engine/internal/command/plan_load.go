package command

import (
	"bytes"
	"slices"
	"sync"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/value/sets"
)

// loadPlan is the plan of an LB.LOAD into a board that has members. The result is the union of
// the two, with the scores of the source.
type loadPlan struct {
	combinationPlan
	// A load that changes no score must not count as a change for WATCH. If changes is set, then
	// witness is a member that the load changes.
	changes bool
	witness []byte
}

// planLoad leaves out a tied board, because its new ties come from the counter as it is when the entry applies.
// It also leaves out rows with details, which a union does not keep.
func planLoad(ctx *Context, args [][]byte) plan {
	key, errKey := findSortedSet(ctx, args[1])
	source, errSource := findSortedSet(ctx, args[2])
	if errKey != nil || errSource != nil || len(args) > 3 || bytes.Equal(args[1], args[2]) || hasMoreThanScores(&key) || sets.Board(&source).HasDetails() || sets.Board(&key).Len() == 0 {
		return nil
	}
	c := newCombination(union, sets.SortedSet)
	c.Aggregate = algebra.Last
	c.addInput(&key)
	c.addInput(&source)
	return &loadPlan{combinationPlan: combinationPlan{c, c.Order()}}
}

func (p *loadPlan) isLong(longCost int) bool {
	target, source := p.boards[0], p.boards[1]
	return source.LookupCost() >= longCost && target.Len() <= maxRebuildRatio*source.Len()
}

func (p *loadPlan) start(layout *board.Layout, lock sync.Locker) func() (board.Board, error) {
	viewed, closeViews := p.view(lock)
	return func() (board.Board, error) {
		defer closeViews()
		for batch := range viewed.Inputs[1].Members.Batches() {
			p.findWitness(viewed.Inputs[0].Members, batch)
			if p.changes {
				break
			}
		}
		return buildCombination(layout, viewed, sets.SortedSet)
	}
}

// findWitness looks among some entries of the source for one that the target lacks.
func (p *loadPlan) findWitness(target board.Reader, loaded []board.Entry) {
	isUnchanged := make([]bool, len(loaded))
	target.FindAll(loaded, func(i int, score float64) { isUnchanged[i] = score == loaded[i].Score })
	if i := slices.Index(isUnchanged, false); i >= 0 {
		p.changes, p.witness = true, loaded[i].Clone().Member
	}
}

func (p *loadPlan) changesMember(member []byte) bool {
	old, loaded := p.boards[0].Find(member), p.boards[1].Find(member)
	return loaded.Found && (!old.Found || old.Score != loaded.Score)
}

func (p *loadPlan) succeed(earlier plan, _ *board.Journal) bool {
	old := earlier.(*loadPlan)
	p.changes, p.witness = old.changes, old.witness
	return !p.changes || p.changesMember(p.witness)
}

func (p *loadPlan) correct(result *board.Board, members []board.Entry) {
	for _, entry := range members {
		if !p.changes && p.changesMember(entry.Member) {
			p.changes, p.witness = true, entry.Member
		}
	}
	p.combinationPlan.correct(result, members)
}
