package board

import (
	"fmt"
	"slices"
	"testing"
)

func TestLongAppendsBuildAWholeBoard(t *testing.T) {
	entries := make([]Entry, 3*parallelAppendLen+7)
	formats := []string{"user:%012d", "%d", "%d:name", "%0300d!"}
	for i := range entries {
		entries[i] = Entry{Member: fmt.Appendf(nil, formats[i%len(formats)], i), Score: float64(i % 97), Tie: int64(i % 3)}
	}
	slices.SortFunc(entries, Compare)
	// During the append, shards split. The index grows too, except on the board that has reserved
	// space.
	layout := &Layout{PackedLen: 4, BlockLen: 8, ShardLen: 1000, SegmentBits: 2}
	reserved := New(layout)
	reserved.Reserve(len(entries))
	reserved.Append(entries)
	for name, b := range map[string]Board{"reserved": reserved, "built": Build(layout, len(entries), slices.Chunk(entries, maxBatchLen))} {
		if err := b.Check(); err != nil || !equal(slices.Collect(b.All()), entries) {
			t.Errorf("the %s board has %d of %d members, and the fault %v", name, b.Len(), len(entries), err)
		}
		b.Release()
	}
}
