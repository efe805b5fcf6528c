package board

import (
	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// Depth says how much of an entry a Bound compares.
type Depth uint8

// The depths, each with the method of Board that counts in the same way.
const (
	ByEntry  Depth = iota // CountBefore
	ByScore               // CountBelowScore
	ByNumber              // CountBelow
)

// Bound is a place in the order of entries, which can be looked up in many boards.
type Bound struct {
	entry   *Entry
	depth   Depth
	orEqual bool
	sortKey float64
	target  names.Target
}

// Set puts the bound below the entries that equal an entry up to a depth, or above them if orEqual is set.
// It keeps a reference to the entry.
func (b *Bound) Set(entry *Entry, depth Depth, orEqual bool) {
	b.entry, b.depth, b.orEqual, b.sortKey = entry, depth, orEqual, entry.sortKey()
	if depth == ByEntry {
		b.target.Set(entry.Member, entry.Tie)
	}
}

func (b *Bound) countIn(board *Board) int {
	switch b.depth {
	case ByEntry:
		return board.CountBefore(*b.entry, b.orEqual)
	case ByScore:
		return board.CountBelowScore(*b.entry, b.orEqual)
	}
	return board.CountBelow(b.entry.Score, b.orEqual)
}

// isAfter is for a member that has the bound's sort key.
func (b *Bound) isAfter(s *sharded, handle uint32) bool {
	order := 0
	if b.entry.Detail.HasFields() && !coversFields(b.sortKey) {
		order = compareFields(s.members.Detail(handle), b.entry.Detail)
	}
	if order == 0 && b.depth == ByEntry {
		order = s.members.CompareWith(handle, &b.target)
	}
	return order < 0 || order == 0 && b.orEqual
}

// Counter counts the entries below bounds. It runs many searches in turn, so that their cache misses overlap.
// The zero value is ready to use.
type Counter struct {
	searches [searchesAtOnce]search
	queued   int
}

const searchesAtOnce = 32

type search struct {
	board  *sharded
	bound  *Bound
	sum    *int
	seeker skiplist.Seeker
}

// Add adds to a sum the number of a board's entries below a bound. That may happen as late as in the
// next Flush, and neither the board nor the bound may change until then.
func (c *Counter) Add(b *Board, bound *Bound, sum *int) {
	s := b.sharded
	if s == nil || bound.depth == ByNumber && s.hasFields() {
		*sum += bound.countIn(b)
		return
	}
	key := skiplist.Key{Score: bound.sortKey, After: func(handle uint32) bool { return bound.isAfter(s, handle) }}
	c.searches[c.queued] = search{s, bound, sum, s.shards.byKey(key).NewSeeker()}
	c.queued++
	if c.queued == len(c.searches) {
		c.Flush()
	}
}

// Flush completes the counts.
func (c *Counter) Flush() {
	searches := c.searches[:c.queued]
	for running := len(searches); running > 0; {
		for i := 0; i < running; {
			if searches[i].step() {
				running--
				searches[i], searches[running] = searches[running], searches[i]
			} else {
				i++
			}
		}
	}
	for i := range searches {
		s := &searches[i]
		*s.sum += s.board.rank(s.seeker.Position())
	}
	clear(searches)
	c.queued = 0
}

func (s *search) step() (done bool) {
	key := skiplist.Key{Score: s.bound.sortKey, After: func(handle uint32) bool { return s.bound.isAfter(s.board, handle) }}
	done = s.board.arena.Step(&s.seeker, key, func(handle uint32) { s.board.members.Prefetch(handle) })
	if done {
		s.board.arena.PrefetchAbove(s.seeker.Block())
	}
	return done
}
