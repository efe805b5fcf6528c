package slab

import (
	"runtime"
	"testing"
	"unsafe"
)

func TestAddressSpaceFollowsTheSize(t *testing.T) {
	type item [96]uint64 // Like a block, an item does not divide a huge page evenly.
	const limit, step, steps = chunkLen, 1500, 50
	var buffer Buffer[item]
	defer buffer.Release()
	resize := func(n int) {
		before := len(buffer.Items)
		buffer.Resize(n, limit)
		for i := 0; i < n; i += step {
			if i >= before {
				buffer.Items[i][0] = uint64(i)
			} else if buffer.Items[i][0] != uint64(i) {
				t.Fatalf("item %d of %d holds %d", i, n, buffer.Items[i][0])
			}
		}
		buffer.Items[n-1][95] = 1

		allowedBytes := 12 * buffer.SizeBytes()
		if runtime.GOOS == "linux" {
			allowedBytes = buffer.SizeBytes() * 5 / 4
		}
		if reservedBytes := cap(buffer.Items) * int(unsafe.Sizeof(item{})); reservedBytes > allowedBytes {
			t.Fatalf("%d bytes are reserved for %d in use", reservedBytes, buffer.SizeBytes())
		}
		if address := uintptr(unsafe.Pointer(&buffer.Items[0])); address%hugePageBytes != 0 {
			t.Fatalf("%d items start at %#x, which is not on a huge page", n, address)
		}
	}
	for range 2 {
		for i := 1; i <= steps; i++ {
			resize(i * step)
		}
		for i := steps; i >= 1; i-- {
			resize(i * step)
		}
	}
}
