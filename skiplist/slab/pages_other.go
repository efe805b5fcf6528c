//go:build !linux

package slab

import "golang.org/x/sys/unix"

const returnPages = unix.MADV_FREE

func preferHugePages([]byte) {}

// maxCopyBytes bounds how long growing holds up the engine.
const maxCopyBytes = 32 << 20

// reservationFor grows in long steps, since each one copies. A region too large to
// copy gets its whole limit, which for rankd's buffers is at most twelve times its size.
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
