package engine

import (
	"cmp"
	"math"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/schedule"
	"rankd/engine/resp"
)

const (
	// A trial takes no further call once it holds enoughTrialBytes. Only the
	// scripts of one transaction can go on from there, up to maxTrialBytes.
	enoughTrialBytes = 4 << 20
	maxTrialBytes    = 1 << 30
)

// Rehearsal asks for requests that hold scripts to be tried out.
type Rehearsal struct {
	Batch
	// GrowthRefusal, unless empty, is the error for a script that starts to grow the data.
	GrowthRefusal string
	// TimeIsUp is asked between calls, so that others get their turn.
	TimeIsUp func() bool
	// MayBeStale asks for a batch even without changes, which proves that the data was current.
	MayBeStale bool
}

type rehearsal struct {
	*Rehearsal
	trial   *keyspace.Trial
	effects []effect
	started bool
}

// effect is a call that changed something.
type effect struct {
	Call
	db     int
	caller Caller
}

// Rehearse runs the requests and writes their replies, then takes every change
// back. It returns the calls that made changes, or nil if nothing has to be logged.
// The replies hold only once that batch has applied, as the very next entry.
//
// Scripts so never reach the log, where a slow or hungry one would hit every
// replay. Each request is cut to the calls that were answered, perhaps none.
func (e *Engine) Rehearse(asked *Rehearsal) (effects *Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.releaseAdmitted() // The trial checks each call itself.
	calendar := asked.calendar
	if asked.Level >= boundariesLevel { // Only now does it show which boards the scripts create.
		calendar = cmp.Or(calendar, new(schedule.Calendar))
		calendar.Computing = true
		defer func() { calendar.Computing = false }()
	}
	r := &rehearsal{Rehearsal: asked, trial: e.space.StartTrial(asked.Time, calendar)}
	x := &e.writer
	x.startEntry(e.space, &asked.Batch)
	x.rehearsal = r
	for _, request := range asked.Requests {
		x.warmCalls(request.DB, request.Calls)
		request.Calls = request.Calls[:x.run(request, math.MaxInt)]
	}
	effects = &Batch{Time: e.space.Time(), Level: asked.Level, calendar: calendar, guard: e.space.Entries(), Requests: r.requests()}
	x.rehearsal = nil
	r.trial.End()
	// A script may have seen a key as expired, and then it has to stay so.
	if len(effects.Requests) == 0 && !e.HasExpired(effects.Time) && !asked.MayBeStale {
		return nil
	}
	return effects
}

func (r *rehearsal) isLongEnough() bool {
	return r != nil && r.started && (r.trial.HeldBytes > enoughTrialBytes || r.TimeIsUp())
}

func (x *execution) rehearse(call *Call) error {
	r, db := x.rehearsal, x.db
	changes := r.trial.Changes()
	if err := x.checkTrialMemory(call); err != nil {
		x.out.Error(err.Error())
		return err
	}
	err := x.answer(call)
	r.started = true
	// The flags of EXEC and EVAL themselves have neither bit.
	if flags := call.Command.Flags; flags&Write != 0 && r.trial.Changes() > changes || flags&publishes != 0 {
		// A script's arguments do not outlive their call.
		r.effects = append(r.effects, effect{Call{Command: call.Command, Args: resp.CloneArgs(call.Args)}, db, x.request.Caller})
		r.trial.HeldBytes += resp.ArgsBytes(call.Args)
	}
	return err
}

func (r *rehearsal) requests() (requests []*Request) {
	var last *Request
	unheard := new(resp.Writer)
	for _, e := range r.effects {
		if last == nil || last.DB != e.db || last.Caller != e.caller {
			last = &Request{DB: e.db, Out: unheard, Caller: e.caller, isEffects: true}
			requests = append(requests, last)
		}
		last.Calls = append(last.Calls, e.Call)
	}
	return requests
}
