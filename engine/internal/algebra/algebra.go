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
	"rankd/skiplist/slab"
)

// segmentBits sets the segment size of the temporary member tables.
const segmentBits = 8

// Input is one operand.
type Input struct {
	Members board.Reader
	Weight  float64
	IsSet   bool // The input is a set, whose members all have a score of 1.
}

// Operation says which members a Combination has.
type Operation uint8

// These are the operations.
const (
	Union        Operation = iota // the members that are in any input
	Intersection                  // the members that are in every input
	Difference                    // the members of the first input that are in no other
)

// Aggregate says how the scores of one member are combined.
type Aggregate uint8

// These are the ways to combine scores.
const (
	Sum Aggregate = iota
	Min
	Max
	Count // Count sums the weights of the inputs that hold the member.
	Last  // Last takes the score from the last input that holds the member.
)

// Combination is an operation with its operands.
type Combination struct {
	Operation Operation
	Aggregate Aggregate
	Inputs    []Input

	// Rounding describes the scores that have been combined so far.
	Rounding Rounding
}

// Rounding records whether any score could make a result depend on the order of the inputs.
type Rounding struct{ sawInexact, sawNaN bool }

// Doubles hold every sum of up to maxExactTerms integers of at most maxExactScore.
const maxExactTerms, maxExactScore = 1 << 10, 1 << 43

// DependsOnOrder reports whether another order of the inputs might have given other scores.
func (c *Combination) DependsOnOrder() bool {
	adds := c.Aggregate == Sum || c.Aggregate == Count
	return c.Rounding.sawNaN || adds && len(c.Inputs) > 2 && (c.Rounding.sawInexact || len(c.Inputs) > maxExactTerms)
}

// Order lists the indexes of the inputs in the order in which they are combined.
func (c *Combination) Order() []int {
	order := make([]int, len(c.Inputs))
	for i := range order {
		order[i] = i
	}
	if c.Operation != Difference && c.Aggregate != Last {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(c.Inputs[a].Members.Len(), c.Inputs[b].Members.Len()) })
	}
	return order
}

func (c *Combination) weightedScore(input *Input, score float64) float64 {
	if c.Aggregate == Count || input.IsSet {
		score = input.Weight
	} else {
		score = float64(score * input.Weight) // The conversion forbids a fused multiply-add.
	}
	if !(math.Abs(score) <= maxExactScore) || float64(int64(score)) != score {
		c.Rounding.sawInexact = true
		c.Rounding.sawNaN = c.Rounding.sawNaN || math.IsNaN(score)
	}
	return score
}

