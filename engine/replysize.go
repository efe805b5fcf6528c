package engine

import (
	"math"
	"math/rand/v2"

	"rankd/engine/internal/board"
	"rankd/engine/internal/dict"
	"rankd/engine/resp"
)

// A reply that is too large should be refused at once, and not after most of it has
// been built under the lock. So a long listing first estimates its size from a sample.
const sampledItems, minEstimatedItems = 1024, 16 << 10

// expectItems reports whether n items are likely to fit in the reply. If not, the
// writer has overflowed. writeSample writes one item that is picked at random.
func (x *execution) expectItems(n int, writeSample func(out *resp.Writer)) bool {
	const maxSampleBytes = 64 << 10 // One huge item must not be taken for typical.
	if n < minEstimatedItems {
		return true
	}
	sample, total := resp.Writer{RESP3: x.out.RESP3, LimitBytes: maxSampleBytes}, 0
	for range sampledItems {
		sample.Rewind(0)
		writeSample(&sample)
		total += len(sample.Buffer)
	}
	return x.out.Fits(int(min(float64(total)/sampledItems*float64(n), math.MaxInt64/2)))
}

// expectMembers is expectItems for n members from among the ranks [from, to).
func (x *execution) expectMembers(b *board.Board, from, to, n int, withScores bool) bool {
	return n < minEstimatedItems || x.expectItems(n, func(out *resp.Writer) {
		entry := b.At(from + rand.IntN(to-from))
		if withScores {
			out.Score(entry.Score)
		}
		out.Bulk(entry.Member)
	})
}

// expectFields is expectItems for n fields of a hash.
func (x *execution) expectFields(d *dict.Dict, n int, withFields, withValues bool) bool {
	return n < minEstimatedItems || x.expectItems(n, func(out *resp.Writer) {
		field, value := d.At(rand.IntN(d.Len()))
		if withFields {
			out.Bulk(field)
		}
		if withValues {
			out.Bulk(value)
		}
	})
}

// insertHeader puts what writeHeader appends in front of the output from start on. It
// is for a listing whose length is known only at its end.
func (x *execution) insertHeader(start int, writeHeader func(out *resp.Writer)) {
	var space [64]byte
	header := resp.Writer{Buffer: space[:0], RESP3: x.out.RESP3, LimitBytes: len(space)}
	writeHeader(&header)
	end := len(x.out.Buffer)
	x.out.Raw(header.Buffer)
	copy(x.out.Buffer[start+len(header.Buffer):], x.out.Buffer[start:end])
	copy(x.out.Buffer[start:], header.Buffer)
}
