package shared

import (
	"context"
	"fmt"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
)

// departure is what the source of a move has not finished for the frozen keys.
type departure struct {
	Pieces [][]byte
	Number int
}

// BeforeFreeze runs on the source's leader. It does beforehand what would otherwise keep the slots frozen for long.
func (s *Settings) BeforeFreeze(ctx context.Context, move *handover.Move) error {
	// A backlog of this size takes milliseconds to send. Under a flood of bans it may never get so small, so the wait has an end.
	const smallBacklog, patience = 4096, 30 * time.Second
	for giveUpAt := time.Now().Add(patience); ; {
		own := s.engine.SharedState()
		target, err := followMethod.Ask(ctx, s.groups, move.Target, followQuery{Group: move.Source, Number: own.Number})
		if err != nil {
			return fmt.Errorf("bringing the users and bans of %s up to date: %w", move.Target, err)
		}
		if !own.IsSweepingArrival && !target.IsSweepingArrival && (own.Backlog <= smallBacklog || time.Now().After(giveUpAt)) {
			return nil
		}
		if !groups.Sleep(ctx, retryInterval) {
			return ctx.Err()
		}
	}
}

// BeforeReady runs on the target's leader while the slots are frozen. It brings the target to the source's number,
// and logs the bans and erasures that the keys may have missed. The source makes no change while slot 0 is frozen,
// so a target that takes that slot over has them all.
func (s *Settings) BeforeReady(ctx context.Context, move *handover.Move) (err error) {
	// The target may drop a change that the source applies just after it has answered. The next answer includes that change.
	const attempts = 3
	for range attempts {
		err = s.inherit(ctx, move.Source)
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("taking over the unfinished bans and erasures of %s: %w", move.Source, err)
}

func (s *Settings) inherit(ctx context.Context, source string) error {
	left, err := departureMethod.Ask(ctx, s.groups, source, struct{}{})
	if err == nil {
		err = s.fetch(ctx, source, left.Number)
	}
	for i := 0; i < len(left.Pieces) && err == nil; i++ {
		_, err = s.groups.Log(engine.InheritSharedCall(left.Pieces[i]))
	}
	return err
}

func (s *Settings) listDeparture(context.Context, groups.Caller, struct{}) (left departure, err error) {
	if err := s.node.CatchUp(); err != nil {
		return left, err
	}
	left.Pieces, left.Number, err = s.engine.SharedDeparture()
	return left, err
}
