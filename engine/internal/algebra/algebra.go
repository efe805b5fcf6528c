// Package algebra computes unions, intersections and differences of boards, in
// time linear in their total size.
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

// Union returns the members of any input, in the order of their first appearance. It reorders inputs.
func Union(inputs []Input, aggregate Aggregate) *Result {
	smallestFirst(inputs)
	r := newResult()
	r.rows = make([]row, 0, inputs[len(inputs)-1].Board.Len())
	for _, input := range inputs {
		for entry := range input.Board.All() {
			score, hash := zeroIfNaN(aggregate.weigh(input, entry.Score)), r.members.Hash(entry.Member)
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
func Difference(inputs []Input) *Result {
	// Probing an input costs the size of the first, and listing it costs its own.
	first := inputs[0].Board
	var probed []*board.Board
	listed := names.NewMemberTable(segmentBits)
	defer listed.Release()
	isListed := func(member []byte) bool {
		_, found := listed.Find(member, listed.Hash(member))
		return found
	}
	for _, input := range inputs[1:] {
		if input.Board.Bulk() >= first.Bulk() {
			probed = append(probed, input.Board)
			continue
		}
		for entry := range input.Board.All() {
			if !isListed(entry.Member) {
				listed.Add(entry.Member, listed.Hash(entry.Member))
			}
		}
	}
	r := newResult()
	for entry := range first.All() {
		holds := func(b *board.Board) bool { return b.Find(entry.Member).Found }
		if !isListed(entry.Member) && !slices.ContainsFunc(probed, holds) {
			r.addRow(r.members.Store(entry.Member, 0), Sum.weigh(inputs[0], entry.Score))
		}
	}
	return r
}
