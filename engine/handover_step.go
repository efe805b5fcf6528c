package engine

import (
	"errors"
	"fmt"

	"rankd/engine/handover"
	"rankd/engine/internal/command"
)

// The arguments of both commands are the step and its data. Only chunks stop at the limits of
// memory and disk, so a full group can still give slots away, and can always end a move.
var (
	stepCommand  = control("slots.step", 3, command.Upkeep|command.Fast, runStep)
	chunkCommand = control("slots.chunk", 3, command.Write|command.Grows, runStep)
)

// StepCall makes the call that logs a step of a handover. It must be the only call of its request. It answers
// with the ID of the group's move, if any. Its error starts with TRYAGAIN for handover.ErrBusy, and with REFUSED for any other refusal.
func StepCall(step *handover.Step) Call {
	encoded, _ := step.MarshalBinary() // It never fails.
	if step.Kind == handover.Chunk {
		return chunkCommand.call(encoded, step.Data)
	}
	return stepCommand.call(encoded, step.Data)
}

func runStep(x *executor, args [][]byte) error {
	var step handover.Step
	err := step.UnmarshalBinary(args[1])
	if err == nil {
		step.Data = args[2]
		err = x.applyStep(&step)
	}
	switch {
	case errors.Is(err, handover.ErrBusy):
		return fmt.Errorf("TRYAGAIN %w", err)
	case err != nil:
		return fmt.Errorf("REFUSED %w", err)
	}
	id := ""
	if move := x.ctx.Space.Slots.Move; move != nil {
		id = move.MoveID.String()
	}
	x.ctx.Out.Text(id)
	return nil
}

func (x *executor) applyStep(step *handover.Step) error {
	before := x.ctx.Space.Slots
	if before == nil {
		return errors.New("sharding is not enabled")
	}
	after, err := before.Apply(step)
	if err != nil || after == before {
		return err
	}
	if err := x.checkCarriers(step); err != nil {
		return err
	}
	if step.Kind == handover.Freeze || step.Kind == handover.Release {
		after.Move.Carried = x.packCarried(after.Move)
	}
	x.storeSlots(after, step.Kind == handover.Chunk)
	return nil
}
