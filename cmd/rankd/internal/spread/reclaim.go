package spread

import (
	"context"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

var describeSlotsMethod = groups.Method[slot.Set, []byte]("spread.describe-slots")

// ReclaimHeads asks all groups for the parts whose heads belong in some slots, and returns the Data for the step that gains them.
func (d *Driver) ReclaimHeads(slots slot.Set) (data []byte, err error) {
	var answers [][]byte
	for _, outcome := range describeSlotsMethod.AskEach(d.lifetime, d.groups, d.groups.CurrentView().Groups, slots) {
		if outcome.Err != nil {
			return nil, asReply(outcome.Err)
		}
		answers = append(answers, outcome.Value)
	}
	return d.protocol.ReclaimHeads(answers, int(time.Now().UnixMilli()))
}

// answerDescribeSlots also answers in a paused group, which then has no parts to show, so that two such groups do not wait for each other.
func (d *Driver) answerDescribeSlots(_ context.Context, _ groups.Caller, slots slot.Set) ([]byte, error) {
	if err := d.node.CatchUp(); err != nil {
		return nil, err
	}
	return d.protocol.DescribeSlots(slots), nil
}
