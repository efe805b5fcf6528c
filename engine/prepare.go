package engine

import (
	"sync"

	"rankd/engine/internal/schedule"
)

// Prepare makes the leader's decisions about a batch, before Entry or Rehearse. It
// replaces with an error each call that is above the feature level or would pass the
// memory limit, and computes the season boundaries that the entry needs.
//
// Most batches need no look at the data. Before it takes one, Prepare calls
// awaitApplied, which must return once every earlier entry has been applied.
func (e *Engine) Prepare(batch *Batch, awaitApplied func()) {
	view := dataView{engine: e, awaitApplied: awaitApplied}
	defer view.close()
	batch.Level = max(batch.Level, e.Level())
	if batch.Level < NewestLevel {
		batch.refuseWhere(func(_ *Request, call *Call) error { return call.checkLevel(batch.Level) })
	}
	e.admit(batch, &view)
	if batch.Level >= boundariesLevel {
		planSeasons(batch, &view)
	}
}

// dataView locks the data for reading when it is first needed.
type dataView struct {
	engine       *Engine
	awaitApplied func()
	held         sync.Locker
}

func (v *dataView) open() *Engine {
	if v.held == nil {
		v.awaitApplied()
		v.held = v.engine.mu.RLocker()
		v.held.Lock()
	}
	return v.engine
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

func planSeasons(batch *Batch, view *dataView) {
	if !batch.CorrectsSeasons && int(view.engine.nextReset.Load()) > batch.Time && !batch.hasAny(schedules) {
		return
	}
	space := view.open().space
	calendar, time := &schedule.Calendar{Computing: true}, max(batch.Time, space.Time())
	space.PlanSeasons(calendar, time, batch.CorrectsSeasons)
	var plan func(calls []Call)
	plan = func(calls []Call) {
		for _, call := range calls {
			switch {
			case call.Transaction != nil:
				plan(call.Transaction.Calls)
			case call.Command.Name == rewindName:
				space.PlanRewind(calendar, batch.Time)
				time = batch.Time
			case call.Command.Flags&schedules != 0:
				_, _ = parseRules(call.Args[2:], calendar, time) // The call reports any error when it runs.
			}
		}
	}
	for _, request := range batch.Requests {
		plan(request.Calls)
	}
	calendar.Computing = false
	batch.calendar = calendar
}

func (b *Batch) hasAny(flags Flags) bool {
	for _, request := range b.Requests {
		for i := range request.Calls {
			if request.Calls[i].flags()&flags != 0 {
				return true
			}
		}
	}
	return false
}
