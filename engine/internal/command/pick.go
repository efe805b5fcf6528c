package command

import (
	"iter"
	"math"
)

// pick is a request for random items. A negative count allows repeats.
type pick struct {
	counted    bool
	count      int
	withValues bool
}

func parsePick(args [][]byte, valuesKeyword string) (p pick, err error) {
	if len(args) == 0 {
		return p, nil
	}
	p = pick{counted: true, withValues: len(args) > 1}
	p.count, err = parseInt(args[0])
	if err != nil {
		return p, err
	}
	switch {
	case p.count == math.MinInt:
		return p, Errorf("ERR value is out of range, value must between %d and %d", -math.MaxInt, math.MaxInt)
	case len(args) > 2 || p.withValues && !is(args[1], valuesKeyword):
		return p, errSyntax
	case p.withValues && max(p.count, -p.count) > math.MaxInt/2:
		return p, Error("ERR value is out of range")
	}
	return p, nil
}

// scratchBytes is the memory that indexes needs to pick without repeats.
func (p pick) scratchBytes(length int) int {
	const mapEntryBytes = 48 // with the slack of a growing map
	if p.count < 0 || p.count >= length {
		return 0
	}
	return p.count * mapEntryBytes
}

// indexes picks n numbers below length.
func (p pick) indexes(length int, random func(below int) int) (n int, indexes iter.Seq[int]) {
	n = min(p.count, length)
	if p.count < 0 && length > 0 {
		n = -p.count
	}
	return max(n, 0), func(yield func(int) bool) {
		// This is a Fisher-Yates shuffle that stops after n steps. It stores only the positions that it has swapped.
		displaced := map[int]int{}
		at := func(i int) int { return i + displaced[i] }
		for i := range n {
			index := i
			if p.count < 0 {
				index = random(length)
			} else if n < length {
				other := i + random(length-i)
				index, displaced[other] = at(other), at(i)-other
			}
			if !yield(index) {
				return
			}
		}
	}
}
