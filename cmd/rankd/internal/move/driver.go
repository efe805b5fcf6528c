package move

import (
	"context"
	"time"

	"rankd/engine/handover"
)

// driver carries out the actions of a handover.Leader, one at a time, for as long as this node leads.
type driver struct {
	*Mover
	leader handover.Leader
	copy   *slotCopy // nil unless this node is sending keys
}

func (d *driver) run(term context.Context) {
	defer d.report.Store(new(report))
	defer d.endCopy()
	for term.Err() == nil {
		table, changed := d.engine.WatchSlots()
		if d.copy != nil && !d.copy.isFor(table.Move) {
			d.endCopy()
		}
		action := d.leader.Next(table, time.Now())
		d.publishReport(table)
		ctx, cancel := withDeadline(term, action.Deadline)
		result := d.do(ctx, &action, changed)
		cancel()
		d.leader.Done(result, time.Now())
	}
}

func withDeadline(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline)
}

func (d *driver) do(ctx context.Context, action *handover.Action, changed <-chan struct{}) (result handover.Result) {
	switch action.Verb {
	case handover.Wait:
		select {
		case <-changed:
		case <-ctx.Done():
		}
	case handover.Log:
		_, result.Err = d.log(&action.Step)
	case handover.Send:
		_, result.Err = d.send(ctx, action.Group, &action.Step)
	case handover.Read:
		return d.read(ctx, &action.Step.Move)
	case handover.Ask:
		var answer tableAnswer
		answer, result.Err = d.ask(ctx, action.Group)
		result.Tables = []*handover.Table{answer.Table}
	case handover.Gather:
		result.Tables, result.Err = d.gather(ctx)
	}
	if result.Err != nil {
		isMissing := action.Group != "" && d.groups.View() != nil && d.groups.View().Group(action.Group) == nil
		result.Refused = isFinal(result.Err) || isMissing
		result.Err = describeFailure(result.Err, action.Group)
	}
	return result
}

func (d *driver) read(ctx context.Context, move *handover.Move) handover.Result {
	if d.copy == nil {
		var err error
		if d.copy, err = d.startCopy(move); err != nil {
			return handover.Result{Err: err}
		}
	}
	return d.copy.read(ctx, move)
}

func (d *driver) endCopy() {
	if d.copy != nil {
		d.copy.close()
		d.copy = nil
	}
}