func (a Aggregate) combine(total, score float64) float64 {
	switch {
	case a == Sum || a == Count:
		return zeroIfNaN(total + score)
	case a == Min && score < total, a == Max && score > total, a == Last:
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

// Compute returns the members in the order of their first appearance. Equal inputs give the same
// order, which replay depends on.
func (c *Combination) Compute() *Result {
	switch c.Operation {
	case Union:
		return c.union()
	case Intersection:
		return Collect(c.intersection())
	}
	return Collect(c.difference())
}

// CountIntersection counts the members that are in every input. A limit of 0 is none.
func (c *Combination) CountIntersection(limit int) (n int) {
	for batch := range c.intersection() {
		n += len(batch)
		if limit > 0 && n >= limit {
			return limit
		}
	}
	return n
}

func (c *Combination) union() *Result {
	order := c.Order()
	leastLen := c.Inputs[order[len(order)-1]].Members.Len()
	r := newResult()
	r.rows = make([]row, 0, leastLen)
	r.members.Reserve(leastLen)
	for _, i := range order {
		for batch := range c.Inputs[i].Members.Batches() {
			for group := range slices.Chunk(batch, groupLen) {
				c.addToUnion(r, &c.Inputs[i], group)
			}
		}
	}
	return r
}

// groupLen is the number of lookups whose cache misses overlap.
const groupLen = 32

// addToUnion takes each stage of a lookup for the whole group before it starts the next stage. The
// members of a group are distinct, so adding one does not change what the others have found.
func (c *Combination) addToUnion(r *Result, input *Input, group []board.Entry) {
	var hashes [groupLen]uint64
	var rows [groupLen]uint32
	var found [groupLen]bool
	board.PrefetchMembers(r.members, group, hashes[:])
	for i := range group {
		if handle, ok := r.members.Find(group[i].Member, hashes[i]); ok {
			rows[i], found[i] = r.members.Word(handle), true
			slab.Prefetch(&r.rows[rows[i]])
		}
	}
	for i := range group {
		score := zeroIfNaN(c.weightedScore(input, group[i].Score))
		if found[i] {
			total := &r.rows[rows[i]]
			total.setScore(c.Aggregate.combine(total.score(), score))
			continue
		}
		handle := r.members.Add(group[i].Member, hashes[i])
		r.members.SetWord(handle, uint32(len(r.rows)))
		r.addRow(handle, score)
	}
}

func (c *Combination) intersection() iter.Seq[[]board.Entry] {
	order := c.Order()
	return func(yield func([]board.Entry) bool) {
		var isPresent []bool
		for batch := range c.Inputs[order[0]].Members.Batches() {
			for i := range batch {
				batch[i].Score = zeroIfNaN(c.weightedScore(&c.Inputs[order[0]], batch[i].Score))
			}
			for next := 1; next < len(order) && len(batch) > 0; next++ {
				input := &c.Inputs[order[next]]
				isPresent = append(isPresent[:0], make([]bool, len(batch))...)
				input.Members.FindAll(batch, func(i int, score float64) {
					isPresent[i] = true
					batch[i].Score = c.Aggregate.combine(batch[i].Score, c.weightedScore(input, score))
				})
				batch = keepWhere(batch, isPresent, true)
			}
			if !yield(batch) {
				return
			}
		}
	}
}

func keepWhere(batch []board.Entry, flags []bool, wanted bool) []board.Entry {
	kept := batch[:0]
	for i, entry := range batch {
		if flags[i] == wanted {
			kept = append(kept, entry)
		}
	}
	return kept
}

func (c *Combination) difference() iter.Seq[[]board.Entry] {
	return func(yield func([]board.Entry) bool) {
		excluded := names.NewMemberTable(segmentBits)
		defer excluded.Release()
		probed := c.copySmallInputs(excluded)
		var isPresent []bool
		for batch := range c.Inputs[0].Members.Batches() {
			if excluded.Len() > 0 {
				batch = slices.DeleteFunc(batch, func(entry board.Entry) bool { return holds(excluded, entry.Member) })
			}
			for _, other := range probed {
				isPresent = append(isPresent[:0], make([]bool, len(batch))...)
				other.FindAll(batch, func(i int, _ float64) { isPresent[i] = true })
				batch = keepWhere(batch, isPresent, false)
			}
			for i := range batch {
				batch[i].Score = c.weightedScore(&c.Inputs[0], batch[i].Score)
			}
			if !yield(batch) {
				return
			}
		}
	}
}

// copySmallInputs gives each input of a difference the cheaper of two ways to subtract it. Looking
// members up in it takes time proportional to the size of the first input. Copying its members into
// a table takes time proportional to its own size. The function returns the inputs that it did not copy.
func (c *Combination) copySmallInputs(table *names.Table) (others []board.Reader) {
	firstCost := c.Inputs[0].Members.LookupCost()
	for _, input := range c.Inputs[1:] {
		if input.Members.LookupCost() >= firstCost {
			others = append(others, input.Members)
			continue
		}
		for entry := range board.Flatten(input.Members.Batches()) {
			if !holds(table, entry.Member) {
				table.Add(entry.Member, table.Hash(entry.Member))
			}
		}
	}
	return others
}

func holds(table *names.Table, member []byte) bool {
	_, found := table.Find(member, table.Hash(member))
	return found
}

// Score gives each entry the score that Compute would give to its member, and reports which of
// the members Compute would return.
func (c *Combination) Score(entries []board.Entry) (belongs []bool) {
	holders := make([]int, len(entries))
	belongs = make([]bool, len(entries))
	for position, index := range c.Order() {
		input := &c.Inputs[index]
		input.Members.FindAll(entries, func(i int, score float64) {
			score = c.weightedScore(input, score)
			if c.Operation == Union || holders[i] == 0 {
				score = zeroIfNaN(score)
			}
			if holders[i] > 0 {
				score = c.Aggregate.combine(entries[i].Score, score)
			}
			entries[i].Score = score
			holders[i]++
			belongs[i] = c.Operation == Union || c.Operation == Intersection && holders[i] == len(c.Inputs) ||
				c.Operation == Difference && position == 0
		})
	}
	return belongs
}
