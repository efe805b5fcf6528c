//go:build !amd64

package scan

// CountBelow counts the first n scores that are below score.
func CountBelow(sorted *[Len]float64, n int, score float64) int { return countBelow(sorted, n, score) }

// CountUpTo counts the first n scores that are not above score.
func CountUpTo(sorted *[Len]float64, n int, score float64) int { return countUpTo(sorted, n, score) }

// Index returns the position of handle among the first n items, or n if it is absent.
func Index(handles *[Len]uint32, n int, handle uint32) int { return index(handles, n, handle) }

// Sum adds up the first n counts, whose total must fit 32 bits.
func Sum(counts *[Len]uint32, n int) int { return sum(counts, n) }
