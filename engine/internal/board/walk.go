package board

import (
	"iter"

	"rankd/engine/internal/names"
	"rankd/skiplist"
	"rankd/skiplist/slab"
)

// runs yields the scores and handles of ranks [from, to) as skiplist.List.Runs does, across shards.
func (s *sharded) runs(from, to int, reverse bool) iter.Seq2[[]float64, []uint32] {
	return func(yield func([]float64, []uint32) bool) {
		for from < to {
			var shard *skiplist.List
			var low, high int
			if reverse {
				shard, high = s.shards.byRank(to - 1)
				high++
				low = max(0, high-(to-from))
				to -= high - low
			} else {
				shard, low = s.shards.byRank(from)
				high = min(shard.Len(), low+to-from)
				from += high - low
			}
			for scores, handles := range shard.Runs(low, high, reverse) {
				s.members.PrefetchAll(handles) // Neighbours in rank are scattered in memory.
				s.prefetchDetails(handles)
				if !yield(scores, handles) {
					return
				}
			}
		}
	}
}

func (s *sharded) walk(from, to int, reverse bool, yield func(handle uint32, entry Entry) bool) {
	s.walkDecodingInto(nil, from, to, reverse, yield)
}

// walkDecodingInto decodes every name that is stored as a number into shared. If shared is nil, each
// name gets a part of a buffer that is not reused, so that the caller can keep the names.
func (s *sharded) walkDecodingInto(shared []byte, from, to int, reverse bool, yield func(handle uint32, entry Entry) bool) {
	var buffer []byte
	usualNameBytes := min((s.members.NameBytes()+s.len()-1)/max(s.len(), 1), names.MaxNumberedBytes)
	left := to - from
	for scores, handles := range s.runs(from, to, reverse) {
		for i := range handles {
			if reverse {
				i = len(handles) - 1 - i
			}
			if shared != nil {
				buffer = shared
			} else if cap(buffer) < usualNameBytes {
				buffer = make([]byte, 0, min(left, 256)*usualNameBytes)
			}
			var entry Entry
			entry.Score, entry.Detail = s.scoreAndDetail(scores[i], handles[i])
			entry.Member, entry.Tie, buffer = s.members.DecodeName(handles[i], buffer)
			left--
			if !yield(handles[i], entry) {
				return
			}
		}
	}
}

func (s *sharded) prefetchDetails(handles []uint32) {
	if s.members.HasDetails() {
		for _, handle := range handles {
			s.prefetchDetail(handle)
		}
	}
}

func (s *sharded) prefetchDetail(handle uint32) {
	if detail := s.members.Detail(handle); len(detail) > 0 {
		slab.Prefetch(&detail[0])
	}
}
