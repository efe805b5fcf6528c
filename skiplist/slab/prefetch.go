package slab

import "unsafe"

// Prefetch starts loading *item into the cache and does not wait for it.
func Prefetch[T any](item *T) {
	prefetch(unsafe.Pointer(item), unsafe.Sizeof(*item))
}

// PrefetchSlice starts loading items into the cache and does not wait for them.
func PrefetchSlice[T any](items []T) {
	prefetch(unsafe.Pointer(unsafe.SliceData(items)), uintptr(len(items))*unsafe.Sizeof(items[0]))
}

// PrefetchBetween starts loading the fields of a struct from first up to, but not including, end.
func PrefetchBetween[T, U any](first *T, end *U) {
	prefetch(unsafe.Pointer(first), uintptr(unsafe.Pointer(end))-uintptr(unsafe.Pointer(first)))
}

// PrefetchEach starts loading sizeBytes from each of some addresses. The processor overlaps more
// misses in this tight loop than in a loop that also works the addresses out.
func PrefetchEach[T any](starts []*T, sizeBytes int) {
	if len(starts) > 0 {
		prefetchEach(unsafe.Pointer(&starts[0]), len(starts), uintptr(sizeBytes))
	}
}
