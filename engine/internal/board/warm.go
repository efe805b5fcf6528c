package board

import (
	"slices"

	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// Intent says what is about to be done with a member.
type Intent uint8

// The intents, by how much of the board they touch.
const (
	Count     Intent = iota + 1 // read its rank alone
	Look                        // read its score and rank, or remove it
	Assign                      // move it to Hint.Score
	Increment                   // move it by Hint.Score
)

// Hint announces one operation on a board.
type Hint struct {
	Intent Intent
	Entry

	board  *sharded
	hash   uint64
	handle uint32
	found  bool
	seeker skiplist.Seeker
}

// guesses holds where members are expected to move to. Few of a batch share a place in it.
type guesses [512]skiplist.Seeker

func (g *guesses) of(handle uint32) *skiplist.Seeker { return &g[handle%uint32(len(g))] }

// Warmer loads into the cache what a batch of operations will touch.
//
// One operation is a chain of dependent misses: index, record, block, and for a
// move the block it goes to. Taking each link for the whole batch before the
// next one lets the misses overlap. It changes no data, so a guess can be wrong.
// Only a writer may announce a move.
type Warmer struct {
	hints   []Hint
	seeking []*Hint
}

// Add notes an operation. The board must not change before Warm.
func (w *Warmer) Add(b *Board, hint Hint) {
	if s := b.sharded; s != nil {
		// In so few blocks, a search for the new place costs more than the misses that it saves.
		if hint.Intent > Look && s.len() < b.layout.ShardLen/256 {
			hint.Intent = Look
		}
		hint.board, hint.hash = s, s.members.Hash(hint.Member)
		w.hints = append(w.hints, hint)
	}
}

// Warm follows the operations that were noted, and forgets them.
func (w *Warmer) Warm() {
	// Misses overlap only if little comes between them.
	for i := range w.hints {
		w.hints[i].board.members.PrefetchBucket(w.hints[i].hash)
	}
	for i := range w.hints {
		h := &w.hints[i]
		if h.handle, h.found = h.board.members.Guess(h.hash); h.found {
			h.board.members.Prefetch(h.handle)
		}
	}
	for i := range w.hints {
		if h := &w.hints[i]; h.found && h.Intent == Count {
			h.board.arena.PrefetchHandles(h.board.blockOf(h.handle))
		} else if h.found {
			h.board.arena.Prefetch(h.board.blockOf(h.handle))
		}
	}
	seeking := w.seeking
	for i := range w.hints {
		h := &w.hints[i]
		if h.found {
			h.board.arena.PrefetchAbove(h.board.blockOf(h.handle))
		}
		if h.Intent > Look {
			h.startSeeking()
			seeking = append(seeking, h)
		}
	}
	for len(seeking) > 0 {
		seeking = slices.DeleteFunc(seeking, (*Hint).step)
	}
	clear(w.hints)
	w.hints, w.seeking = w.hints[:0], seeking
}

func (h *Hint) startSeeking() {
	s := h.board
	if s.guesses == nil {
		s.guesses = new(guesses)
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
	if done = s.arena.Step(&h.seeker, key, func(handle uint32) { s.members.Prefetch(handle) }); done {
		if s.arena.PrefetchAbove(h.seeker.Block()); h.found {
			*s.guesses.of(h.handle) = h.seeker
		}
	}
	return done
}

func (h *Hint) isAfter(other uint32) bool {
	if h.found && h.Tie == 0 {
		return h.board.members.Compare(h.handle, other) > 0
	}
	var space [names.MaxNumberedBytes]byte
	member, tie, _ := h.board.members.Spell(other, space[:])
	return Compare(h.Entry, Entry{member, h.Score, tie}) > 0
}
