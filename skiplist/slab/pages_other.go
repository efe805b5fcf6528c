//go:build !linux

package slab

import "golang.org/x/sys/unix"

const returnPages = unix.MADV_FREE

func preferHugePages([]byte) {}

// maxCopyBytes bounds the copy that growing makes, and so the time for which it blocks the engine.
const maxCopyBytes = 32 << 20

// reservationFor returns how much address space to reserve. The reservation grows in large steps,
// since each step copies the data. A region that is too large to copy gets its whole limit at once.
// For rankd's buffers, that limit is at most twelve times the size in use.
func reservationFor(usedBytes, limitBytes int) int {
	if usedBytes > maxCopyBytes {
		return limitBytes
	}
	return min(4*usedBytes, maxCopyBytes, limitBytes)
}

// remap copies a region to a larger one, as only Linux can move pages.
func remap(region []byte, sizeBytes int) []byte {
	larger := mapAligned(sizeBytes, unix.PROT_READ|unix.PROT_WRITE)
	copy(larger, region)
	unmap(region)
	return larger
}
