// Package algebra computes unions, intersections and differences of boards, in
// time linear in their total size. The members of a result belong to the inputs.
//
// Inputs are combined smallest first, as Redis does: the order of a sum decides
// its last bits.
package algebra

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/names"
)

// segmentBits sizes the scratch tables.
const segmentBits = 8

// Input is one operand.
type Input struct {
	Board  *board.Board
	Weight float64
	Plain  bool // a set, whose members all score 1
}

// Aggregate says how the scores of one member are combined.
type Aggregate uint8

// The aggregates.
const (
	Sum Aggregate = iota
	Min
	Max
	Count // sums the weights of the inputs that hold the member
)

func (a Aggregate) weigh(input Input, score float64) float64 {
	if a == Count || input.Plain {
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

func smallestFirst(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Board.Len(), b.Board.Len()) })
}

// Union returns the members of any input, in no set order. It reorders inputs.
func Union(inputs []Input, aggregate Aggregate) []board.Entry {
	smallestFirst(inputs)
	entries := make([]board.Entry, 0, inputs[len(inputs)-1].Board.Len())
	positions := names.NewTable(segmentBits)
	defer positions.Release()
	for _, input := range inputs {
		for entry := range input.Board.All() {
			entry.Score, entry.Tie = zeroIfNaN(aggregate.weigh(input, entry.Score)), 0
			hash := positions.Hash(entry.Member)
			if handle, found := positions.Find(entry.Member, hash); found {
				total := &entries[positions.Word(handle)].Score
				*total = aggregate.combine(*total, entry.Score)
			} else {
				positions.SetWord(positions.Add(entry.Member, hash), uint32(len(entries)))
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// Intersection yields the members of every input, in no set order. It reorders inputs.
func Intersection(inputs []Input, aggregate Aggregate) iter.Seq[board.Entry] {
	smallestFirst(inputs)
	return func(yield func(board.Entry) bool) {
	members:
		for entry := range inputs[0].Board.All() {
			entry.Score, entry.Tie = zeroIfNaN(aggregate.weigh(inputs[0], entry.Score)), 0
			for _, input := range inputs[1:] {
				ref := input.Board.Find(entry.Member)
				if !ref.Found {
					continue members
				}
				entry.Score = aggregate.combine(entry.Score, aggregate.weigh(input, ref.Score))
			}
			if !yield(entry) {
				return
			}
		}
	}
}

// Difference returns the members of the first input that are in no other.
func Difference(inputs []Input) (entries []board.Entry) {
	// Probing an input costs the size of the first, and listing it costs its own.
	first := inputs[0].Board
	var probed []*board.Board
	listed := names.NewMap[bool](segmentBits)
	defer listed.Release()
	for _, input := range inputs[1:] {
		if input.Board.Bulk() >= first.Bulk() {
			probed = append(probed, input.Board)
			continue
		}
		for entry := range input.Board.All() {
			listed.Put(entry.Member, true)
		}
	}
	for entry := range first.All() {
		holds := func(b *board.Board) bool { return b.Find(entry.Member).Found }
		if !listed.Get(entry.Member) && !slices.ContainsFunc(probed, holds) {
			entry.Score, entry.Tie = Sum.weigh(inputs[0], entry.Score), 0
			entries = append(entries, entry)
		}
	}
	return entries
}
