package command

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
func expectItems(out *resp.Writer, n int, writeSample func(out *resp.Writer)) bool {
	const maxSampleBytes = 64 << 10 // One huge item must not be taken for typical.
	if n < minEstimatedItems {
		return true
	}
	sample, total := resp.Writer{RESP3: out.RESP3, LimitBytes: maxSampleBytes}, 0
	for range sampledItems {
		sample.Rewind(0)
		writeSample(&sample)
		total += len(sample.Buffer)
	}
	return out.Fits(int(min(float64(total)/sampledItems*float64(n), math.MaxInt64/2)))
}

// expectMembers is expectItems for n members from among the ranks [from, to).
func expectMembers(out *resp.Writer, b *board.Board, from, to, n int, withScores bool) bool {
	return n < minEstimatedItems || expectItems(out, n, func(out *resp.Writer) {
		entry := b.At(from + rand.IntN(to-from))
		if withScores {
			out.Score(entry.Score)
		}
		out.Bulk(entry.Member)
	})
}

// expectFields is expectItems for n fields of a hash.
func expectFields(out *resp.Writer, d *dict.Dict, n int, withFields, withValues bool) bool {
	return n < minEstimatedItems || expectItems(out, n, func(out *resp.Writer) {
		field, value := d.At(rand.IntN(d.Len()))
		if withFields {
			out.Bulk(field)
		}
		if withValues {
			out.Bulk(value)
		}
	})
}

// fitsItems reports whether n empty strings would fit in the reply. If not, the writer has overflowed.
func fitsItems(out *resp.Writer, n int) bool {
	const emptyStringBytes = len("$0\r\n\r\n")
	return out.Fits(min(n, out.LimitBytes) * emptyStringBytes)
}

// checkRange refuses a listing that would block writers for long.
func checkRange(out *resp.Writer, members int) error {
	if limit := out.LimitMembers; limit > 0 && members > limit {
		return Errorf("ERR the range has %d members, more than max-range-members (%d); ask for it in pages", members, limit)
	}
	return nil
}
