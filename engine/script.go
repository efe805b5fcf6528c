package engine

import (
	"context"
	"errors"
	"math"

	"rankd/engine/internal/command"
	"rankd/engine/internal/script"
	"rankd/engine/resp"
)

// smallScriptBytes is the budget that a script gets however little memory is free. It is
// above enoughDryRunBytes, so that every script in a dry run gets some of it.
const smallScriptBytes = 2 * enoughDryRunBytes

// LoadScript compiles a script and keeps it. An error is the reply to send.
func (e *Engine) LoadScript(source []byte) (sha string, err error) {
	program, err := e.scripts.Load(source)
	if err != nil {
		return "", err
	}
	return program.SHA, nil
}

// HasScript reports whether EVALSHA would find a script.
func (e *Engine) HasScript(sha []byte) bool {
	_, err := e.scripts.Resolve(sha, true)
	return err == nil
}

// CountScripts is the number of scripts in the cache.
func (e *Engine) CountScripts() int { return e.scripts.Len() }

// FlushScripts empties the script cache.
func (e *Engine) FlushScripts() { e.scripts.Flush() }

// scriptHost runs an executor's scripts, and the commands that they call.
type scriptHost struct {
	executor *executor
	runner   script.Runner
	reply    resp.Writer // holds the reply to the script's current call
	call     Call

	readOnly bool
	mayGrow  bool // the script may grow the data even past maxmemory
	// refusedMemory says that a call did not fit under the memory limit, which aborts the script.
	refusedMemory bool
}

func (h *scriptHost) run(call command.ScriptCall) error {
	x := h.executor
	program, err := h.findProgram(call)
	if err != nil {
		return err
	}
	switch declaresWrites := program.HasShebang && !program.NoWrites; {
	case declaresWrites && call.ReadOnly:
		return command.Error("ERR Can not execute a script with write flag using *_ro command.")
	case declaresWrites && !program.AllowOOM && x.dryRun.GrowthRefusal != "":
		return command.Error(x.dryRun.GrowthRefusal)
	}

	ctx, budgetBytes, done := x.engine.host.StartScript()
	defer done()
	defer h.finish(x.ctx.DB)
	x.ranScript = true
	h.readOnly = call.ReadOnly || program.NoWrites
	h.mayGrow = program.AllowOOM
	h.refusedMemory = false
	invocation := script.Invocation{Program: program, Keys: call.Keys, Args: call.Args, Host: h, Out: x.ctx.Out, BudgetBytes: budgetBytes}
	if h.readOnly {
		err = h.runReading(ctx, invocation)
	} else {
		err = h.runWriting(ctx, invocation)
	}
	if x.slot.isUnserved {
		return errUnserved
	}
	return err
}

func (h *scriptHost) findProgram(call command.ScriptCall) (*script.Program, error) {
	if forwarded := h.executor.request.forwarded; forwarded != nil && call.BySHA {
		if program := forwarded.programs[string(call.Script)]; program != nil {
			return program, nil
		}
	}
	return h.executor.engine.scripts.Resolve(call.Script, call.BySHA)
}

// finish goes back to the client's database, since a SELECT inside a script ends with the script.
func (h *scriptHost) finish(db int) {
	const maxKeptReplyBytes = 1 << 20
	h.executor.ctx.DB = db
	h.call = Call{}
	if cap(h.reply.Buffer) > maxKeptReplyBytes {
		h.reply.Buffer = nil
	}
}

// runWriting runs a script inside the dry run. A script that passes a limit is rolled back.
func (h *scriptHost) runWriting(ctx context.Context, invocation script.Invocation) error {
	x, limitBytes := h.executor, invocation.BudgetBytes
	state, undoLog := x.dryRun, x.dryRun.undoLog
	savepoint, effects, random := undoLog.Save(), len(state.effects), x.ctx.Random
	// The data grows by about as much again as the undo log holds.
	freeBytes := x.engine.freeWorkBytes()/2 - undoLog.HeldBytes
	// The budget is at least 1, because the runner replaces 0 with its default.
	invocation.BudgetBytes = max(1, min(limitBytes, maxDryRunBytes-undoLog.HeldBytes, max(freeBytes, smallScriptBytes-undoLog.HeldBytes)))
	aborted, err := h.runner.Run(ctx, invocation)
	if aborted {
		undoLog.RollBack(savepoint)
		state.effects = state.effects[:effects]
		x.ctx.Random = random
	}
	if errors.Is(err, script.ErrMemory) && (h.refusedMemory || freeBytes < limitBytes) {
		return errScriptMemory
	}
	return err
}

