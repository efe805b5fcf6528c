package engine

import (
	"cmp"
	"slices"
	"strings"

	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/feed"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// Work that concerns very many keys is deferred: the end of a season that many boards share, a ban and an
// erasure. A key catches up inside an entry, just before a call that names it. A read outside an entry
// that meets a key which is behind waits for such an entry. The leader logs further entries for all other keys.

// catchUpLevel is the first level at which work is deferred.
const catchUpLevel = 2

var catchUpCommand, finishSweepCommand = unlisted(command.CatchUp), unlisted(command.FinishSweep)

func catchUpCall(keys [][]byte) Call {
	return Call{Command: catchUpCommand, Args: append([][]byte{[]byte(catchUpCommand.Name)}, keys...)}
}

// catchUp brings the keys of a call up to date. The log holds those keys, or else a dry run adds them to its
// effects. Neither is true for the calls of a read-only script outside a dry run, so only the script's declared keys catch up.
func (x *executor) catchUp(call *Call) {
	if x.dryRun == nil && call == &x.scripts.call {
		return
	}
	var buffer keyBuffer
	x.catchUpKeys(x.ctx.DB, call.keys(&buffer), call.flags()&command.Write != 0)
}

// catchUpIfBehind does for a call that does not run what answer does before one that does. The two must not
// differ, because a write may wait behind an unserved read on the leader, and run in a replay.
func (x *executor) catchUpIfBehind(call *Call) {
	if leaderboard.MayBeBehind(x.ctx.Space, x.ctx.DB, x.ctx.Now) {
		var buffer keyBuffer
		x.catchUpKeys(x.ctx.DB, call.keys(&buffer), call.flags()&command.Write != 0)
		feed.EndCall(x.ctx.Space)
	}
}

func (x *executor) catchUpKeys(db int, keys [][]byte, mayWrite bool) {
	undoSteps := 0
	if x.dryRun != nil {
		undoSteps = x.dryRun.undoLog.Len()
	}
	for _, name := range keys {
		if table := x.ctx.Slots; table == nil || table.Serves(slot.Of(name)) {
			x.ctx.Seasons().CatchUp(db, name, mayWrite)
		}
	}
	if state := x.dryRun; state != nil && state.undoLog.Len() > undoSteps {
		state.effects = append(state.effects, effect{catchUpCall(resp.CloneArgs(keys)), db, nil})
	}
}

// catchUpWatched must come before the watches are checked, so that deferred work counts as a change.
func (x *executor) catchUpWatched(watches *Watches) {
	if !x.ctx.IsWriter {
		return
	}
	var behind []watchedKey
	for key := range watches.keys {
		if leaderboard.MayBeBehind(x.ctx.Space, key.db, x.ctx.Now) {
			behind = append(behind, key)
		}
	}
	slices.SortFunc(behind, func(a, b watchedKey) int { return cmp.Or(a.db-b.db, strings.Compare(a.name, b.name)) })
	for _, key := range behind {
		x.catchUpKeys(key.db, [][]byte{[]byte(key.name)}, false)
	}
}

// planCatchUp computes the season boundaries that a call's keys need if they catch up.
func planCatchUp(plan *command.SeasonPlan, call *Call) {
	var buffer keyBuffer
	call.each(func(inner *Call) {
		for _, name := range inner.keys(&buffer) {
			leaderboard.PlanCatchUp(plan.Space, plan.Calendar, plan.Now, name)
		}
	})
	if call.Transaction != nil {
		for key := range call.Transaction.watches.keys {
			leaderboard.PlanCatchUp(plan.Space, plan.Calendar, plan.Now, []byte(key.name))
		}
	}
}

// CatchUpFor returns the request to log when Read has answered none of a request's calls. It has no reply unless it fails.
func (e *Engine) CatchUpFor(read *Request) Request {
	request := Request{Calls: []Call{Nothing()}, Out: new(resp.Writer)}
	if len(read.behind) > 0 && e.Level() >= catchUpLevel {
		request.DB = read.behind[0].DB // The keys of any other database come up again when the read is repeated.
		var keys [][]byte
		for _, key := range read.behind {
			if key.DB == request.DB {
				keys = append(keys, key.Name)
			}
		}
		request.Calls[0] = catchUpCall(keys)
	}
	read.behind = nil
	return request
}
