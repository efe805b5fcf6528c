package engine

import (
	"rankd/engine/handover"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/slot"
)

// Under sharding each call is checked as it runs: inside its entry, in a dry run, or for a read after its barrier.
// A check at dispatch alone would let a queued write land after its slot was frozen. The verdict depends only on the
// slot table and on the call's keys, and the log holds even the keys of reads, so a replay reaches the same one.

const (
	errUnserved      command.Error = "TRYAGAIN the slot is moving to another group; nothing was done"
	errOtherDatabase command.Error = "ERR only database 0 exists now that sharding is on; send SELECT 0"
	errFlushInMove   command.Error = "TRYAGAIN some slots are changing hands; nothing was flushed"
	errUndeclaredKey command.Error = "ERR the script reached a key of another group; declare one of its keys, so that the transaction goes to that group"
)

// callSlot is the slot that a request's running call is bound to.
type callSlot struct {
	// number is NoSlot for a call without keys, until one of its scripts reaches a key.
	number     int
	isUnserved bool
}

// slotTable returns nil if sharding is off. A run of calls that read no data has no keyspace.
func (x *executor) slotTable() *handover.Table {
	if x.ctx.Space == nil {
		return x.engine.Slots()
	}
	return x.ctx.Space.Slots
}

// callIfServed is call for the calls of a request under sharding. It returns false if it leaves the call for another run.
func (x *executor) callIfServed(index int) (answered bool) {
	request, out := x.request, x.ctx.Out
	call, start := &request.Calls[index], len(out.Buffer)
	var err error
	check := x.callCheck()
	x.slot, err = check.check(x.ctx.Slots, x.ctx.DB, call)
	if check.holdsSlot || len(x.heldSlots) > 0 {
		err = x.keepOrder(call, check.holdsSlot, err)
	}
	switch {
	case err != nil:
		x.refuse(call, err)
	case len(request.Unserved) > 0 && x != x.engine.writer && call.flags()&command.Fast == 0:
		return false // A long read sends the output so far, which must not include the stand-in for a reply.
	default:
		_ = x.call(call) // The error is in the reply.
	}
	if x.slot.isUnserved && !x.mustRepeatCall() {
		request.Unserved = append(request.Unserved, Unserved{Call: index, Slot: x.slot.number, Start: start, End: len(out.Buffer)})
	}
	x.slot = callSlot{}
	return true
}

// check returns an error unless the group may run a call that is not nested.
func (c *callCheck) check(table *handover.Table, db int, call *Call) (callSlot, error) {
	isOwn := call.Command.definition.Spread != 0
	if call.Command.Index < 0 && call.Transaction == nil && !isOwn {
		return callSlot{number: NoSlot}, nil
	}
	var buffer keyBuffer
	keys := call.keys(&buffer)
	bound := callSlot{number: slotOfKeys(keys)}
	if call.Transaction != nil {
		bound.number = call.Slot()
	}
	switch {
	case db != 0 && call.flags()&(command.Write|command.ReadOnly|command.LogsEffects) != 0:
		return bound, errOtherDatabase
	case bound.number == ManySlots && !call.Splits() && !isOwn:
		return bound, command.ErrCrossSlot
	case bound.number == ManySlots:
		for _, key := range keys {
			if n := slot.Of(key); !table.Serves(n) {
				return callSlot{number: n, isUnserved: true}, errUnserved
			}
		}
	case bound.number == NoSlot:
		return bound, checkFlushes(table, call)
	case !table.Serves(bound.number):
		bound.isUnserved = true
		return bound, errUnserved
	}
	if isOwn || c.mayMeetSpread(call, keys, bound.number) {
		if err := c.checkSpread(call, keys, &bound); err != nil {
			return bound, err
		}
	}
	return bound, checkFlushes(table, call)
}

// checkFlushes keeps a client that flushes every group from missing the slots that no group serves for the moment.
func checkFlushes(table *handover.Table, call *Call) (err error) {
	if table.Paused || table.Move != nil && table.Move.Phase != handover.Copying && table.Move.Phase != handover.Staging {
		call.each(func(inner *Call) {
			if inner.Command.definition.Scope == command.EmptiesGroup {
				err = errFlushInMove
			}
		})
	}
	return err
}

// refuse answers a call that has failed its check.
func (x *executor) refuse(call *Call, err error) {
	if call.Transaction != nil {
		call.Transaction.Gaps = nil
	} else if x.ctx.IsWriter {
		x.catchUpIfBehind(call) // A replay has only the keys of a read, and so cannot know that it was refused.
	}
	x.ctx.Out.Error(err.Error())
	if x.reportsCalls() && !x.slot.isUnserved {
		x.request.Caller.Ran(call, err, false)
	}
}

// checkScriptSlot returns an error unless the running script may make a call under sharding. If the script
// is not bound to a slot yet, the call binds it.
func (x *executor) checkScriptSlot(call *Call) error {
	table, n := x.ctx.Slots, call.Slot()
	switch {
	case n == NoSlot:
		if err := checkNested(table, x.request, call); err != nil {
			return err
		}
		return checkFlushes(table, call)
	case joinSlots(x.slot.number, n) == ManySlots:
		return command.ErrCrossSlot
	case table.Serves(n):
		x.slot.number = n
		return x.checkScriptSpread(call, n)
	case x.depth > 1: // The earlier calls of the transaction cannot be taken back.
		return errUndeclaredKey
	}
	x.slot = callSlot{number: n, isUnserved: true}
	return errUnserved
}

// checkNested returns an error if a call of a transaction or a script would have to reach other groups too.
func checkNested(table *handover.Table, request *Request, call *Call) error {
	switch call.Command.definition.Scope {
	case command.CoversGroup, command.EmptiesGroup:
		if !request.GroupOnly && table.Served.Len() < slot.Count {
			return command.Errorf("ERR '%s' concerns the keys of every group, so it cannot run in a transaction or a script", call.Command.Name)
		}
	}
	return nil
}

// refusePartialTransactions replaces with an error each transaction that fails checkNested. The log does not
// hold Request.GroupOnly, so this must come before a write is logged.
func (e *Engine) refusePartialTransactions(request *Request) {
	table := e.Slots()
	if table == nil {
		return
	}
	for i := range request.Calls {
		t := request.Calls[i].Transaction
		for j := 0; t != nil && j < len(t.Calls); j++ {
			if err := checkNested(table, request, &t.Calls[j]); err != nil {
				request.Calls[i].refuse(err.Error())
				break
			}
		}
	}
}

// mayRun reports whether a call would pass its check now. The caller must hold the lock.
func (e *Engine) mayRun(db int, call *Call) bool {
	if e.space.Slots == nil {
		return true
	}
	check := callCheck{space: e.space, finder: new(keyspace.Finder), now: e.space.Time()}
	_, err := check.check(e.space.Slots, db, call)
	return err == nil
}

// epochOf returns the epoch of a key's slot, or 0 if sharding is off.
func epochOf(space *keyspace.Keyspace, name []byte) int {
	if space.Slots == nil {
		return 0
	}
	return space.Slots.Claims.Of(slot.Of(name)).Epoch
}
