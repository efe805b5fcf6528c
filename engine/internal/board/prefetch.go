package board

import (
	"slices"

	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// Intent says what is about to be done with a member.
type Intent uint8

// The intents are listed in order of how much of the board they touch.
const (
	ReadRank  Intent = iota + 1 // The operation reads only the member's rank.
	Lookup                      // The operation reads the member's score and rank, or removes it.
	Assign                      // The operation sets the member's score to Hint.Score.
	Increment                   // The operation adds Hint.Score to the member's score.
)

// Hint describes an operation that is about to run on a board.
type Hint struct {
	Intent Intent
	Entry

	board  *sharded
	hash   uint64
	handle uint32
	found  bool
	seeker skiplist.Seeker
}

// seekCache remembers the positions to which members are expected to move, indexed by handle. It is
// large enough that few members of one batch collide.
type seekCache [512]skiplist.Seeker

func (c *seekCache) of(handle uint32) *skiplist.Seeker { return &c[handle%uint32(len(c))] }

// Prefetcher loads the memory that a batch of operations will touch into the CPU cache.
//
// Each operation is a chain of dependent cache misses: the index bucket, the record, the block and,
// for a change of score, the destination block. The prefetcher takes each stage for the whole batch
// before it starts the next stage, so that the misses overlap. It changes no data, so a wrong
// prediction is harmless. Only a writer may add a hint that changes a score.
type Prefetcher struct {
	hints   []Hint
	seeking []*Hint
}

// Add queues a hint. The board must not change before the call of Prefetch.
func (p *Prefetcher) Add(b *Board, hint Hint) {
	if s := b.sharded; s != nil {
		// A small board has so few blocks that searching for the new position costs more than the
		// misses that it would save.
		if hint.Intent > Lookup && s.len() < b.layout.ShardLen/256 {
			hint.Intent = Lookup
		}
		hint.board, hint.hash = s, s.members.Hash(hint.Member)
		p.hints = append(p.hints, hint)
	}
}

// Prefetch loads the memory for the queued hints, and then clears the queue.
func (p *Prefetcher) Prefetch() {
	// Each stage has its own short loop, because misses overlap only if few instructions separate
	// them.
	for i := range p.hints {
		p.hints[i].board.members.PrefetchBucket(p.hints[i].hash)
	}
	for i := range p.hints {
		h := &p.hints[i]
		h.handle, h.found = h.board.members.LikelyHandle(h.hash)
		if h.found {
			h.board.members.Prefetch(h.handle)
		}
	}
	for i := range p.hints {
		if h := &p.hints[i]; h.found && h.Intent == ReadRank {
			h.board.arena.PrefetchHandles(h.board.blockOf(h.handle))
		} else if h.found {
			h.board.arena.Prefetch(h.board.blockOf(h.handle))
		}
	}
	seeking := p.seeking
	for i := range p.hints {
		h := &p.hints[i]
		if h.found {
			h.board.arena.PrefetchAbove(h.board.blockOf(h.handle))
		}
		if h.Intent > Lookup {
			h.startSeeking()
			seeking = append(seeking, h)
		}
	}
	for len(seeking) > 0 {
		seeking = slices.DeleteFunc(seeking, (*Hint).step)
	}
	clear(p.hints)
	p.hints, p.seeking = p.hints[:0], seeking
}

func (h *Hint) startSeeking() {
	s := h.board
	if s.seekCache == nil {
		s.seekCache = new(seekCache)
	}
	if h.Intent == Increment && h.found {
		score, _ := s.arena.Entry(s.locate(h.handle))
		h.Score += score
	}
	h.seeker = s.shards.byKey(skiplist.Key{Score: h.Score, After: h.isAfter}).NewSeeker()
}

func (h *Hint) step() (done bool) {
	s := h.board
	key := skiplist.Key{Score: h.Score, After: h.isAfter}
	done = s.arena.Step(&h.seeker, key, func(handle uint32) { s.members.Prefetch(handle) })
	if done {
		s.arena.PrefetchAbove(h.seeker.Block())
		if h.found {
			*s.seekCache.of(h.handle) = h.seeker
		}
	}
	return done
}

func (h *Hint) isAfter(other uint32) bool {
	if h.found && h.Tie == 0 {
		return h.board.members.Compare(h.handle, other) > 0
	}
	var buffer [names.MaxNumberedBytes]byte
	member, tie, _ := h.board.members.DecodeName(other, buffer[:])
	return Compare(h.Entry, Entry{member, h.Score, tie}) > 0
}
