package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// Applying an entry cannot fail for lack of memory, because every node has to reach the same
// result. So the leader estimates what each write needs, and refuses the write before it is logged.

// A batch that needs at most smallNeedBytes is admitted without a look at the data. That saves
// time, because the leader can look only after the previous entry has been applied. A write that cannot grow the data may always
// need this much, so that deletes still work when memory is full.
const smallNeedBytes = 8 << 20

// admit refuses the calls of a batch that do not fit in the free memory that is set aside for commands.
func (e *Engine) admit(batch *Batch, view *dataView) {
	if !e.hasMemoryLimit() || e.isSmall(batch) {
		return
	}
	space := view.open()
	e.releaseAdmitted() // An entry that failed has not released its memory.
	estimate := command.NewEstimate(space, 0)
	var current *Request
	batch.refuseWhere(func(request *Request, call *Call) error {
		if request != current {
			current = request
			estimate.Select(request.DB)
		}
		return e.admitCall(estimate, call, entryCopies(batch, request), request.forwarded != nil)
	})
	e.memory.admittedBytes.Store(int64(estimate.Need.TotalBytes()))
}

// isSmall reports whether the batch's arguments alone show that it fits.
func (e *Engine) isSmall(batch *Batch) bool {
	needBytes, dependsOnData := 0, false
	for _, request := range batch.Requests {
		needBytes += request.EntryBytes() * entryCopies(batch, request)
		for i := range request.Calls {
			request.Calls[i].each(func(call *Call) {
				needBytes += call.Command.definition.ArgumentsNeed(call.Args)
				dependsOnData = dependsOnData || call.Command.definition.DependsOnData(call.Args)
			})
		}
	}
	return !dependsOnData && needBytes <= min(smallNeedBytes, e.freeWorkBytes())
}

// entryCopies is how many copies of a request's entry a node may hold at once.
func entryCopies(batch *Batch, request *Request) int {
	copies := 2 // the entry as it was encoded, and as its parts are put together
	if batch.Level < partsLevel {
		copies = 6 // Without parts, Pebble and each follower's link hold the whole entry too.
	}
	if request.forwarded != nil {
		copies++
	}
	return copies
}

// admitCall adds a call to the estimate. If the total would not fit, it returns an error instead.
func (e *Engine) admitCall(estimate *command.Estimate, call *Call, entryCopies int, isForwarded bool) error {
	before, db := estimate.Need, estimate.DB()
	estimate.Need.Keep(callsBytes([]Call{*call}) * entryCopies)
	call.each(func(inner *Call) {
		estimate.Need.Keep(inner.Command.definition.ArgumentsNeed(inner.Args))
		estimate.Follow(inner.Command.definition, inner.Args)
	})
	needBytes := estimate.Need.TotalBytes()
	replyBytes := estimate.Need.ReplyBytes + estimate.Need.ReplyBytes/4
	if isForwarded {
		needBytes += replyBytes * forwardedReplyCopies
	}
	_, precomputedBytes := e.precomputed.find(call.Command.definition, db, call.Args) // The estimate counts these bytes again.
	freeBytes := e.freeWorkBytes() + precomputedBytes
	if call.flags()&command.AddsMemory == 0 {
		freeBytes = max(freeBytes, before.TotalBytes()+smallNeedBytes)
	}
	if call.flags()&command.Write == 0 || needBytes <= freeBytes && replyBytes <= max(smallNeedBytes, e.ClientMemoryBytes()) {
		return nil
	}
	estimate.Need = before
	estimate.Select(db)
	return errNoMemory
}

// AdmitChunk returns an error if the keys in a chunk of an Export do not fit below the memory limit.
// The target's leader must call it before it logs the chunk.
func (e *Engine) AdmitChunk(chunk []byte) error {
	if e.hasMemoryLimit() && readChunkHeader(&wire.Reader{Data: chunk}).needBytes > e.freeWorkBytes() {
		return errNoMemory
	}
	return nil
}

// admitInDryRun checks the memory for one call of a dry run. It sees the data as the earlier calls have left it.
func (e *Engine) admitInDryRun(undoLog *keyspace.UndoLog, db int, call *Call) error {
	definition := call.Command.definition
	if !e.hasMemoryLimit() || definition.Flags&command.Write == 0 {
		return nil
	}
	if definition.Flags&command.Grows != 0 {
		// The list of effects counts the arguments once. They are also copied into the entry.
		undoLog.HeldBytes += definition.UnpackingNeed(call.Args)
		for _, arg := range call.Args {
			undoLog.HeldBytes += len(arg)
		}
	}
	if definition.Flags&command.AddsMemory != 0 && undoLog.HeldBytes >= e.freeWorkBytes() {
		return errNoMemory
	}
	if !definition.DependsOnData(call.Args) {
		return nil
	}
	estimate := command.NewEstimate(e.space, db)
	estimate.Follow(definition, call.Args)
	// The dry run holds both what it has written and what that replaced.
	if needBytes := estimate.Need.TotalBytes(); needBytes > smallNeedBytes && needBytes+2*undoLog.HeldBytes > e.freeWorkBytes() {
		return errNoMemory
	}
	return nil
}
