package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/slot"
)

var (
	coveringRead  = control("slots.read", -2, command.ReadOnly, runCovered)
	coveringFlush = control("slots.flush", -2, command.Write, runCovered)
)

// CoveringCall wraps a call of SCAN, KEYS, DBSIZE, RANDOMKEY, FLUSHDB or FLUSHALL. Its reply is an array of
// two: the slots that the call covered, as the text of a slot.Set, and the call's own reply. An error is not wrapped.
func CoveringCall(call Call) Call {
	if call.flags()&command.Write != 0 {
		return coveringFlush.call(call.Args...)
	}
	return coveringRead.call(call.Args...)
}

// covered returns the client's call that CoveringCall has wrapped or Splitter has split, or else the call itself.
func (c *Call) covered() *Call {
	if client, isPiece := c.ClientCall(); isPiece {
		return &client
	}
	if c.Command == coveringRead || c.Command == coveringFlush {
		if inner := findCommand(c.Args[1:]); inner != nil {
			return &Call{Command: inner, Args: c.Args[1:]}
		}
	}
	return c
}

func runCovered(x *executor, args [][]byte) error {
	ctx, inner := &x.ctx, findCommand(args[1:])
	if inner == nil || !inner.Accepts(len(args)-1) || inner.definition.Scope == 0 ||
		(inner.definition.Flags^ctx.Command.Flags)&command.Write != 0 {
		return command.Error("ERR the command does not cover a group's keys")
	}
	served := ctx.Space.ServedSlots()
	if served == nil {
		served = new(slot.Range(0, slot.Count-1))
	}
	ctx.Out.Array(2)
	ctx.Out.Text(served.String())
	// The call is not nested, so that a long KEYS can release the lock. Its view keeps the slots of this moment.
	ctx.Command = inner.definition
	return inner.definition.Run(ctx, args[1:])
}
