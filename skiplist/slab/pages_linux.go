package slab

import "golang.org/x/sys/unix"

const returnPages = unix.MADV_DONTNEED

// preferHugePages saves a TLB miss on nearly every access to a large board.
func preferHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // Kernels without huge pages refuse.
}
