package spread

import (
	"context"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

var describeMethod = groups.Method[struct{}, []byte]("spread.describe")

// ReclaimBoards asks all groups for their heads and parts, and returns the Data for a step that gains some slots.
func (d *Driver) ReclaimBoards(gained slot.Set) (data []byte, err error) {
	var answers [][]byte
	for _, outcome := range describeMethod.AskEach(d.lifetime, d.groups, d.groups.CurrentView().Groups, struct{}{}) {
		if outcome.Err != nil {
			return nil, asReply(outcome.Err)
		}
		answers = append(answers, outcome.Value)
	}
	return d.protocol.ReclaimBoards(answers, gained, int(time.Now().UnixMilli()))
}

// answerDescribe also answers in a paused group, which then has no parts to show, so that two such groups do not wait for each other.
func (d *Driver) answerDescribe(_ context.Context, _ groups.Caller, _ struct{}) ([]byte, error) {
	if err := d.node.CatchUp(); err != nil {
		return nil, err
	}
	return d.protocol.DescribeAll(), nil
}
