// Package algebra computes unions, intersections and differences of boards, in
// time linear in their total size.
//
// Inputs are combined smallest first, as in Redis. The order matters because it affects the
// rounding of a floating-point sum.
package algebra

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

// segmentBits sets the segment size of the temporary member tables.
const segmentBits = 8

// Input is one operand.
type Input struct {
	Board  *board.Board
	Weight float64
	IsSet  bool // The input is a set, whose members all have a score of 1.
}

// Aggregate says how the scores of one member are combined.
type Aggregate uint8

// These are the ways to combine scores.
const (
	Sum Aggregate = iota
	Min
	Max
	Count // Count sums the weights of the inputs that hold the member.
)

func (a Aggregate) weightedScore(input Input, score float64) float64 {
	if a == Count || input.IsSet {
		return input.Weight
	}
	return float64(score * input.Weight) // The conversion forbids a fused multiply-add.
}

func (a Aggregate) combine(total, score float64) float64 {
	switch {
	case a == Sum || a == Count:
		return zeroIfNaN(total + score)
	case a == Min && score < total, a == Max && score > total:
		return score
	}
	return total
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

func sortSmallestFirst(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Board.Len(), b.Board.Len()) })
}

// Union returns the members that are in any input, in the order of their first appearance. It
// reorders inputs.
func Union(inputs []Input, aggregate Aggregate) *Result {
	sortSmallestFirst(inputs)
	r := newResult()
	r.rows = make([]row, 0, inputs[len(inputs)-1].Board.Len())
	for _, input := range inputs {
		for entry := range input.Board.All() {
			score, hash := zeroIfNaN(aggregate.weightedScore(input, entry.Score)), r.members.Hash(entry.Member)
			if handle, found := r.members.Find(entry.Member, hash); found {
				total := &r.rows[r.members.Word(handle)].score
				*total = aggregate.combine(*total, score)
			} else {
				handle = r.members.Add(entry.Member, hash)
				r.members.SetWord(handle, uint32(len(r.rows)))
				r.addRow(handle, score)
			}
		}
	}
	return r
}

// Intersection yields the members that are in every input, in no particular order. It reorders
// inputs.
func Intersection(inputs []Input, aggregate Aggregate) iter.Seq[board.Entry] {
	sortSmallestFirst(inputs)
	return func(yield func(board.Entry) bool) {
	members:
		for entry := range inputs[0].Board.All() {
			entry.Score, entry.Tie = zeroIfNaN(aggregate.weightedScore(inputs[0], entry.Score)), 0
			for _, input := range inputs[1:] {
				ref := input.Board.Find(entry.Member)
				if !ref.Found {
					continue members
				}
				entry.Score = aggregate.combine(entry.Score, aggregate.weightedScore(input, ref.Score))
			}
			if !yield(entry) {
				return
			}
		}
	}
}

// Difference returns the members of the first input that are in no other.
func Difference(inputs []Input) *Result {
	// There are two ways to subtract an input. Looking members up in it takes time proportional to
	// the size of the first input. Copying its members into a table takes time proportional to its
	// own size. Each input gets the cheaper way.
	first := inputs[0].Board
	var probed []*board.Board
	excluded := names.NewMemberTable(segmentBits)
	defer excluded.Release()
	isExcluded := func(member []byte) bool {
		_, found := excluded.Find(member, excluded.Hash(member))
		return found
	}
	for _, input := range inputs[1:] {
		if input.Board.LookupCost() >= first.LookupCost() {
			probed = append(probed, input.Board)
			continue
		}
		for entry := range input.Board.All() {
			if !isExcluded(entry.Member) {
				excluded.Add(entry.Member, excluded.Hash(entry.Member))
			}
		}
	}
	r := newResult()
	for entry := range first.All() {
		holds := func(b *board.Board) bool { return b.Find(entry.Member).Found }
		if !isExcluded(entry.Member) && !slices.ContainsFunc(probed, holds) {
			r.addRow(r.members.Store(entry.Member, 0), Sum.weightedScore(inputs[0], entry.Score))
		}
	}
	return r
}
