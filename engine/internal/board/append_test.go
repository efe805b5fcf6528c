package board

import (
	"fmt"
	"slices"
	"testing"

	"rankd/engine/internal/names"
)

func TestLongAppendsBuildAWholeBoard(t *testing.T) {
	entries := make([]Entry, names.ParallelLen+7)
	formats := []string{"user:%012d", "%d", "%d:name", "%0300d!"}
	for i := range entries {
		entries[i] = Entry{Member: fmt.Appendf(nil, formats[i%len(formats)], i), Score: float64(i % 97), Tie: int64(i % 3)}
	}
	slices.SortFunc(entries, Compare)
	// During the append, shards split. The index grows too, except on the board that is built
	// for its size.
	layout := &Layout{PackedLen: 4, BlockLen: 8, ShardLen: 1000, SegmentBits: 2}
	grown := New(layout)
	grown.Append(entries)
	for name, b := range map[string]Board{"grown": grown, "built": Build(layout, len(entries), slices.Chunk(entries, maxBatchLen))} {
		if err := b.Check(); err != nil || !equal(slices.Collect(b.All()), entries) {
			t.Errorf("the %s board has %d of %d members, and the fault %v", name, b.Len(), len(entries), err)
		}
		b.Release()
	}
}
