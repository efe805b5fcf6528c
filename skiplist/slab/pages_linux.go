package slab

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const returnPages = unix.MADV_DONTNEED

// preferHugePages asks the kernel for huge pages, which save a TLB miss on nearly every access to a
// large board.
func preferHugePages(region []byte) {
	// A kernel without huge pages returns an error, which is harmless.
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE)
}

// reservationFor returns how much address space to reserve. It adds at most a quarter to the size
// in use, since growing again is cheap. Both arguments and the result are multiples of the huge
// page size.
func reservationFor(usedBytes, limitBytes int) int {
	return min(usedBytes+usedBytes/hugePageBytes/4*hugePageBytes, limitBytes)
}

// remap grows a region by moving its page tables, without copying any data. It chooses the new
// address itself, because the kernel might choose an unaligned one and so split the huge pages.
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
