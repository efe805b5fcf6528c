package board

import (
	"slices"

	"rankd/engine/internal/names"
	"rankd/skiplist"
	"rankd/skiplist/slab"
)

// Intent says what is about to be done with a member.
type Intent uint8

// The intents are listed in order of how much of the board they touch.
const (
	ReadRank  Intent = iota + 1 // The operation reads only the member's rank.
	Lookup                      // The operation reads the member's score and rank, or removes it.
	Assign                      // The operation sets the member's score to Hint.Score.
	Increment                   // The operation adds Hint.Score to the member's score, or the hint's fields to its fields.
)

// Hint describes an operation that is about to run on a board.
type Hint struct {
	Intent Intent
	Entry

	board       *sharded
	destination float64 // the sort key that the member is expected to get
	hash        uint64
	handle      uint32
	block       skiplist.BlockID
	found       bool
	seeker      skiplist.Seeker
}

// seekCache remembers the positions to which members are expected to move, indexed by hash. It is
// large enough that few members of one batch collide.
type seekCache [512]expectedPosition

type expectedPosition struct {
	hash   uint64
	seeker skiplist.Seeker
}

func (c *seekCache) of(hash uint64) *expectedPosition { return &c[hash%uint64(len(c))] }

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

const hintsAtOnce = 64

// Add queues a hint. The board must not change before the call of Prefetch, which may overwrite the hint's detail.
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
	for hints := range slices.Chunk(p.hints, hintsAtOnce) {
		prefetchRecords(hints)
		prefetchBlocks(hints)
		p.prefetchDestinations(hints)
	}
	clear(p.hints)
	p.hints = p.hints[:0]
}

func prefetchRecords(hints []Hint) {
	var starts [hintsAtOnce]*byte
	for i := range hints {
		starts[i] = hints[i].board.members.HomeBucket(hints[i].hash)
	}
	slab.PrefetchEach(starts[:len(hints)], 1)
	found, recordBytes := 0, 0
	for i := range hints {
		h := &hints[i]
		h.handle, h.found = h.board.members.LikelyHandle(h.hash)
		if h.found {
			record := h.board.members.Record(h.handle)
			starts[found], recordBytes = &record[0], max(recordBytes, len(record))
			found++
		}
	}
	slab.PrefetchEach(starts[:found], recordBytes)
}

// prefetchBlocks has a short loop for each stage, because misses overlap only if few instructions separate them.
func prefetchBlocks(hints []Hint) {
	for i := range hints {
		if h := &hints[i]; h.found {
			h.block = h.board.blockOf(h.handle)
		}
	}
	for i := range hints {
		if h := &hints[i]; h.found && h.Intent == ReadRank {
			h.board.arena.PrefetchHandles(h.block)
		} else if h.found {
			h.board.arena.Prefetch(h.block)
			if h.board.members.HasDetails() {
				h.board.prefetchDetail(h.handle)
			}
		}
	}
	for i := range hints {
		if h := &hints[i]; h.found && h.Intent > Lookup {
			h.board.arena.PrefetchOwnCounts(h.block)
		} else if h.found {
			h.board.arena.PrefetchAbove(h.block)
		}
	}
}

func (p *Prefetcher) prefetchDestinations(hints []Hint) {
	seeking := p.seeking
	for i := range hints {
		if h := &hints[i]; h.Intent > Lookup {
			h.startSeeking()
			seeking = append(seeking, h)
		}
	}
	for len(seeking) > 0 {
		seeking = slices.DeleteFunc(seeking, (*Hint).step)
	}
	p.seeking = seeking
}

func (h *Hint) startSeeking() {
	s := h.board
	if s.seekCache == nil {
		s.seekCache = new(seekCache)
	}
	switch {
	case h.Intent != Increment || !h.found:
	case h.Detail.HasFields():
		h.addFields(s.members.Detail(h.handle))
	default:
		score, _ := s.arena.Entry(s.arena.Locate(h.block, h.handle))
		h.Score += score
	}
	h.destination = h.sortKey()
	h.seeker = s.shards.byKey(skiplist.Key{Score: h.destination, After: h.isAfter}).NewSeeker()
}

func (h *Hint) addFields(present Detail) {
	sum, n := h.Detail.Fields()
	old, _ := present.Fields()
	for i := range n {
		sum[i] += old[i]
	}
	h.Detail = StartDetail(h.Detail, sum[:n])
}

func (h *Hint) step() (done bool) {
	s := h.board
	key := skiplist.Key{Score: h.destination, After: h.isAfter}
	done = s.arena.Step(&h.seeker, key, func(handle uint32) { s.members.Prefetch(handle) })
	if done {
		s.arena.PrefetchOwnCounts(h.seeker.Block())
		*s.seekCache.of(h.hash) = expectedPosition{h.hash, h.seeker}
	}
	return done
}

func (h *Hint) isAfter(other uint32) bool {
	if h.Detail.HasFields() && !coversFields(h.destination) {
		if order := compareFields(h.Detail, h.board.members.Detail(other)); order != 0 {
			return order > 0
		}
	}
	if h.found && h.Tie == 0 {
		return h.board.members.Compare(h.handle, other) > 0
	}
	var buffer [names.MaxNumberedBytes]byte
	member, tie, _ := h.board.members.DecodeName(other, buffer[:])
	return Compare(Entry{Member: h.Member, Tie: h.Tie}, Entry{Member: member, Tie: tie}) > 0
}
