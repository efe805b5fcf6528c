package engine

import (
	"bytes"
	"encoding/binary"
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

// ChangesSlots reports whether the request is a step that may change which keys are served. Such a request
// needs an entry of its own, which must apply before the next Prepare, because Prepare sees only served keys.
func (r *Request) ChangesSlots() bool { return len(r.Calls) == 1 && r.Calls[0].Command == stepCommand }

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
		id = move.String()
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
	if err := refuseWhileRenaming(x, step); err != nil {
		return err
	}
	if err := x.stageStep(before.Move, step); err != nil {
		reason := fmt.Sprintf("%s could not take the keys: %v", before.Group, err)
		_ = x.applyStep(&handover.Step{Kind: handover.Discard, Move: *before.Move, Reason: reason}) // A target that is not ready may always discard.
		return errors.New(reason)
	}
	if step.Kind == handover.Freeze || step.Kind == handover.Release {
		after.Move.Carried = x.packCarried()
	}
	x.reportLeavingParts(before.Served.Without(after.Served))
	x.storeSlots(after, step.Kind == handover.Chunk)
	x.followStep(before, after, step)
	x.noteLostKeys(before, after, step)
	if step.Kind == handover.Settle || step.Kind == handover.Adopt {
		x.reclaimBoards(step.Data, after.Served.Without(before.Served))
	}
	return nil
}

// stageStep does the part of a step that can fail on the data. The staging is then of no use.
func (x *executor) stageStep(move *handover.Move, step *handover.Step) error {
	switch {
	case step.Kind == handover.Chunk:
		return x.stageChunk(move.Slots, step.Data)
	case step.Kind == handover.Verify && !bytes.Equal(step.Data, binary.BigEndian.AppendUint64(nil, x.stagedChecksum(move.Slots))):
		return errors.New("they do not match the source's checksum")
	}
	return nil
}

// followStep brings the keys in line with a new table.
func (x *executor) followStep(before, after *handover.Table, step *handover.Step) {
	if step.Kind == handover.Chunk {
		return
	}
	dropped := before.Kept().Without(after.Kept())
	if step.Kind == handover.Accept && before.IsTarget() {
		dropped = before.Move.Slots
	}
	if dropped.Len() > 0 {
		x.dropSlots(dropped)
	}
	if !before.IsTarget() || after.IsTarget() {
		return
	}
	arrived := *before.Move
	arrived.Slots = arrived.Slots.Intersect(after.Owned())
	if step.Kind == handover.Own {
		arrived.Carried = step.Move.Carried // It is later than the one of the freeze.
	}
	if arrived.Slots.Len() > 0 {
		x.endStaging()
		x.unpackCarried(&arrived)
	}
}
