package board

import (
	"slices"
	"sync"

	"rankd/skiplist"
)

// parallelAppendLen is the number of members from which an append is worth splitting across two
// cores.
const parallelAppendLen = 4096

// append adds sorted entries in two phases. It first hashes the names while it stores them, and
// then indexes them while it appends them to the skiplist.
func (s *sharded) append(entries []Entry) {
	hashes, handles := make([]uint64, len(entries)), make([]uint32, len(entries))
	parallel := len(entries) >= parallelAppendLen
	runBoth(parallel, func() {
		for i, entry := range entries {
			hashes[i] = s.members.Hash(entry.Member)
		}
	}, func() {
		for i, entry := range entries {
			handles[i] = s.members.Store(entry.Member, entry.Tie)
		}
	})
	runBoth(parallel, func() { s.appendToOrder(entries, handles) }, func() { s.members.Index(handles, hashes) })
}

func (s *sharded) appendToOrder(entries []Entry, handles []uint32) {
	var scores [skiplist.MaxBlockLen]float64
	for batch := range slices.Chunk(entries, len(scores)) {
		for i, entry := range batch {
			scores[i] = withoutNegativeZero(entry.Score)
		}
		shard := s.shards.last()
		shard.Append(scores[:len(batch)], handles[:len(batch)])
		s.shards.resized(shard)
		s.pages.invalidate(scores[0], scores[len(batch)-1])
		handles = handles[len(batch):]
	}
}

// runBoth runs two jobs, in parallel if asked to. The longer job runs on the calling goroutine, so
// the delay in starting the other goroutine does not add to the total time.
func runBoth(parallel bool, shorter, longer func()) {
	var running sync.WaitGroup
	if parallel {
		running.Go(shorter)
	} else {
		shorter()
	}
	longer()
	running.Wait()
}
