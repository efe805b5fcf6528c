package move

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
)

// Each step that one group sends to another has a method of its own, so that a proxy or a trace can tell them apart.
// The body is the length of the step, the step and its data.
// The answer is "+" and the ID of the move, or "-" and an error reply.
var sentKinds = []handover.Kind{
	handover.Begin, handover.Abort, handover.Accept, handover.Chunk, handover.Verify, handover.Own, handover.Discard, handover.Adopt,
}

func methodOf(kind handover.Kind) string { return "move." + string(kind) }

// refusedPrefix starts the error of a step that the table has refused for good.
const refusedPrefix = "REFUSED "

var errMalformed = errors.New("the step is malformed")

func (m *Mover) handleCalls() {
	for _, kind := range sentKinds {
		m.groups.Handle(methodOf(kind), m.answerStep)
	}
	tableMethod.Handle(m.groups, m.answerTable)
}

// send has a group log a step. It returns the ID of the move that the group is then in.
func (m *Mover) send(ctx context.Context, group string, step *handover.Step) (id string, err error) {
	encoded, _ := step.MarshalBinary() // It never fails.
	body := slices.Concat(binary.AppendUvarint(nil, uint64(len(encoded))), encoded, step.Data)
	answer, err := m.groups.Call(ctx, group, methodOf(step.Kind), body)
	if err != nil {
		return "", err
	}
	if id, isDone := bytes.CutPrefix(answer, []byte("+")); isDone {
		return string(id), nil
	}
	return "", errors.New(strings.TrimPrefix(string(answer), "-"))
}

func (m *Mover) answerStep(ctx context.Context, _ groups.Caller, body []byte) ([]byte, error) {
	var step handover.Step
	length, n := binary.Uvarint(body)
	if n <= 0 || length > uint64(len(body)-n) || step.UnmarshalBinary(body[n:][:length]) != nil || !slices.Contains(sentKinds, step.Kind) {
		return nil, errMalformed
	}
	step.Data = body[n:][length:]
	if local := m.groups.Local(); local.Leaving && (step.Kind == handover.Accept || step.Kind == handover.Verify || step.Kind == handover.Adopt) {
		return nil, fmt.Errorf("%sthe group %s is being removed", refusedPrefix, local.Name)
	}
	if step.Kind == handover.Chunk {
		if err := m.engine.AdmitChunk(step.Data); err != nil {
			return nil, err
		}
	}
	if step.Kind == handover.Verify && m.Hooks.BeforeReady != nil {
		if err := m.Hooks.BeforeReady(ctx, &step.Move); err != nil {
			return nil, err
		}
	}
	return encodeAnswer(m.log(&step)), nil
}

// encodeAnswer puts an error in the answer, because a call that fails must have had no effect, and a step may have been logged.
func encodeAnswer(id string, err error) []byte {
	if err != nil {
		return []byte("-" + err.Error())
	}
	return []byte("+" + id)
}

// log is like send, for this node's group.
func (m *Mover) log(step *handover.Step) (id string, err error) {
	before := m.engine.Slots()
	if err := m.prepareGain(before, step); err != nil {
		return "", err
	}
	reply, err := m.groups.Log(engine.StepCall(step))
	if err != nil {
		return "", err
	}
	_, text, _ := strings.Cut(string(reply), "\r\n")
	if after := m.engine.Slots(); after.Version != before.Version {
		m.logChange(step, before, after)
	}
	return strings.TrimSuffix(text, "\r\n"), nil
}

func (m *Mover) prepareGain(before *handover.Table, step *handover.Step) (err error) {
	if step.Kind != handover.Settle && step.Kind != handover.Adopt || m.Hooks.BeforeGain == nil {
		return nil
	}
	after, _ := before.Apply(step) // A step that is refused gains nothing, and the log gives the reason.
	if gained := after.Served.Without(before.Served); gained.Len() > 0 {
		step.Data, err = m.Hooks.BeforeGain(gained)
	}
	return err
}

func (m *Mover) logChange(step *handover.Step, before, after *handover.Table) {
	switch move := before.Move; {
	case step.Kind == handover.Settle || step.Kind == handover.Adopt:
		m.logger.Warn("compared the slots with the other groups'",
			"gained", after.Owned().Without(before.Owned()).Len(), "dropped", before.Kept().Without(after.Owned()).Len(), "owned", after.Owned().Len())
	case move == nil && after.Move != nil:
		m.logger.Info("a move has begun", "move", after.Move.String(), "target", after.Move.Target, "slots", after.Move.Slots.Len())
	case move == nil || after.Outcome(move.MoveID) == nil:
	case after.Outcome(move.MoveID).Failure != "":
		m.logger.Warn("a move has failed", "move", move.String(), "error", after.Outcome(move.MoveID).Failure)
	default:
		m.logger.Info("a move is done", "move", move.String())
	}
}

// isFinal reports whether repeating a step would be in vain.
func isFinal(err error) bool {
	return strings.HasPrefix(err.Error(), refusedPrefix) || strings.HasPrefix(err.Error(), "OOM ")
}

// describeFailure turns the error reply of a group into a sentence for the status.
func describeFailure(err error, group string) error {
	code, text, _ := strings.Cut(err.Error(), " ")
	switch code {
	case "OOM":
		return fmt.Errorf("%s is full: %w", group, err)
	case "REFUSED", "TRYAGAIN", "CLUSTERDOWN", "UNKNOWN":
		return errors.New(text)
	}
	return err
}
