package engine

import (
	"math"
	"slices"
	"sync"

	"rankd/engine/internal/command"
	"rankd/engine/part"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// precomputeLevel is the first level at which every node can precompute. A single node that
// could not would hold up its clients all the same.
const precomputeLevel = 2

// FirstLongWrite returns the index of the first call in a span that may have to be precomputed,
// or the end of the span. Such a call should be logged alone, once the calls before it have been
// applied. Unless mayWait is set, FirstLongWrite returns false instead of waiting for the lock.
func (e *Engine) FirstLongWrite(request *Request, span Span, mayWait bool) (index int, ok bool) {
	if !span.MayBeLong || span.Scripted || e.Level() < precomputeLevel {
		return span.To, true
	}
	if mayWait {
		e.mu.RLock()
	} else if !e.mu.TryRLock() {
		return 0, false
	}
	defer e.mu.RUnlock()
	x := e.readers.Get().(*executor)
	defer e.readers.Put(x)
	defer x.endPlanning()
	knowsDB := true
	for i := range request.Calls[:span.To] {
		call := &request.Calls[i]
		if call.Command.definition.MayBeLong(call.Args) && (!knowsDB || e.mayRun(request.DB, call) && command.IsLongWrite(x.planning(request.DB, call), call.Args)) {
			return i, true
		}
		knowsDB = knowsDB && call.flags()&command.Selects == 0
	}
	return span.To, true
}

// planning returns a context in which a write can look at the data. The caller must hold the shared lock.
func (x *executor) planning(db int, call *Call) *command.Context {
	ctx, e := &x.ctx, x.engine
	ctx.Space, ctx.Now, ctx.DB, ctx.Command, ctx.LongCost = e.space, e.space.Time(), db, call.Command.definition, e.longCost
	return ctx
}

func (x *executor) endPlanning() {
	x.ctx.EndRun()
	x.ctx.Space, x.ctx.Command, x.ctx.LogIsBehind = nil, nil, false
}

// Precomputation builds the result of a long write before the write is logged, while other
// commands go on. When an entry with that call applies, it takes the result and so holds the lock
// only briefly. The data ends up the same with or without a precomputation.
//
// The owner calls Build, then CatchUp now and then until that returns false, and then Close.
type Precomputation struct {
	executor *executor // its reservation covers the result
	db       int
	call     Call
	build    func() error

	// The engine's lock guards these fields. Only the owner uses them under the shared lock.
	result  *command.Precomputation
	isReady bool // the engine lists the result
}

// Precompute starts a precomputation. It returns nil if the call is not a long write, or if the
// memory limit leaves no room for its result.
func (e *Engine) Precompute(db int, call Call) *Precomputation {
	if !call.Command.definition.MayBeLong(call.Args) {
		return nil
	}
	p := &Precomputation{executor: newExecutor(e), db: db, call: Call{Command: call.Command, Args: resp.CloneArgs(call.Args)}}
	started := p.start()
	if !started {
		return nil
	}
	return p
}

func (p *Precomputation) start() (started bool) {
	x, e := p.executor, p.executor.engine
	e.mu.RLock()
	defer e.mu.RUnlock()
	defer x.endPlanning()
	if !e.mayPrecompute(p.db, &p.call) {
		return false
	}
	result := command.NewPrecomputation(x.planning(p.db, &p.call), p.call.Args)
	if result == nil || e.hasMemoryLimit() && !x.scratch.grow(result.NeedBytes()) {
		return false
	}
	p.result, p.build = result, result.Start(e.space.Layout(), e.stepLock)
	return true
}

// mayPrecompute also allows a call on a part, which never runs but stands for the part's share in a change of its board.
func (e *Engine) mayPrecompute(db int, call *Call) bool {
	if _, isPart := part.Parse(call.Args[1]); isPart && e.space.Slots != nil {
		return e.space.Slots.Serves(slot.Of(call.Args[1]))
	}
	return e.mayRun(db, call)
}

// Build computes the result and brings it up to date. It returns false if the sources have kept
// changing in ways that the result cannot follow, such as being replaced.
func (p *Precomputation) Build() (ready bool) {
	ready = p.buildOnce()
	if !ready {
		p.Close()
		ready = p.start() && p.buildOnce()
	}
	return ready
}

func (p *Precomputation) buildOnce() (ready bool) {
	if err := p.build(); err != nil {
		return false
	}
	e, scratch := p.executor.engine, &p.executor.scratch
	scratch.shrink(max(0, scratch.sizeBytes-p.result.SizeBytes()))
	ready = p.correctAll(func() bool { return true })
	if ready {
		e.mu.RLock()
		defer e.mu.RUnlock()
		e.precomputed.add(p)
	}
	return ready
}

// CatchUp corrects the result for the latest changes. It returns false once an entry has taken the
// result, or the result has become useless.
func (p *Precomputation) CatchUp() (isWaiting bool) {
	return p.correctAll(func() bool { return p.isReady })
}

// correctAll works in steps. They grow while writers change members faster than it corrects them,
// and it gives up if that goes on.
func (p *Precomputation) correctAll(isWanted func() bool) (ok bool) {
	const firstStepLen, maxStepLen, maxSetbacks = 2 << 10, 16 << 10, 64
	stepLen, before := firstStepLen, math.MaxInt
	for setbacks := 0; setbacks < maxSetbacks; {
		left, ok := p.correct(stepLen, isWanted)
		if !ok || left == 0 {
			return ok
		}
		if left >= before {
			stepLen = min(2*stepLen, maxStepLen)
			setbacks++
		}
		before = left
	}
	return false
}

func (p *Precomputation) correct(limit int, isWanted func() bool) (left int, ok bool) {
	x, e := p.executor, p.executor.engine
	e.stepLock.Lock()
	defer e.stepLock.Unlock()
	defer x.endPlanning()
	if !isWanted() {
		return 0, false
	}
	if e.mayPrecompute(p.db, &p.call) {
		left, ok = p.result.Correct(x.planning(p.db, &p.call), limit)
	}
	if !ok {
		e.precomputed.remove(p)
	}
	return left, ok
}

// Close frees the result unless an entry has taken it, and reports whether one has.
func (p *Precomputation) Close() (wasTaken bool) {
	e, scratch := p.executor.engine, &p.executor.scratch
	e.mu.RLock()
	e.precomputed.remove(p)
	unused := p.result.Close()
	e.mu.RUnlock()
	unused.Release()
	scratch.shrink(scratch.sizeBytes)
	return p.result.WasTaken()
}

// precomputedList holds the results that wait for their entries. Its methods need the engine's
// lock. Owners hold only the shared lock, so the list has a mutex as well.
type precomputedList struct {
	mu    sync.Mutex
	ready []*Precomputation
}

func (l *precomputedList) add(p *Precomputation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready, p.isReady = append(l.ready, p), true
}

func (l *precomputedList) remove(p *Precomputation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready, p.isReady = slices.DeleteFunc(l.ready, func(other *Precomputation) bool { return other == p }), false
}

// find also returns the memory that the result takes from the work share.
func (l *precomputedList) find(definition *command.Definition, db int, args [][]byte) (found *Precomputation, reservedBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.ready {
		if p.result.IsFor(definition, db, args) {
			return p, p.executor.scratch.sizeBytes
		}
	}
	return nil, 0
}

// TakePrecomputation gives nothing to a dry run, which would only undo the change.
func (r commandRuntime) TakePrecomputation(args [][]byte) *command.Precomputation {
	x := r.x
	p, reservedBytes := x.engine.precomputed.find(x.ctx.Command, x.ctx.DB, args)
	if p == nil || x.dryRun != nil {
		return nil
	}
	x.engine.precomputed.remove(p)
	p.executor.scratch.shrink(reservedBytes) // The result is about to count as data.
	return p.result
}
