package scan

import "golang.org/x/sys/cpu"

// The assembly jumps to the plain Go functions if hasAVX2 is false.
var hasAVX2 = cpu.X86.HasAVX2

// window provides the masks for Sum. The Len items that start at index Len-n form a mask that keeps
// only the first n items of an array.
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

// Index returns the position of handle among the first n items, or n if it is absent.
//
//go:noescape
func Index(handles *[Len]uint32, n int, handle uint32) int

// Sum adds up the first n counts, whose total must fit 32 bits.
//
//go:noescape
func Sum(counts *[Len]uint32, n int) int
