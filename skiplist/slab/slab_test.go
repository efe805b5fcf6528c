package slab

import (
	"testing"

	"pgregory.net/rapid"
)

func TestArrayKeepsItsContentsAcrossHeapAndMappings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var array Array[[2]uint64]
		sizes := rapid.SampledFrom([]int{0, 1, 100, 20_000, 70_000, chunkLen - 1, chunkLen, chunkLen + 1, 2*chunkLen + 70_000})
		const stride = 997
		for range 6 {
			before, after := array.Len(), sizes.Draw(t, "length")
			array.Resize(after)
			for i := 0; i < after; i += stride {
				item := array.At(uint32(i))
				if i >= before {
					item[1] = uint64(i)
				} else if item[1] != uint64(i) {
					t.Fatalf("item %d holds %d", i, item[1])
				}
			}
		}
		array.Resize(0)
		if MappedBytes() != 0 || array.SizeBytes() != 0 {
			t.Fatalf("an empty array holds %d bytes, %d mapped", array.SizeBytes(), MappedBytes())
		}
	})
}

func TestShrinkingReturnsPages(t *testing.T) {
	const limit = 64 << 20
	var buffer Buffer[byte]
	defer buffer.Release()
	buffer.Resize(limit, limit)
	buffer.Items[hugePageBytes-1] = 7
	buffer.Resize(hugePageBytes, limit)
	if got := buffer.SizeBytes(); got != 2*hugePageBytes || buffer.Items[hugePageBytes-1] != 7 {
		t.Fatalf("holds %d bytes and last item %d", got, buffer.Items[hugePageBytes-1])
	}
}
