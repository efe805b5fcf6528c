package slab

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

var mappedBytes atomic.Int64

// MappedBytes is the memory that all buffers of this process hold outside the
// Go heap.
func MappedBytes() int64 { return mappedBytes.Load() }

// mapping is reserved address space. Only the pages in use take memory.
type mapping struct {
	whole     []byte
	aligned   []byte // the part of whole that starts on a huge page
	usedBytes int    // a multiple of hugePageBytes
}

func newMapping(limitBytes int) *mapping {
	whole, err := unix.Mmap(-1, 0, roundUpToHugePage(limitBytes)+hugePageBytes,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		// Out of memory. As with the Go heap, there is no way to go on.
		panic(fmt.Errorf("slab: cannot map %d bytes: %w", limitBytes, err))
	}
	preferHugePages(whole)
	start := int(uintptr(unsafe.Pointer(&whole[0])) % hugePageBytes)
	return &mapping{whole: whole, aligned: whole[roundUpToHugePage(start)-start:]}
}

// use records that the first sizeBytes are needed and returns the pages past
// them. One spare page stays, so that a size wavering at a boundary is cheap.
func (m *mapping) use(sizeBytes int) {
	needed := roundUpToHugePage(sizeBytes)
	switch keep := needed + hugePageBytes; {
	case needed > m.usedBytes:
		m.setUsed(needed)
	case keep < m.usedBytes:
		_ = unix.Madvise(m.aligned[keep:m.usedBytes], returnPages) // Advice: failing only keeps the pages.
		m.setUsed(keep)
	}
}

func (m *mapping) setUsed(sizeBytes int) {
	mappedBytes.Add(int64(sizeBytes - m.usedBytes))
	m.usedBytes = sizeBytes
}

func (m *mapping) unmap() {
	m.setUsed(0)
	if err := unix.Munmap(m.whole); err != nil {
		panic(fmt.Errorf("slab: cannot unmap: %w", err))
	}
}

func roundUpToHugePage(sizeBytes int) int {
	return (sizeBytes + hugePageBytes - 1) / hugePageBytes * hugePageBytes
}
