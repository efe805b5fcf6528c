package command

import (
	"slices"
	"sync"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/value/sets"
)

// maxPlannedInputs bounds the work of correcting one member, which is looked up in every input.
const maxPlannedInputs = 1 << 10

// combinationPlan is the plan of a command that stores a union, an intersection or a difference.
type combinationPlan struct {
	*combination
	order []int // is noted at once, because the boards' lengths go on changing
}

func planCombination(parse combinationParser) planner {
	return func(ctx *Context, args [][]byte) plan {
		c, err := parse(ctx, args)
		if err != nil || len(c.Inputs) > maxPlannedInputs {
			return nil
		}
		return &combinationPlan{c, c.Order()}
	}
}

func (p *combinationPlan) sources() []*board.Board { return p.boards }

func (p *combinationPlan) isLong(longCost int) bool { return p.cost() >= longCost }

func (p *combinationPlan) needBytes() int {
	result, scratchBytes := p.sizeBound()
	return saturatingSum(result.sizeBytes, scratchBytes)
}

func (p *combinationPlan) start(layout *board.Layout, lock sync.Locker) func() (board.Board, error) {
	viewed, closeViews := p.view(lock)
	return func() (board.Board, error) {
		defer closeViews()
		result, err := buildCombination(layout, viewed, p.kind)
		p.Rounding = viewed.Rounding
		return result, err
	}
}

func (p *combinationPlan) succeed(earlier plan, journal *board.Journal) bool {
	old := earlier.(*combinationPlan)
	p.Rounding = old.Rounding
	switch {
	case p.kind == sets.Set: // The score of a set's member is its position, which any change may shift.
		return journal.Len() == 0
	case !slices.EqualFunc(p.Inputs, old.Inputs, func(a, b algebra.Input) bool { return a.IsSet == b.IsSet }):
		return false
	}
	return slices.Equal(p.order, old.order) || !p.DependsOnOrder()
}

func (p *combinationPlan) correct(result *board.Board, members []board.Entry) {
	for i, belongs := range p.Score(members) {
		setOrRemove(result, members[i], belongs)
	}
}
