package shared

import (
	"context"
	"fmt"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// followQuery asks a group to come to a number, with the help of a group that has it.
type followQuery struct {
	Group  string
	Number int
	Trim   int // every group has the changes up to this number
}

func isSettled(state *engine.SharedState) bool { return state.IsComplete && !state.IsCopying }

// isAhead reports whether a group has something for another.
func isAhead(state, other *engine.SharedState) bool {
	return isSettled(state) && (state.Number > other.Number || !other.IsComplete)
}

// follow answers once every node of this group that is up has the users, because clients sign in on any of them.
func (s *Settings) follow(ctx context.Context, _ groups.Caller, query followQuery) (engine.SharedState, error) {
	if err := s.fetch(ctx, query.Group, query.Number); err != nil {
		return engine.SharedState{}, err
	}
	if state := s.engine.SharedState(); query.Trim > state.Trimmed {
		if _, err := s.groups.Log(engine.TrimSharedCall(query.Trim)); err != nil {
			return state, err
		}
	}
	state := s.engine.SharedState()
	s.tellNodes(state.UsersVersion)
	return state, nil
}

func (s *Settings) tellNodes(usersVersion int) {
	s.mu.Lock()
	isTold := usersVersion <= s.spreadUsers
	s.mu.Unlock()
	if !isTold {
		s.node.SpreadUsers()
		s.mu.Lock()
		s.spreadUsers = max(s.spreadUsers, usersVersion)
		s.mu.Unlock()
	}
}

// fetch logs updates from another group until this one has come to a number.
func (s *Settings) fetch(ctx context.Context, group string, number int) error {
	hasArrived := func(state *engine.SharedState) bool { return isSettled(state) && state.Number >= number }
	if hasArrived(new(s.engine.SharedState())) {
		return nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	state, err := s.state()
	for err == nil && !hasArrived(&state) {
		err = s.fetchUpdate(ctx, group, &state)
		state = s.engine.SharedState()
	}
	return err
}

func (s *Settings) fetchUpdate(ctx context.Context, group string, state *engine.SharedState) error {
	update, err := updateMethod.Ask(ctx, s.groups, group, *state)
	if err != nil {
		return err
	}
	if len(update) == 0 {
		return fmt.Errorf("the group %s has no settings that this group lacks", group)
	}
	if _, err := s.groups.Log(engine.ApplySharedCall(update)); err != nil {
		return fmt.Errorf("applying the settings of the group %s: %w", group, err)
	}
	// The node may have stopped leading, and its engine may then lag behind the call.
	after, err := s.state()
	if state.IsComplete && !state.IsCopying && after.IsCopying {
		s.logger.Warn("this group is further behind than the others keep changes for, so it copies their settings; repeat any LB.ERASE that it has missed",
			"number", state.Number, "from", group)
	}
	return err
}

func (s *Settings) compareWith(ctx context.Context, group *groups.Group) {
	if group.IsLocal || group.Down {
		return
	}
	askCtx, cancel := context.WithTimeout(ctx, spreadTimeout)
	defer cancel()
	other, err := stateMethod.Ask(askCtx, s.groups, group.Name, struct{}{})
	if err != nil || !isAhead(&other, new(s.engine.SharedState())) {
		return
	}
	if err := s.fetch(ctx, group.Name, other.Number); err != nil && ctx.Err() == nil {
		s.logger.Warn("this group lacks changes of the users, bans or settings, and will try again", "error", err)
	}
}
