package scan

import "golang.org/x/sys/cpu"

// Without it the assembly jumps to the plain functions.
var hasAVX2 = cpu.X86.HasAVX2

// window, read from item Len-n on, masks all but the first n items of an array.
var window = func() (mask [2 * Len]int32) { //nolint:unused // The assembly reads it.
	for i := range Len {
		mask[i] = -1
	}
	return mask
}()

// CountBelow counts the first n scores that are below score.
//
//go:noescape
func CountBelow(sorted *[Len]float64, n int, score float64) int

// CountUpTo counts the first n scores that are not above score.
//
//go:noescape
func CountUpTo(sorted *[Len]float64, n int, score float64) int

// Index finds handle among the first n, or returns n.
//
//go:noescape
func Index(handles *[Len]uint32, n int, handle uint32) int

// Sum adds up the first n counts, whose total must fit 32 bits.
//
//go:noescape
func Sum(counts *[Len]uint32, n int) int
