package command

import (
	"iter"
	"slices"
	"sync"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/dict"
)

// A long read opens views of its values, and then releases the engine's lock. The views take the
// lock again for each batch, so writers wait for one batch at most. The read sees the data of the
// moment at which it opened the views.

// DefaultLongCost is the work from which a command is long, in the unit of Board.LookupCost. That
// much work takes a few milliseconds.
const DefaultLongCost = 16 << 10

// isLongRead reports whether a read of this cost should release the lock, and may do so.
func (ctx *Context) isLongRead(cost int) bool { return cost >= ctx.LongCost && ctx.Runtime.MayUnlock() }

// rangeCost is the share of some members in their board's LookupCost. A packed board costs nothing.
func rangeCost(b *board.Board, members int) int {
	if b.IsPacked() || members <= 0 {
		return 0
	}
	return members + members*(b.LookupCost()-b.Len())/b.Len()
}

// listing is the ranks [from, to) of a board, as a reply lists them.
type listing struct {
	board               *board.Board
	from, to            int
	reverse, withScores bool
}

func (l listing) isLong(ctx *Context) bool { return ctx.isLongRead(rangeCost(l.board, l.to-l.from)) }

// stream has reply write the entries, and sends the output to the client as it grows.
func (l listing) stream(ctx *Context, reply func(entries iter.Seq[board.Entry])) {
	fits := ctx.fitsStreamed(func() bool { return expectMembers(ctx.Out, l.board, l.from, l.to, l.to-l.from, l.withScores) })
	if !fits {
		return
	}
	view := l.board.RangeView(ctx.Runtime.StepLock(), l.from, l.to, l.reverse)
	ctx.Runtime.Unlocked(func() {
		defer view.Close()
		reply(func(yield func(board.Entry) bool) {
			for entry := range board.Flatten(view.Batches()) {
				if !yield(entry) || !ctx.Runtime.SendOutput(view.RetainedBytes()) {
					return
				}
			}
		})
	})
}

// fitsStreamed runs a check of a reply's size without the client's quota, which would allocate the
// whole reply. It returns false for a read that has to be repeated anyway.
func (ctx *Context) fitsStreamed(check func() bool) bool {
	quota := ctx.Out.Quota
	ctx.Out.Quota = nil
	defer func() { ctx.Out.Quota = quota }()
	return !ctx.LogIsBehind && check()
}

// streamFields is like listing.stream, for the fields of a large hash.
func streamFields(ctx *Context, d *dict.Dict, reply func(pairs iter.Seq2[[]byte, []byte])) {
	view := d.View(ctx.Runtime.StepLock())
	ctx.Runtime.Unlocked(func() {
		defer view.Close()
		reply(func(yield func(field, value []byte) bool) {
			for field, value := range view.All() {
				if !yield(field, value) || !ctx.Runtime.SendOutput(view.RetainedBytes()) {
					return
				}
			}
		})
	})
}

// cost is about the work of computing the combination.
func (c *combination) cost() (total int) {
	least := c.boards[0].LookupCost()
	for _, b := range c.boards {
		if c.Operation == intersection {
			least = min(least, b.LookupCost())
		}
	}
	for _, b := range c.boards {
		if c.Operation == union {
			total += b.LookupCost()
		} else {
			total += min(least, b.LookupCost())
		}
	}
	return total
}

// read calls work with a combination that it may compute, without the lock if that takes long.
func (c *combination) read(ctx *Context, work func(*algebra.Combination)) {
	switch {
	case ctx.LogIsBehind:
	case ctx.isLongRead(c.cost()):
		viewed, closeViews := c.view(ctx.Runtime.StepLock())
		ctx.Runtime.Unlocked(func() {
			defer closeViews()
			work(viewed)
		})
	default:
		work(&c.Combination)
	}
}

// view returns the combination with views in place of its boards.
func (c *combination) view(lock sync.Locker) (viewed *algebra.Combination, closeViews func()) {
	viewed = &algebra.Combination{Operation: c.Operation, Aggregate: c.Aggregate, Inputs: slices.Clone(c.Inputs)}
	views := map[*board.Board]*board.View{}
	for i, b := range c.boards {
		if views[b] == nil {
			views[b] = b.View(lock)
		}
		viewed.Inputs[i].Members = views[b]
	}
	return viewed, func() {
		for _, view := range views {
			view.Close()
		}
	}
}
