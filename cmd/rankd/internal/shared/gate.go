package shared

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/groups"
)

// gate says whether this node's group may serve. A change does not wait for a group that is down, so the gate is closed
// from the node's start, and from the loss of its leader, until the group has fetched what it has missed.
type gate struct {
	isOpen atomic.Bool

	gateMu   sync.Mutex
	opened   chan struct{} // is closed while the gate is open
	onChange func()
}

// IsCurrent reports whether the group has every change that it could learn of. It takes no lock.
func (g *gate) IsCurrent() bool { return g.isOpen.Load() }

// Current returns a channel that is closed once IsCurrent is true.
func (g *gate) Current() <-chan struct{} {
	g.gateMu.Lock()
	defer g.gateMu.Unlock()
	return g.opened
}

// OnCurrentChange sets a function that is called after each change of IsCurrent. It must be called before the node recovers.
func (g *gate) OnCurrentChange(changed func()) { g.onChange = changed }

func (g *gate) set(isOpen bool) {
	g.gateMu.Lock()
	defer g.gateMu.Unlock()
	if g.isOpen.Swap(isOpen) == isOpen {
		return
	}
	if g.onChange != nil {
		g.onChange()
	}
	if isOpen {
		close(g.opened)
	} else {
		g.opened = make(chan struct{})
	}
}

const (
	retryInterval = 50 * time.Millisecond
	// askTimeout is how long a group that comes back waits for one that does not answer.
	askTimeout = 500 * time.Millisecond
)

// start returns once the group has the state, and all changes that it can reach.
func (s *Settings) start(ctx context.Context) error {
	const warnAfter = 10 * time.Second
	for warnAt := time.Now().Add(warnAfter); !s.node.Frozen; {
		err := s.catchUp(ctx, refreshQuery{AsksAll: true})
		if err == nil {
			break
		}
		if time.Now().After(warnAt) {
			s.logger.Warn("waiting for the users and settings of the other groups", "error", err)
			warnAt = time.Now().Add(warnAfter)
		}
		if !groups.Sleep(ctx, retryInterval) {
			return ctx.Err()
		}
	}
	s.set(true)
	return nil
}

func (s *Settings) watchLeader(ctx context.Context) {
	for ctx.Err() == nil {
		leader, leaderChanged := s.node.Leader()
		var retry <-chan time.Time
		switch {
		case s.engine.Slots() == nil || s.node.Frozen:
			s.set(true)
		case leader.ID == "":
			s.set(false)
		case s.IsCurrent():
		case s.CatchUp(ctx) == nil:
			s.set(true)
		default:
			retry = time.After(retryInterval)
		}
		select {
		case <-ctx.Done():
		case <-leaderChanged:
		case <-retry:
		}
	}
}

// CatchUp returns once this node has every change of the home. If the home does not answer, those of the other groups have to do.
func (s *Settings) CatchUp(ctx context.Context) error { return s.catchUp(ctx, refreshQuery{}) }

func (s *Settings) catchUp(ctx context.Context, query refreshQuery) error {
	view := s.groups.View()
	if view == nil {
		return errors.New("the node does not know its group yet")
	}
	if _, err := refreshMethod.Ask(ctx, s.groups, view.Self.Name, query); err != nil {
		return err
	}
	return s.node.CatchUp()
}

// AwaitUsers returns once this node has a version of the users that another group's node has.
func (s *Settings) AwaitUsers(version int) error {
	ctx, cancel := context.WithTimeout(context.Background(), spreadTimeout)
	defer cancel()
	err := s.catchUp(ctx, refreshQuery{AsksAll: true})
	if err == nil && s.engine.Users().Version < version {
		return errors.New("this group lacks the latest change of the users")
	}
	return err
}

type refreshQuery struct {
	// AsksAll is for a start, at which even the home may be behind, if its data has been restored.
	AsksAll bool
}

func (s *Settings) refresh(ctx context.Context, _ groups.Caller, query refreshQuery) (struct{}, error) {
	own, err := s.state()
	if err != nil {
		return struct{}{}, err
	}
	view := s.groups.View()
	best, bestGroup := own, ""
	ask := func(asked []*groups.Group) (allAnswered bool) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		allAnswered = true
		for _, answer := range stateMethod.AskEach(ctx, s.groups, asked, struct{}{}) {
			allAnswered = allAnswered && answer.Err == nil
			if answer.Err == nil && isAhead(&answer.Value, &best) {
				best, bestGroup = answer.Value, answer.Group.Name
			}
		}
		return allAnswered
	}
	if home := view.Home(); query.AsksAll || home == nil || !ask([]*groups.Group{home}) {
		ask(view.Groups)
	}
	switch {
	case bestGroup != "":
		return struct{}{}, s.fetch(ctx, bestGroup, best.Number)
	case !own.IsComplete:
		return struct{}{}, errNoState
	}
	return struct{}{}, nil
}
