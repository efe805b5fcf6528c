package engine

import (
	"bytes"
	"context"
	"errors"
	"math"

	"rankd/engine/internal/script"
	"rankd/engine/resp"
)

// scriptCall is one of the EVAL family. The table presets what a name implies.
type scriptCall struct{ bySHA, readOnly bool }

func eval(preset scriptCall) handler {
	return func(x *execution, args [][]byte) error {
		if preset.bySHA && len(args[1]) != shaLen {
			return errNoScript
		}
		n, err := parseInt(args[2])
		switch {
		case err != nil:
			return err
		case n > len(args)-3:
			return replyError("ERR Number of keys can't be greater than number of args")
		case n < 0:
			return replyError("ERR Number of keys can't be negative")
		}
		program, err := x.findProgram(args[1], preset.bySHA)
		if err != nil {
			return err
		}
		if declaresWrites := program.HasShebang && !program.NoWrites; declaresWrites && preset.readOnly {
			return replyError("ERR Can not execute a script with write flag using *_ro command.")
		} else if declaresWrites && !program.AllowOOM && x.rehearsal.GrowthRefusal != "" {
			return replyError(x.rehearsal.GrowthRefusal)
		}
		return x.runScript(script.Invocation{Program: program, Keys: args[3:][:n], Args: args[3+n:]}, preset.readOnly || program.NoWrites)
	}
}

func (x *execution) findProgram(shaOrSource []byte, bySHA bool) (*script.Program, error) {
	if forwarded := x.request.forwarded; forwarded != nil && bySHA {
		if program := forwarded.programs[string(shaOrSource)]; program != nil {
			return program, nil
		}
	}
	return x.engine.scripts.resolve(shaOrSource, bySHA)
}

const errScriptMemory replyError = "OOM Script exceeded the memory that 'maxmemory' leaves and changed nothing"

// luaHost runs the commands of the script that is under way.
type luaHost struct {
	x        *execution
	runner   script.Runner
	reply    resp.Writer
	call     Call
	readOnly bool
	mayGrow  bool
	// refusedMemory says that a call did not fit under the memory limit, which aborts the script.
	refusedMemory bool
}

func (x *execution) runScript(invocation script.Invocation, readOnly bool) error {
	ctx, budgetBytes, done := x.engine.host.StartScript()
	defer done()
	h, db := &x.lua, x.db
	x.ranScript = true
	h.x, h.readOnly, h.mayGrow, h.refusedMemory = x, readOnly, invocation.Program.AllowOOM, false
	invocation.Host, invocation.Out, invocation.BudgetBytes = h, x.out, budgetBytes
	defer func() {
		if x.db, h.call = db, (Call{}); cap(h.reply.Buffer) > 1<<20 {
			h.reply.Buffer = nil
		}
	}()
	if readOnly {
		return x.runReadingScript(ctx, invocation)
	}
	r := x.rehearsal
	savepoint, effects, dice := r.trial.Save(), len(r.effects), x.dice
	// The data grows by about as much again as the trial holds.
	roomBytes := x.engine.freeWorkBytes()/2 - r.trial.HeldBytes
	// The runner would take 0 for its default.
	invocation.BudgetBytes = max(1, min(budgetBytes, maxTrialBytes-r.trial.HeldBytes, max(roomBytes, smallScriptBytes-r.trial.HeldBytes)))
	aborted, err := h.runner.Run(ctx, invocation)
	if aborted {
		r.trial.RollBack(savepoint)
		r.effects, x.dice = r.effects[:effects], dice
	}
	if errors.Is(err, script.ErrMemory) && (h.refusedMemory || roomBytes < budgetBytes) {
		return errScriptMemory
	}
	return err
}

// smallScriptBytes is the budget that a script gets however little memory is free. It
// is above enoughTrialBytes, so that the scripts which share a trial all get some of it.
const smallScriptBytes = 2 * enoughTrialBytes

