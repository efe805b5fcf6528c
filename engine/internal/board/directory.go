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
	counts []int // a Fenwick tree over the shards' lengths, from index 1
	maxLen int
}

func newDirectory(first *skiplist.List, maxLen int) directory {
	d := directory{shards: []*skiplist.List{first}, maxLen: maxLen}
	d.renumber()
	return d
}

func (d *directory) last() *skiplist.List { return d.shards[len(d.shards)-1] }

// start counts the members of the shards before this one.
func (d *directory) start(shard *skiplist.List) int {
	total := 0
	for i := shard.Tag; i > 0; i &= i - 1 {
		total += d.counts[i]
	}
	return total
}

// byRank returns the shard that holds a rank of the board, and the rank within it.
func (d *directory) byRank(rank int) (*skiplist.List, int) {
	position := 0
	for step := 1 << bits.Len(uint(len(d.shards))); step > 0; step /= 2 {
		if next := position + step; next < len(d.counts) && d.counts[next] <= rank {
			position, rank = next, rank-d.counts[next]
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
func (d *directory) resized(shard *skiplist.List, change int) {
	d.add(shard.Tag, change)
	if change < 0 && shard.Len() <= d.maxLen/8 && len(d.shards) > 1 {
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

func (d *directory) add(position, change int) {
	for i := position + 1; i < len(d.counts); i += i & -i {
		d.counts[i] += change
	}
}

func (d *directory) renumber() {
	d.counts = make([]int, len(d.shards)+1)
	for position, shard := range d.shards {
		shard.Tag = position
		d.add(position, shard.Len())
	}
}
