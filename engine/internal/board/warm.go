package board

// Intent says what is about to be done with a member.
type Intent uint8

// The intents, by how much of the board they touch.
const (
	Look      Intent = iota + 1 // read its score or rank, or remove it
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
}

// Warmer loads into the cache what a batch of operations will touch.
//
// One operation is a chain of dependent misses: index, record, block, and for a
// move the block it goes to. Taking each link for the whole batch before the
// next one lets the misses overlap. It changes nothing, so a guess can be wrong.
type Warmer struct {
	hints []Hint
}

// Add notes an operation. The board must not change before Warm.
func (w *Warmer) Add(b *Board, hint Hint) {
	if s := b.sharded; s != nil {
		hint.board, hint.hash = s, s.members.Hash(hint.Member)
		s.members.PrefetchBucket(hint.hash)
		w.hints = append(w.hints, hint)
	}
}

// Warm follows the operations that were noted, and forgets them.
func (w *Warmer) Warm() {
	for i := range w.hints {
		h := &w.hints[i]
		if h.handle, h.found = h.board.members.Guess(h.hash); h.found {
			h.board.members.Prefetch(h.handle)
		}
	}
	for i := range w.hints {
		if h := &w.hints[i]; h.found {
			h.board.arena.Prefetch(h.board.blockOf(h.handle))
		}
	}
	for i := range w.hints {
		if h := &w.hints[i]; h.Intent != Look {
			h.warmDestination()
		}
	}
	clear(w.hints)
	w.hints = w.hints[:0]
}

func (h *Hint) warmDestination() {
	s := h.board
	if h.Intent == Increment && h.found {
		score, _ := s.arena.Entry(s.locate(h.handle))
		h.Score += score
	}
	key := s.keyOf(h.Entry)
	s.arena.Prefetch(s.shards.byKey(key).SeekBlock(key))
}
