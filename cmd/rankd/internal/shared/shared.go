// Package shared keeps the users, templates, bans, erasures, feed settings and token limits the same in every group.
//
// The home, which is the group that serves slot 0, logs each change with the next number. Its leader then tells
// the other groups' leaders, which fetch the changes and log them in their own groups. A group can fetch from any
// other that is ahead, so one that is new or was down does not depend on the home.
package shared

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

// Settings is one node's share of the work. It is safe for concurrent use.
type Settings struct {
	node   *raftfsm.Node
	engine *engine.Engine
	groups *groups.Groups
	logger *slog.Logger

	gate
	// turn holds a token while this node fetches and logs updates, so that many callers share one fetch.
	turn chan struct{}
	// homeEpoch is the epoch of slot 0 at which this node has last made sure that no group is ahead.
	homeEpoch atomic.Int64

	mu    sync.Mutex
	known map[string]progress // what the home has last heard from each group, by the group's ID
	// spreadUsers is the version of the users that every node of this group has been told of.
	spreadUsers int
}

// progress is the part of a group's state that the home follows.
type progress struct{ number, trimmed int }

// These are the calls between groups. Each goes to a group's leader.
const (
	stateMethod     groups.Method[struct{}, engine.SharedState]    = "shared.state"
	updateMethod    groups.Method[engine.SharedState, []byte]      = "shared.update"
	followMethod    groups.Method[followQuery, engine.SharedState] = "shared.follow"
	refreshMethod   groups.Method[refreshQuery, struct{}]          = "shared.refresh"
	orderMethod     groups.Method[Change, []byte]                  = "shared.order"
	departureMethod groups.Method[struct{}, departure]             = "shared.departure"
)

// New must be called before the node recovers.
func New(node *raftfsm.Node, g *groups.Groups, logger *slog.Logger) *Settings {
	s := &Settings{node: node, engine: node.Engine(), groups: g, logger: logger, turn: make(chan struct{}, 1), known: map[string]progress{}}
	s.opened = make(chan struct{})
	stateMethod.Handle(g, func(context.Context, groups.Caller, struct{}) (engine.SharedState, error) { return s.state() })
	updateMethod.Handle(g, func(_ context.Context, _ groups.Caller, other engine.SharedState) ([]byte, error) {
		if err := node.CatchUp(); err != nil {
			return nil, err
		}
		return s.engine.SharedUpdate(&other), nil
	})
	followMethod.Handle(g, s.follow)
	refreshMethod.Handle(g, s.refresh)
	orderMethod.Handle(g, s.order)
	departureMethod.Handle(g, s.listDeparture)
	g.BeforeServing(s.start)
	return s
}

// state includes all that the group has answered, also under an earlier leader.
func (s *Settings) state() (engine.SharedState, error) {
	err := s.node.CatchUp()
	return s.engine.SharedState(), err
}

// Run keeps this node's group up to date until ctx ends.
func (s *Settings) Run(ctx context.Context) {
	for s.node.Status().Loading {
		if !groups.Sleep(ctx, retryInterval) {
			return
		}
	}
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { s.watchLeader(ctx) })
	background.Go(func() { s.whileLeading(ctx, remindInterval, s.remind) })
	turn := 0
	s.whileLeading(ctx, compareInterval, func(ctx context.Context, view *groups.View) {
		turn++
		s.compareWith(ctx, view.Groups[turn%len(view.Groups)])
	})
}

const (
	// The home reminds the groups that lack a change, and has all drop what every group has.
	remindInterval = 200 * time.Millisecond
	// Each leader compares with one other group in turn, in case the home went down after it had told only some.
	compareInterval = time.Second
)

func (s *Settings) whileLeading(ctx context.Context, interval time.Duration, work func(context.Context, *groups.View)) {
	for ctx.Err() == nil {
		changed, view := s.groups.Changed(), s.groups.View()
		if view == nil || s.node.Frozen {
			select {
			case <-ctx.Done():
			case <-changed:
			}
			continue
		}
		if groups.Sleep(ctx, interval) && s.isLeader() {
			work(ctx, s.groups.View())
		}
	}
}

func (s *Settings) isLeader() bool {
	leader, _ := s.node.Leader()
	return leader.ID == s.groups.Self().ID
}

var errNoState = errors.New("no group that has the users and settings can be reached")

// Tokens is what LB.TOKENS reports.
type Tokens struct {
	WindowSeconds, Cap int
	Held               int  // is the most that any group holds
	IsHeldKnown        bool // every group has answered
}

// Tokens asks all groups.
func (s *Settings) Tokens(ctx context.Context) Tokens {
	ctx, cancel := context.WithTimeout(ctx, spreadTimeout)
	defer cancel()
	latest, held, isKnown := s.engine.SharedState(), 0, true
	for _, answer := range stateMethod.AskEach(ctx, s.groups, s.groups.View().Groups, struct{}{}) {
		held, isKnown = max(held, answer.Value.Tokens), isKnown && answer.Err == nil
		if answer.Err == nil && isAhead(&answer.Value, &latest) {
			latest = answer.Value
		}
	}
	return Tokens{latest.TokenWindowSeconds, latest.TokenCap, held, isKnown}
}
