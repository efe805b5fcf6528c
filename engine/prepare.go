package engine

import (
	"slices"
	"sync"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/schedule"
)

// Prepare makes the leader's decisions about a batch, before Entry or DryRunScripts. It
// replaces with an error each call that is above the feature level, lacks a right or would pass
// the memory limit, and computes the season boundaries that the entry needs.
//
// Most batches need no look at the data. Before Prepare does look, it calls
// awaitApplied, which must return once every earlier entry has been applied.
func (e *Engine) Prepare(batch *Batch, awaitApplied func()) {
	view := dataView{engine: e, awaitApplied: awaitApplied}
	defer view.close()
	batch.Level = max(batch.Level, e.Level())
	if batch.Level < NewestLevel {
		batch.refuseWhere(func(_ *Request, call *Call) error { return call.checkLevel(batch.Level) })
	}
	for _, request := range batch.Requests {
		e.checkRights(request, &view)
		e.refusePartialTransactions(request)
	}
	e.admit(batch, &view)
	if batch.Level >= boundariesLevel {
		e.planSeasons(batch, &view)
	}
}

// dataView locks the data for reading when it is first needed.
type dataView struct {
	engine       *Engine
	awaitApplied func()
	held         sync.Locker
}

func (v *dataView) open() *keyspace.Keyspace {
	if v.held == nil {
		v.awaitApplied()
		v.held = v.engine.mu.RLocker()
		v.held.Lock()
	}
	return v.engine.space
}

func (v *dataView) close() {
	if v.held != nil {
		v.held.Unlock()
	}
}

func (b *Batch) refuseWhere(check func(*Request, *Call) error) {
	for _, request := range b.Requests {
		for i := range request.Calls {
			if err := check(request, &request.Calls[i]); err != nil {
				request.Calls[i].refuse(err.Error())
			}
		}
	}
}

// boundariesLevel is the first level whose entries hold a calendar.
const boundariesLevel = 2

// planSeasons gives the batch a calendar with every season boundary that applying it will ask for.
func (e *Engine) planSeasons(batch *Batch, view *dataView) {
	if !batch.CorrectsSeasons && int(e.nextReset.Load()) > batch.Time && !batch.hasAny(command.PlansSeasons) {
		return
	}
	space := view.open()
	calendar := &schedule.Calendar{Computing: true}
	plan := command.SeasonPlan{Space: space, Calendar: calendar, Now: max(batch.Time, space.Time()), LeaderTime: batch.Time}
	leaderboard.PlanSeasons(space, calendar, plan.Now, batch.CorrectsSeasons)
	for _, request := range batch.Requests {
		for i := range request.Calls {
			request.Calls[i].each(func(call *Call) {
				if planCall := call.Command.definition.PlanSeasons; planCall != nil {
					planCall(&plan, call.Args)
				}
			})
			if int(e.nextReset.Load()) <= plan.Now {
				planCatchUp(&plan, &request.Calls[i])
			}
		}
	}
	calendar.Computing = false
	batch.calendar = calendar
}

func (b *Batch) hasAny(flags command.Flags) bool {
	return slices.ContainsFunc(b.Requests, func(request *Request) bool { return anyHasFlags(request.Calls, flags) })
}
