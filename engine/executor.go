package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/feed"
)

// executor runs requests on the data. The engine has one executor for writes, and a pool of them for reads.
type executor struct {
	engine *Engine
	ctx    command.Context
	level  int          // the feature level of the entry, or for a read the level of the data
	dryRun *dryRunState // nil outside a dry run

	request   *Request
	depth     int // the number of calls under way, which is above 1 inside a transaction or a script
	ranScript bool
	long      longRead
	slot      callSlot // is set only under sharding
	heldSlots []int    // see keepOrder
	// stoppedAtOverflow says that the run ended because of Request.stopsAtOverflow.
	stoppedAtOverflow bool
	scratch           reservation // the memory that the calls under way have reserved
	scripts           scriptHost
}

func newExecutor(e *Engine) *executor {
	x := &executor{engine: e, scratch: reservation{engine: e}}
	x.ctx.Runtime = commandRuntime{x}
	x.scripts.executor = x
	return x
}

// startEntry must be called after the keyspace has started an entry or a dry run. It ends seasons that are due.
func (x *executor) startEntry(space *keyspace.Keyspace, batch *Batch, calendar *schedule.Calendar) {
	x.level = batch.level()
	x.ctx.StartEntry(space, calendar, x.level, batch.Time)
	x.ctx.Seasons().EndDue()
}

// run answers calls until the output reaches stopBytes, and returns how many it answered.
// The caller prefetches for the first calls, because it may do that for several requests at once.
func (x *executor) run(request *Request, stopBytes int) (answered int) {
	ctx := &x.ctx
	x.request, x.ranScript, x.stoppedAtOverflow = request, false, false
	ctx.DB, ctx.Out, ctx.NothingReady = request.DB, request.Out, false
	ctx.LongCost = x.engine.longCost
	ctx.Slots, request.Unserved = x.slotTable(), request.Unserved[:0]
	x.heldSlots = x.heldSlots[:0]
	if x.reportsCalls() {
		request.Caller.Starting()
	}
	for ; answered < len(request.Calls) && len(ctx.Out.Buffer) < stopBytes && !x.dryRun.isLongEnough(); answered++ {
		if answered > 0 && answered%command.PrefetchLen == 0 {
			x.prefetch(ctx.DB, request.Calls[answered:])
		}
		start, db, hits, misses := len(ctx.Out.Buffer), ctx.DB, ctx.Hits, ctx.Misses
		x.long = longRead{call: &request.Calls[answered]}
		if ctx.Slots == nil {
			_ = x.call(x.long.call) // The error is in the reply.
		} else if !x.callIfServed(answered) {
			break
		}
		if x.mustRepeatCall() {
			ctx.Out.Rewind(start)
			ctx.DB, ctx.Hits, ctx.Misses, ctx.LogIsBehind = db, hits, misses, false
			request.behind = ctx.Behind
			break
		}
		// A script can take seconds, so a reader lets writers in after each script. After a long
		// read, a restore may have replaced the keyspace.
		if x.ranScript && x != x.engine.writer || x.long.unlocked {
			stopBytes = 0
		}
	}
	if ctx.Hits+ctx.Misses > 0 {
		x.engine.hits.Add(int64(ctx.Hits))
		x.engine.misses.Add(int64(ctx.Misses))
	}
	request.DB, request.NothingReady = ctx.DB, ctx.NothingReady
	x.request, x.long = nil, longRead{}
	ctx.EndRun()
	return answered
}

// mustRepeatCall reports whether the latest call is left unanswered, for its client to submit again.
func (x *executor) mustRepeatCall() bool { return x.ctx.LogIsBehind || x.stoppedAtOverflow }

func (x *executor) reportsCalls() bool { return x.request.Caller != nil && !x.request.isEffects }

// call runs a call and reports it to the request's Caller. It returns the error that the reply holds, if any.
func (x *executor) call(call *Call) (err error) {
	if x.dryRun != nil {
		err = x.answerInDryRun(call)
	} else {
		err = x.answer(call)
	}
	if x.reportsCalls() && !x.mustRepeatCall() && call.Command != replyCommand && !x.slot.isUnserved {
		x.request.Caller.Ran(call, err, x.depth > 0)
	}
	return err
}

// answer runs a call's handler. If the handler fails or its reply is too large, an error replaces the reply.
func (x *executor) answer(call *Call) (err error) {
	ctx, definition := &x.ctx, call.Command.definition
	start, outer, reservedBytes := len(ctx.Out.Buffer), ctx.Command, x.scratch.sizeBytes
	if definition.HasLaterFeatures() {
		err = definition.CheckLevel(call.Args, x.level)
	}
	if ctx.IsWriter && leaderboard.MayBeBehind(ctx.Space, ctx.DB, ctx.Now) {
		x.catchUp(call)
		feed.EndCall(ctx.Space)
	}
	ctx.Command = definition
	x.depth++
	if call.Transaction != nil {
		x.runTransaction(call.Transaction)
	} else if err == nil {
		err = definition.Run(ctx, call.Args)
	}
	x.depth--
	if ctx.IsWriter && ctx.Space.Observer != nil {
		feed.EndCall(ctx.Space)
	}
	ctx.Command = outer
	if x.scratch.sizeBytes > reservedBytes {
		x.scratch.shrink(x.scratch.sizeBytes - reservedBytes)
	}
	if err == nil && ctx.Out.Overflowed() {
		x.stoppedAtOverflow = x.request != nil && x.request.stopsAtOverflow
		err = overflowError(ctx.Out, call.flags()&(command.Write|command.LogsEffects) != 0)
	}
	if err != nil {
		ctx.Out.Rewind(start)
		ctx.Out.Error(err.Error())
	}
	return err
}

// prefetch loads into the processor's cache what the first calls will touch.
func (x *executor) prefetch(db int, calls []Call) {
	if len(calls) > 1 {
		x.notePrefetch(db, calls)
		x.ctx.Prefetcher.Run()
	}
}

// prefetchRequests prefetches for as many requests as fit in one round, and returns their
// number. Prefetching across requests also helps clients that do not pipeline.
func (x *executor) prefetchRequests(requests []*Request) (n int) {
	for calls := 0; n < len(requests); n++ {
		calls += len(requests[n].Calls)
		if n > 0 && calls > command.PrefetchLen {
			break
		}
		x.notePrefetch(requests[n].DB, requests[n].Calls)
	}
	x.ctx.Prefetcher.Run()
	return n
}

func (x *executor) notePrefetch(db int, calls []Call) {
	for i := range min(len(calls), command.PrefetchLen) {
		if call := &calls[i]; call.Transaction != nil {
			x.notePrefetch(db, call.Transaction.Calls)
		} else {
			x.ctx.Prefetcher.Add(x.ctx.Space, db, call.Command.definition, call.Args)
		}
	}
}
