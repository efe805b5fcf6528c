package board

import "rankd/engine/internal/names"

// Cursor walks a range of a board one entry at a time, so that several boards can be merged.
// The board must not change meanwhile.
type Cursor struct {
	// Entry is valid until the next call of Next.
	Entry Entry

	board    *Board
	from, to int // the ranks that have yet to be loaded
	reverse  bool
	loadLen  int

	// These hold what has been loaded but not passed: a run of a sharded board, or entries of a packed one.
	scores  []float64
	handles []uint32
	packed  []Entry
	name    [names.MaxNumberedBytes]byte
}

// Start puts the cursor before the ranks [from, to), or after them if reverse is set. It starts to load
// as many entries as the caller expects to need.
func (c *Cursor) Start(b *Board, from, to int, reverse bool, expected int) {
	c.board, c.from, c.to, c.reverse, c.loadLen = b, from, to, reverse, max(expected, 1)
	c.scores, c.handles, c.packed = nil, nil, nil
	c.load()
}

// Stop lets go of the board.
func (c *Cursor) Stop() {
	c.Entry, c.board, c.scores, c.handles, c.packed = Entry{}, nil, nil, nil, nil
}

func (c *Cursor) load() (hasMore bool) {
	from, to := c.from, min(c.to, c.from+c.loadLen)
	if c.reverse {
		from, to = max(c.from, c.to-c.loadLen), c.to
	}
	if from >= to {
		return false
	}
	if s := c.board.sharded; s != nil {
		for scores, handles := range s.runs(from, to, c.reverse) {
			c.scores, c.handles = scores, handles
			break
		}
	} else {
		c.loadPacked(from, to)
	}
	if n := len(c.handles) + len(c.packed); c.reverse {
		c.to -= n
	} else {
		c.from += n
	}
	return true
}

func (c *Cursor) loadPacked(from, to int) {
	c.packed, c.loadLen = make([]Entry, 0, to-from), 2*c.loadLen
	c.board.packed.walk(from, to, c.reverse, func(entry Entry) bool {
		c.packed = append(c.packed, entry)
		return true
	})
}

// Next moves to the next entry, and reports whether there is one.
func (c *Cursor) Next() bool {
	if len(c.handles)+len(c.packed) == 0 && !c.load() {
		return false
	}
	if len(c.packed) > 0 {
		c.Entry, c.packed = c.packed[0], c.packed[1:]
		return true
	}
	var sortKey float64
	var handle uint32
	if last := len(c.handles) - 1; c.reverse {
		sortKey, handle, c.scores, c.handles = c.scores[last], c.handles[last], c.scores[:last], c.handles[:last]
	} else {
		sortKey, handle, c.scores, c.handles = c.scores[0], c.handles[0], c.scores[1:], c.handles[1:]
	}
	s := c.board.sharded
	c.Entry.Score, c.Entry.Detail = s.scoreAndDetail(sortKey, handle)
	c.Entry.Member, c.Entry.Tie, _ = s.members.DecodeName(handle, c.name[:])
	return true
}
