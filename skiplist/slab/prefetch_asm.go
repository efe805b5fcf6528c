//go:build amd64 || arm64

package slab

import "unsafe"

//go:noescape
func prefetch(start unsafe.Pointer, sizeBytes uintptr)

//go:noescape
func prefetchEach(starts unsafe.Pointer, n int, sizeBytes uintptr)