// runReadingScript shares the free memory among the scripts that run side by side. Each
// starts with a budget that is enough for most, and starts again if it needs a larger one.
func (x *execution) runReadingScript(ctx context.Context, invocation script.Invocation) error {
	const firstBudgetBytes = 1 << 20
	runner, limitBytes := &x.lua.runner, invocation.BudgetBytes
	if !x.engine.hasMemoryLimit() {
		_, err := runner.Run(ctx, invocation)
		return err
	}
	start, db := len(x.out.Buffer), x.db
	for _, isFirst := range []bool{true, false} {
		invocation.BudgetBytes = min(limitBytes, firstBudgetBytes)
		if !isFirst {
			invocation.BudgetBytes = max(invocation.BudgetBytes, min(limitBytes, x.engine.freeWorkBytes()/2))
		}
		if x.reserveScratch(invocation.BudgetBytes) != nil {
			break
		}
		_, err := runner.Run(ctx, invocation)
		if x.lua.refusedMemory {
			break
		}
		if !errors.Is(err, script.ErrMemory) || invocation.BudgetBytes == limitBytes {
			return err
		}
		x.out.Rewind(start)
		x.db = db
	}
	return errScriptMemory
}

// Call implements script.Host.
func (h *luaHost) Call(args [][]byte, resp3 bool, roomBytes int) (reply []byte, heldBytes int) {
	x := h.x
	h.reply = resp.Writer{Buffer: h.reply.Buffer[:0], RESP3: resp3, LimitBytes: roomBytes}
	command, err := h.resolve(args)
	if err != nil {
		h.reply.Error(err.Error())
		return h.reply.Buffer, 0
	}
	out := x.out
	x.out, h.call = &h.reply, Call{Command: command, Args: args}
	if h.readOnly {
		err = x.call(&h.call)
	} else {
		trial := x.rehearsal.trial
		before := trial.HeldBytes
		trial.LimitBytes = before + roomBytes
		err = x.call(&h.call)
		heldBytes, trial.LimitBytes = trial.HeldBytes-before, math.MaxInt
	}
	x.out, h.refusedMemory = out, errors.Is(err, errNoMemory)
	if h.refusedMemory || errors.Is(err, errReplyTooLarge) || errors.Is(err, errWriteReplyTooLarge) || heldBytes > roomBytes {
		heldBytes = math.MaxInt / 2 // The call may be half done, so no recount may save the script.
	}
	return h.reply.Buffer, heldBytes
}

func (h *luaHost) resolve(args [][]byte) (*Command, error) {
	command := findCommand(args)
	switch {
	case command == nil && !h.x.engine.host.Runs(args[0]):
		return nil, replyError("ERR Unknown Redis command called from script")
	case command != nil && !command.Accepts(len(args)):
		return nil, replyError("ERR Wrong number of args calling Redis command from script")
	case command == nil || command.Flags&NoScript != 0:
		return nil, replyError("ERR This Redis command is not allowed from script")
	case h.readOnly && command.Flags&(Write|publishes) != 0:
		return nil, replyError("ERR Write commands are not allowed from read-only scripts.")
	case command.Flags&Grows != 0 && !h.mayGrow && h.x.rehearsal.GrowthRefusal != "":
		return nil, replyError(h.x.rehearsal.GrowthRefusal)
	}
	// As in Redis, a script that has begun to write is not stopped halfway.
	h.mayGrow = h.mayGrow || command.Flags&Write != 0
	return command, nil
}

// findCommand looks up a command or a subcommand, in any case.
func findCommand(args [][]byte) *Command {
	var space [32]byte
	name := space[:0]
	for _, word := range args[:min(len(args), 2)] {
		if len(name)+len(word) >= len(space) || bytes.IndexByte(word, '|') >= 0 {
			break
		}
		for _, c := range word {
			name = append(name, resp.Lower(c))
		}
		if command := commandByName[string(name)]; command != nil {
			return command
		}
		name = append(name, '|')
	}
	return nil
}
