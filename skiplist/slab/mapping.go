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

// mapping is a range of reserved address space. Only the pages in use take memory. However, ulimit
// and strict overcommit count the whole range, so the reservation grows and shrinks with the size
// in use.
type mapping struct {
	region    []byte // starts and ends on a huge page; nil before the first use
	usedBytes int    // a multiple of hugePageBytes
}

// use records that the first sizeBytes of the mapping are needed, which may move the region. It
// returns the pages beyond that size to the system, except for one spare page. The spare page
// avoids repeated system calls when the size goes back and forth across a page boundary.
func (m *mapping) use(sizeBytes, limitBytes int) (regionChanged bool) {
	needed := roundUpToHugePage(sizeBytes)
	switch keep := needed + hugePageBytes; {
	case needed > len(m.region):
		m.grow(reservationFor(needed, roundUpToHugePage(limitBytes)))
		m.setUsed(needed)
		return true
	case needed > m.usedBytes:
		m.setUsed(needed)
	case keep < m.usedBytes:
		// If this call fails, the process merely keeps the pages.
		_ = unix.Madvise(m.region[keep:m.usedBytes], returnPages)
		m.setUsed(keep)
		m.trim(reservationFor(keep, len(m.region)))
		return true
	}
	return false
}

func (m *mapping) grow(sizeBytes int) {
	if m.region == nil {
		m.region = mapAligned(sizeBytes, unix.PROT_READ|unix.PROT_WRITE)
		preferHugePages(m.region)
	} else {
		m.region = remap(m.region, sizeBytes)
	}
}

func (m *mapping) trim(sizeBytes int) {
	unmap(m.region[sizeBytes:])
	m.region = m.region[:sizeBytes:sizeBytes]
}

func (m *mapping) setUsed(sizeBytes int) {
	mappedBytes.Add(int64(sizeBytes - m.usedBytes))
	m.usedBytes = sizeBytes
}

func (m *mapping) release() {
	m.setUsed(0)
	unmap(m.region)
}

// mapAligned maps a region that starts on a huge page boundary. It maps one huge page more than it
// needs, and unmaps the excess at both ends.
func mapAligned(sizeBytes, protection int) []byte {
	wholeBytes := sizeBytes + hugePageBytes
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(wholeBytes), protection, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		outOfMemory(sizeBytes, err)
	}
	whole := unsafe.Slice((*byte)(start), wholeBytes)
	misalignment := int(uintptr(start) % hugePageBytes)
	from := roundUpToHugePage(misalignment) - misalignment
	to := from + sizeBytes
	unmap(whole[:from])
	unmap(whole[to:])
	return whole[from:to:to]
}

func unmap(region []byte) {
	if len(region) == 0 {
		return
	}
	if err := unix.MunmapPtr(unsafe.Pointer(&region[0]), uintptr(len(region))); err != nil {
		panic(fmt.Errorf("slab: cannot unmap: %w", err))
	}
}

// outOfMemory panics, because the process cannot continue without the memory. The Go heap does the
// same.
func outOfMemory(sizeBytes int, cause error) {
	panic(fmt.Errorf("slab: cannot map %d bytes: %w", sizeBytes, cause))
}

func roundUpToHugePage(sizeBytes int) int {
	return (sizeBytes + hugePageBytes - 1) / hugePageBytes * hugePageBytes
}
