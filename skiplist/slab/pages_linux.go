package slab

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const returnPages = unix.MADV_DONTNEED

// preferHugePages saves a TLB miss on nearly every access to a large board.
func preferHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // Kernels without huge pages refuse.
}

// reservationFor adds at most a quarter, since growing again is cheap. All three
// sizes are multiples of a huge page.
func reservationFor(usedBytes, limitBytes int) int {
	return min(usedBytes+usedBytes/hugePageBytes/4*hugePageBytes, limitBytes)
}

// remap moves a region's page tables to a larger one, and copies no data. It picks
// the place itself, as the kernel's choice may be unaligned and split the huge pages.
func remap(region []byte, sizeBytes int) []byte {
	// Space that cannot be accessed counts towards neither ulimit -d nor overcommit.
	larger := mapAligned(sizeBytes, unix.PROT_NONE)
	_, err := unix.MremapPtr(unsafe.Pointer(&region[0]), uintptr(len(region)),
		unsafe.Pointer(&larger[0]), uintptr(sizeBytes), unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED)
	if err != nil {
		outOfMemory(sizeBytes, err)
	}
	return larger
}