// runReading runs a read-only script. Such scripts run side by side and share the free memory.
// So each starts with a budget that is enough for most scripts, and starts again if it needs more.
func (h *scriptHost) runReading(ctx context.Context, invocation script.Invocation) error {
	const firstBudgetBytes = 1 << 20
	x, limitBytes := h.executor, invocation.BudgetBytes
	if !x.engine.hasMemoryLimit() {
		_, err := h.runner.Run(ctx, invocation)
		return err
	}
	start, db := len(x.ctx.Out.Buffer), x.ctx.DB
	for _, isFirst := range []bool{true, false} {
		invocation.BudgetBytes = min(limitBytes, firstBudgetBytes)
		if !isFirst {
			invocation.BudgetBytes = max(invocation.BudgetBytes, min(limitBytes, x.engine.freeWorkBytes()/2))
		}
		if err := x.scratch.growForRead(invocation.BudgetBytes); err != nil {
			break
		}
		_, err := h.runner.Run(ctx, invocation)
		if h.refusedMemory || x.slot.isUnserved {
			break
		}
		if !errors.Is(err, script.ErrMemory) || invocation.BudgetBytes == limitBytes {
			return err
		}
		x.ctx.Out.Rewind(start)
		x.ctx.DB = db
	}
	return errScriptMemory
}

// abortingBytes is beyond any budget, so a script whose call holds that much is aborted.
const abortingBytes = math.MaxInt / 2

// Call implements script.Host.
func (h *scriptHost) Call(args [][]byte, resp3 bool, roomBytes int) (reply []byte, heldBytes int) {
	x := h.executor
	h.reply = resp.Writer{Buffer: h.reply.Buffer[:0], RESP3: resp3, LimitBytes: roomBytes}
	if err := h.resolve(args); err != nil {
		h.reply.Error(err.Error())
		if x.slot.isUnserved { // The script must be rolled back even if it catches the error, so that another group can run it.
			return h.reply.Buffer, abortingBytes
		}
		return h.reply.Buffer, 0
	}
	clientOut := x.ctx.Out
	x.ctx.Out = &h.reply
	var err error
	if h.readOnly {
		err = x.call(&h.call)
	} else {
		undoLog := x.dryRun.undoLog
		before := undoLog.HeldBytes
		undoLog.LimitBytes = before + roomBytes
		err = x.call(&h.call)
		undoLog.LimitBytes = math.MaxInt
		heldBytes = undoLog.HeldBytes - before
	}
	x.ctx.Out = clientOut
	h.refusedMemory = errors.Is(err, errNoMemory)
	if h.refusedMemory || errors.Is(err, errReplyTooLarge) || errors.Is(err, errWriteReplyTooLarge) || heldBytes > roomBytes {
		// The call may be half done, so the script must be aborted even if it frees memory of its own.
		heldBytes = abortingBytes
	}
	return h.reply.Buffer, heldBytes
}

// Allows implements script.Host.
func (h *scriptHost) Allows(args [][]byte) (bool, error) {
	return h.executor.engine.guard.Allows(h.executor.request.User, args)
}

// resolve makes the script's next call from its arguments, and checks that the script may make it.
func (h *scriptHost) resolve(args [][]byte) error {
	x, called := h.executor, findCommand(args)
	switch {
	case called == nil && !x.engine.host.Runs(args[0]):
		return command.Error("ERR Unknown Redis command called from script")
	case called != nil && !called.Accepts(len(args)):
		return command.Error("ERR Wrong number of args calling Redis command from script")
	case called == nil || called.definition.Flags&command.NoScript != 0:
		return command.Error("ERR This Redis command is not allowed from script")
	}
	h.call = Call{Command: called, Args: args}
	switch err := x.checkScriptCall(&h.call); {
	case err != nil:
		return err
	case h.readOnly && called.definition.Flags&(command.Write|command.Publishes) != 0:
		return command.Error("ERR Write commands are not allowed from read-only scripts.")
	case called.definition.Flags&command.Grows != 0 && !h.mayGrow && x.dryRun.GrowthRefusal != "":
		return command.Error(x.dryRun.GrowthRefusal)
	}
	if x.ctx.Slots != nil {
		if err := x.checkScriptSlot(&h.call); err != nil {
			return err
		}
	}
	// As in Redis, a script that has begun to write is not stopped halfway.
	h.mayGrow = h.mayGrow || called.definition.Flags&command.Write != 0
	return nil
}
