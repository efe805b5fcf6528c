package board

import (
	"math/bits"
	"slices"
	"sort"

	"rankd/skiplist"
)

// directory keeps the shards of a board in order. A shard is a range of
// (score, member), so a run of equal scores can span many. Each shard's Tag is
// its position, and none is empty unless it is the only one.
type directory struct {
	shards []*skiplist.List
	own    []counts // each shard's share of the sums
	sums   []counts // a Fenwick tree over those, from index 1
	maxLen int
}

// counts leaves out a score that the shard before has too.
type counts struct{ members, scores int }

func newDirectory(first *skiplist.List, maxLen int) directory {
	d := directory{shards: []*skiplist.List{first}, maxLen: maxLen}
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

// distinctBelow counts the different scores below a shard's first.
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
		score, handle := d.shards[i+1].First()
		return key.Score < score || key.Score == score && !key.After(handle)
	})]
}

// resized records that a shard has changed in length, and merges or splits it
// if need be.
func (d *directory) resized(shard *skiplist.List) {
	shrank := shard.Len() < d.own[shard.Tag].members
	if d.recount(shard.Tag); shard.Tag+1 < len(d.shards) {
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
	shard, old := d.shards[position], d.own[position]
	now := counts{shard.Len(), shard.DistinctScores()}
	if first, _ := shard.First(); position > 0 && d.shards[position-1].LastScore() == first {
		now.scores--
	}
	d.own[position] = now
	for i := position + 1; now != old && i < len(d.sums); i += i & -i {
		d.sums[i].members += now.members - old.members
		d.sums[i].scores += now.scores - old.scores
	}
}

func (d *directory) renumber() {
	d.own, d.sums = make([]counts, len(d.shards)), make([]counts, len(d.shards)+1)
	for position, shard := range d.shards {
		shard.Tag = position
		d.recount(position)
	}
}
