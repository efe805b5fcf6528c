// Package scan searches and sums the arrays of a block. It uses AVX2 if the processor has it, and
// plain Go otherwise.
//
// Each function takes a whole array and the number of items that are in use. The vector code also
// reads the unused items, but ignores their values.
package scan

import "slices"

// Len is the length of the arrays. The assembly is unrolled for it.
const Len = 62

// countBelow is a branch-free binary search. With random scores, the processor would mispredict a
// branch half of the time.
func countBelow(sorted *[Len]float64, n int, score float64) int { //nolint:unused // The assembly jumps here.
	base := 0
	for ; n > 0; n /= 2 {
		below := 0
		if sorted[base+n/2] < score {
			below = 1
		}
		base += (n + 1) / 2 & -below
	}
	return base
}

func countUpTo(sorted *[Len]float64, n int, score float64) int { //nolint:unused // The assembly jumps here.
	count := countBelow(sorted, n, score)
	for count < n && sorted[count] == score {
		count++
	}
	return count
}

func index(handles *[Len]uint32, n int, handle uint32) int { //nolint:unused // The assembly jumps here.
	if i := slices.Index(handles[:n], handle); i >= 0 {
		return i
	}
	return n
}

func sum(counts *[Len]uint32, n int) int { //nolint:unused // The assembly jumps here.
	var total uint32
	for _, count := range counts[:n] {
		total += count
	}
	return int(total)
}
