package command

import (
	"bytes"
	"slices"
	"sync"

	"rankd/engine/internal/board"
)

// A long write is logged as any other command, and takes effect when its entry applies. To keep that
// entry short, each node builds the resulting board beforehand, from views and without the lock. A
// journal collects the members that change meanwhile, and the node corrects the result for them.
// The handler then only makes the last corrections and swaps the board in.
//
// A precomputation is a local cache and no part of the replicated state. A handler that finds none,
// as in a replay, computes the same board itself. So both ways must make the same changes.

// plan is a call of a long write, resolved against the data of one moment.
type plan interface {
	// sources lists the boards that the result depends on.
	sources() []*board.Board
	// isLong reports whether precomputing is worthwhile, given the work from which a command is long.
	isLong(longCost int) bool
	// needBytes bounds the memory for building the result.
	needBytes() int
	// start opens views of the sources. The function that it returns must be called once, without the lock.
	start(layout *board.Layout, lock sync.Locker) (build func() (board.Board, error))
	// succeed takes over from the same call's plan of an earlier moment. It adds to the journal any members
	// whose part in the result has changed although they have not. It returns false if correcting
	// single members cannot bring the result up to date.
	succeed(earlier plan, journal *board.Journal) bool
	// correct gives some members their present state in the result. It may change the entries.
	correct(result *board.Board, members []board.Entry)
}

// A planner returns nil for a call that would fail, or whose result cannot be precomputed.
type planner func(ctx *Context, args [][]byte) plan

// precomputedBy declares the planner for the calls that have at least fromArgs arguments.
func (d Definition) precomputedBy(plan planner, fromArgs int) Definition {
	d.planner, d.planFromArgs = plan, fromArgs
	return d
}

// MayBeLong reports whether a call has to be checked with IsLongWrite.
func (d *Definition) MayBeLong(args [][]byte) bool {
	return d.planner != nil && len(args) >= d.planFromArgs
}

// IsLongWrite reports whether a call of ctx.Command should be precomputed.
func IsLongWrite(ctx *Context, args [][]byte) bool {
	plan := ctx.Command.planner(ctx, args)
	return plan != nil && plan.isLong(ctx.LongCost)
}

// maxRebuildRatio bounds the members that a precomputation copies for each member that the command
// changes. Beyond it the copy would cost far more time and memory than the stall that it avoids.
const maxRebuildRatio = 32

// Precomputation is the result of one call, built ahead of the call's entry. Its methods need the
// engine's lock, at least for reading, unless they say otherwise.
type Precomputation struct {
	command *Definition
	db      int
	args    [][]byte

	plan    plan
	journal *board.Journal
	result  board.Board
	taken   bool
}

// NewPrecomputation plans a call of ctx.Command. It keeps the arguments, and returns nil unless the call is long.
func NewPrecomputation(ctx *Context, args [][]byte) *Precomputation {
	plan := ctx.Command.planner(ctx, args)
	if plan == nil || !plan.isLong(ctx.LongCost) {
		return nil
	}
	return &Precomputation{command: ctx.Command, db: ctx.DB, args: args, plan: plan}
}

// NeedBytes bounds the memory that Start will need.
func (p *Precomputation) NeedBytes() int { return p.plan.needBytes() }

// Start must be called before the lock that NewPrecomputation had is released, and must be followed by
// Close. The function that it returns must be called once, without the lock.
func (p *Precomputation) Start(layout *board.Layout, lock sync.Locker) (build func() error) {
	p.journal = board.NewJournal(p.plan.sources())
	buildResult := p.plan.start(layout, lock)
	return func() (err error) {
		p.result, err = buildResult()
		return err
	}
}

// IsFor reports whether a call is the one that was precomputed.
func (p *Precomputation) IsFor(command *Definition, db int, args [][]byte) bool {
	return p.command == command && p.db == db && slices.EqualFunc(p.args[1:], args[1:], bytes.Equal)
}

// Correct brings up to limit members of the result up to date, and returns how many are left. It
// returns false if the result has become useless.
func (p *Precomputation) Correct(ctx *Context, limit int) (left int, ok bool) {
	present := p.command.planner(ctx, p.args)
	ok = present != nil && p.journal.Sync(present.sources()) && present.succeed(p.plan, p.journal)
	if !ok {
		return 0, false
	}
	p.plan = present
	if p.journal.Len() > 0 {
		present.correct(&p.result, p.journal.Take(limit))
	}
	return p.journal.Len(), true
}

// SizeBytes is the memory of the result.
func (p *Precomputation) SizeBytes() int { return p.result.SizeBytes() }

// WasTaken reports whether a handler has used the result.
func (p *Precomputation) WasTaken() bool { return p.taken }

// Close returns what is left of the result, so that the caller can release it without the lock.
func (p *Precomputation) Close() (unused board.Board) {
	p.journal.Close()
	unused, p.result = p.result, board.Board{}
	return unused
}

// takePrecomputed returns the up-to-date result of the running call and its plan, or a nil plan if
// there is no result. It looks keys up, and the caller must go on to use the result.
func (ctx *Context) takePrecomputed(args [][]byte) (result board.Board, taken plan) {
	p := ctx.Runtime.TakePrecomputation(args)
	if p == nil {
		return result, nil
	}
	left, ok := p.Correct(ctx, board.MaxLen)
	if !ok || left > 0 {
		return result, nil
	}
	p.taken = true
	return p.Close(), p.plan
}

// setOrRemove makes a board hold an entry, or lack its member.
func setOrRemove(b *board.Board, entry board.Entry, belongs bool) {
	ref := b.Find(entry.Member)
	if belongs {
		b.Replace(&ref, &entry)
	} else if ref.Found {
		b.Remove(&ref)
	}
}
