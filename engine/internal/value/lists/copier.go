package lists

import (
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// tagSplice starts a record of a patch that holds an index and the number of elements to remove there. The
// elements that follow are inserted at that index. Without such a record they are appended.
const tagSplice = tagElement + 1

// gap is a place where the copy differs from the list.
type gap struct {
	at, missing int // The copy lacks the elements [at, at+missing) of the list.
	stale       int // It has this many others in their place.
}

func (g gap) end() int { return g.at + g.missing }

// maxGaps bounds the work of noting a change, which shifts the later gaps.
const maxGaps = 1 << 14

// copier keeps the gaps, in order and apart from each other. At first the whole list is one gap.
type copier struct {
	gaps []gap
	// A change record says which elements go, but not how many come. So the gap of the latest change
	// is corrected afterwards, by how much the list's length differs from len.
	latest, len int
}

func (l *list) IsLarge() bool { return !l.isSmall() }

func (l *list) NewCopier(isSent bool) keyspace.Copier {
	c := &copier{len: l.len}
	if !isSent {
		c.gaps = []gap{{missing: l.len}}
	}
	return c
}

func (c *copier) finishLatest(l *list) {
	if growth := l.len - c.len; growth != 0 {
		c.gaps[c.latest].missing += growth
		for i := c.latest + 1; i < len(c.gaps); i++ {
			c.gaps[i].at += growth
		}
		c.len = l.len
	}
}

func (c *copier) Note(change *keyspace.Change, content keyspace.Content) bool {
	c.finishLatest(content.(*list))
	first := sort.Search(len(c.gaps), func(i int) bool { return c.gaps[i].end() >= change.From })
	from, to, surplus, next := change.From, change.To, 0, first
	for ; next < len(c.gaps) && c.gaps[next].at <= change.To; next++ {
		g := c.gaps[next]
		from, to, surplus = min(from, g.at), max(to, g.end()), surplus+g.stale-g.missing
	}
	c.gaps, c.latest = slices.Replace(c.gaps, first, next, gap{from, to - from, to - from + surplus}), first
	return len(c.gaps) <= maxGaps
}

// Append closes the gaps from the first on, so that an index means the same in the copy and in the list.
func (c *copier) Append(batch *keyspace.Batch, content keyspace.Content) (done bool) {
	l := content.(*list)
	c.finishLatest(l)
	for len(c.gaps) > 0 && !batch.IsFull() {
		g := &c.gaps[0]
		batch.Records = wire.AppendInt(wire.AppendInt(append(batch.Records, tagSplice), g.at), g.stale)
		g.stale = 0
		// The copy finds an index by counting its chunks from the nearer end.
		const chunksPerCost = 256
		cost := 1
		if g.at > 0 && g.end() < l.len {
			cost += l.chunks.len() / chunksPerCost
		}
		batch.Cost += cost
		for element := range l.Range(g.at, g.end(), false) {
			batch.Records = wire.AppendValue(append(batch.Records, tagElement), element)
			batch.Cost += cost
			g.at, g.missing = g.at+1, g.missing-1
			if batch.IsFull() {
				break
			}
		}
		if g.missing == 0 {
			c.gaps = c.gaps[1:]
		}
	}
	return len(c.gaps) == 0
}

func (c *copier) HeldBytes() int {
	const structBytes, gapBytes = 48, 24
	return structBytes + len(c.gaps)*gapBytes
}

func (c *copier) LeftBytes(content keyspace.Content) int {
	l := content.(*list)
	missing := l.len - c.len
	for _, g := range c.gaps {
		missing += g.missing
	}
	return c.HeldBytes() + missing*(l.SizeBytes()/l.len)
}

func (l *list) Patch(r *wire.Reader) {
	for index := l.len; ; {
		switch {
		case keyspace.TakeTag(r, tagSplice):
			index = r.IntBelow(l.len + 1)
			l.remove(index, index+r.IntBelow(l.len-index+1))
		case keyspace.TakeTag(r, tagElement):
			l.insert(index, r.Bytes())
			index++
		default:
			return
		}
	}
}

func (l *list) Fingerprint() uint64 {
	const samples, maxSampleBytes = 5, 256
	hash := uint64(l.len)
	for i := 0; i < samples && l.len > 0; i++ {
		element := l.At(i * (l.len - 1) / (samples - 1))
		hash = xxh3.HashSeed(element[:min(len(element), maxSampleBytes)], hash+uint64(len(element)))
	}
	return hash
}
