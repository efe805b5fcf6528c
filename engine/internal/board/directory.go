package board

import (
	"math/bits"
	"slices"
	"sort"

	"rankd/skiplist"
)

// directory keeps the shards of a board in order. A shard is a range of (score, member) pairs, so a
// run of equal scores can span many shards. The Tag of a shard is its position in the directory. No
// shard is empty unless it is the only one.
type directory struct {
	arena    *skiplist.Arena
	shards   []*skiplist.List
	perShard []counts     // the counts of each shard
	sums     []counts     // a Fenwick tree over perShard, indexed from 1
	edges    []scoreRange // the lowest and highest score of each shard, which saves visiting it
	maxLen   int
}

// counts holds a number of members and a number of distinct scores. A score that spans several
// shards is counted only in the first of them.
type counts struct{ members, scores int }

type scoreRange struct{ first, last float64 }

func newDirectory(arena *skiplist.Arena, maxLen int) directory {
	d := directory{arena: arena, shards: []*skiplist.List{arena.NewList()}, maxLen: maxLen}
	d.renumber()
	return d
}

func (d *directory) last() *skiplist.List { return d.shards[len(d.shards)-1] }

// before sums the counts of the shards before a position.
func (d *directory) before(position int) (total counts) {
	for i := position; i > 0; i &= i - 1 {
		total = counts{total.members + d.sums[i].members, total.scores + d.sums[i].scores}
	}
	return total
}

// start counts the members of the shards before this one.
func (d *directory) start(shard *skiplist.List) int { return d.before(shard.Tag).members }

// distinctBelow counts the distinct scores that are lower than the first score of a shard.
func (d *directory) distinctBelow(shard *skiplist.List) int {
	return d.before(shard.Tag+1).scores - shard.DistinctScores()
}

// byRank returns the shard that holds a rank of the board, and the rank within it.
func (d *directory) byRank(rank int) (*skiplist.List, int) {
	position := 0
	for step := 1 << bits.Len(uint(len(d.shards))); step > 0; step /= 2 {
		if next := position + step; next < len(d.sums) && d.sums[next].members <= rank {
			position, rank = next, rank-d.sums[next].members
		}
	}
	return d.shards[position], rank
}

// byKey returns the shard where a key belongs.
func (d *directory) byKey(key skiplist.Key) *skiplist.List {
	return d.shards[sort.Search(len(d.shards)-1, func(i int) bool {
		if first := d.edges[i+1].first; key.Score != first {
			return key.Score < first
		}
		_, handle := d.shards[i+1].First()
		return !key.After(handle)
	})]
}

// resized updates the counts after a shard has changed in length, and merges or splits the shard if
// necessary.
func (d *directory) resized(shard *skiplist.List) {
	shrank := shard.Len() < d.perShard[shard.Tag].members
	last := d.edges[shard.Tag].last
	d.recount(shard.Tag)
	if (shard.LastScore() != last || d.arena.SameRun != nil) && shard.Tag+1 < len(d.shards) {
		d.recount(shard.Tag + 1)
	}
	if shrank && shard.Len() <= d.maxLen/8 && len(d.shards) > 1 {
		lower := max(shard.Tag-1, 0)
		shard = d.shards[lower]
		shard.Join(d.shards[lower+1])
		d.shards = slices.Delete(d.shards, lower+1, lower+2)
		d.renumber()
	}
	d.splitIfLarge(shard)
}

func (d *directory) splitIfLarge(shard *skiplist.List) {
	for shard.Len() > d.maxLen {
		upper := shard.Split()
		d.shards = slices.Insert(d.shards, shard.Tag+1, upper)
		d.renumber()
		d.splitIfLarge(upper)
	}
}

func (d *directory) recount(position int) {
	shard, old := d.shards[position], d.perShard[position]
	now := counts{shard.Len(), shard.DistinctScores()}
	first, _ := shard.First()
	d.edges[position] = scoreRange{first, shard.LastScore()}
	if position > 0 && d.edges[position-1].last == first && d.continuesRun(position) {
		now.scores--
	}
	d.perShard[position] = now
	for i := position + 1; now != old && i < len(d.sums); i += i & -i {
		d.sums[i].members += now.members - old.members
		d.sums[i].scores += now.scores - old.scores
	}
}

// continuesRun is for a shard that starts with the sort key with which the previous shard ends.
func (d *directory) continuesRun(position int) bool {
	previous, shard := d.shards[position-1], d.shards[position]
	if d.arena.SameRun == nil || previous.Len() == 0 || shard.Len() == 0 { // An empty shard is about to be merged.
		return true
	}
	sortKey, last := d.arena.Entry(previous.Select(previous.Len() - 1))
	_, first := shard.First()
	return d.arena.SameRun(sortKey, last, first)
}

func (d *directory) renumber() {
	d.perShard, d.sums = make([]counts, len(d.shards)), make([]counts, len(d.shards)+1)
	d.edges = make([]scoreRange, len(d.shards))
	for position, shard := range d.shards {
		shard.Tag = position
		d.recount(position)
	}
}
