package engine

import (
	"cmp"
	"math"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/schedule"
	"rankd/engine/resp"
)

const (
	// A dry run takes no further call once it holds enoughDryRunBytes. A transaction
	// cannot be split, so its scripts may continue until the dry run holds maxDryRunBytes.
	enoughDryRunBytes = 4 << 20
	maxDryRunBytes    = 1 << 30
)

// DryRun is a batch of requests that hold scripts, with the settings for DryRunScripts.
type DryRun struct {
	Batch
	// GrowthRefusal, unless empty, is the error for a script that starts to grow the data.
	GrowthRefusal string
	// TimeIsUp is called between calls. If it returns true the dry run ends, so that other clients get their turn.
	TimeIsUp func() bool
	// MayBeStale asks for a batch of effects even if nothing changed. Committing that
	// batch proves that this node was still the leader, so the scripts read current data.
	MayBeStale bool
}

type dryRunState struct {
	*DryRun
	undoLog *keyspace.UndoLog
	effects []effect
	started bool // at least one call has run
}

// effect is a call that changed something during a dry run.
type effect struct {
	Call
	db     int
	caller Caller
}

// DryRunScripts runs the requests and writes their replies, then undoes every change. It
// returns a batch of the calls that made changes, or nil if nothing has to be logged. The
// replies may be sent only after that batch has applied as the very next entry.
//
// The log holds the effects of a script instead of the script, so a script that needs much
// time or memory cannot harm a replay. Each request is cut to the calls that were answered,
// which may be none.
func (e *Engine) DryRunScripts(run *DryRun) (effects *Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.releaseAdmitted() // The dry run checks the memory for each call itself.
	calendar := run.calendar
	if run.Level >= boundariesLevel {
		// Prepare could not know which boards the scripts create, so their boundaries are computed as they run.
		calendar = cmp.Or(calendar, new(schedule.Calendar))
		calendar.Computing = true
		defer func() { calendar.Computing = false }()
	}
	state := &dryRunState{DryRun: run, undoLog: e.space.StartUndoLog(run.Time)}
	x := e.writer
	x.dryRun = state
	x.startEntry(e.space, &run.Batch, calendar)
	for _, request := range run.Requests {
		x.prefetch(request.DB, request.Calls)
		request.Calls = request.Calls[:x.run(request, math.MaxInt)]
	}
	effects = &Batch{Time: e.space.Time(), Level: run.Level, calendar: calendar, requiredNumber: e.space.Entries(), Requests: state.effectRequests()}
	x.dryRun = nil
	state.undoLog.End()
	// A script may have seen a key as expired. An entry of this time makes sure that the key stays expired.
	if len(effects.Requests) == 0 && !e.HasExpired(effects.Time) && !run.MayBeStale {
		return nil
	}
	return effects
}

// isLongEnough reports whether the dry run should take no further call. It is false outside a dry run.
func (s *dryRunState) isLongEnough() bool {
	return s != nil && s.started && (s.undoLog.HeldBytes > enoughDryRunBytes || s.TimeIsUp())
}

// answerInDryRun runs a call, and keeps it as an effect if it changed the data or publishes a message.
func (x *executor) answerInDryRun(call *Call) error {
	state, db := x.dryRun, x.ctx.DB
	undoSteps := state.undoLog.Len()
	if err := x.engine.admitInDryRun(state.undoLog, db, call); err != nil {
		x.ctx.Out.Error(err.Error())
		return err
	}
	err := x.answer(call)
	state.started = true
	// EXEC and EVAL have neither flag, so only the calls inside them become effects.
	if flags := call.Command.definition.Flags; flags&command.Write != 0 && state.undoLog.Len() > undoSteps || flags&command.Publishes != 0 {
		// The arguments are copied, because a script reuses their memory after the call.
		state.effects = append(state.effects, effect{Call{Command: call.Command, Args: resp.CloneArgs(call.Args)}, db, x.request.Caller})
		state.undoLog.HeldBytes += resp.ArgsBytes(call.Args)
	}
	return err
}

// effectRequests groups consecutive effects of one client and one database into a request.
func (s *dryRunState) effectRequests() (requests []*Request) {
	var last *Request
	discarded := new(resp.Writer) // The dry run has already written the replies.
	for _, e := range s.effects {
		if last == nil || last.DB != e.db || last.Caller != e.caller {
			last = &Request{DB: e.db, Out: discarded, Caller: e.caller, isEffects: true}
			requests = append(requests, last)
		}
		last.Calls = append(last.Calls, e.Call)
	}
	return requests
}
