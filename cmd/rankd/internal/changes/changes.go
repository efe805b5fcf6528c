// Package changes reads the change feed of an installation with many groups, of which each records one part.
// The text of each error that it returns is meant for the client.
package changes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/slot"
	"rankd/raftfsm"
)

// Feed is safe for concurrent use.
type Feed struct {
	groups *groups.Groups
	ends   ends
}

// These are the calls between groups. Each goes to a group's leader.
const (
	readMethod  groups.Method[engine.FeedQuery, engine.FeedPart] = "feed.read"
	awaitMethod groups.Method[int, engine.FeedPart]              = "feed.await"
	raiseMethod groups.Method[int, engine.FeedPart]              = "feed.raise"
)

const (
	// askTimeout covers an election in the group that is asked.
	askTimeout = 4 * time.Second

	errOff       reply.Error = "FEEDOFF the change feed is off; start it with LB.FEED ON"
	errOtherFeed reply.Error = "FEEDGAP the cursor is from another feed, or from before a restore; scan again"
	errRemoved   reply.Error = "FEEDGAP a group has been removed before its events were read, or its keys have been lost; scan again"
)

// New must be called before the node recovers.
func New(node *raftfsm.Node, g *groups.Groups) *Feed {
	e := node.Engine()
	read := func(_ context.Context, _ groups.Caller, query engine.FeedQuery) (engine.FeedPart, error) {
		if err := node.CatchUp(); err != nil {
			return engine.FeedPart{}, err
		}
		return e.ReadFeedPart(&query)
	}
	readMethod.Handle(g, read)
	awaitMethod.Handle(g, func(ctx context.Context, _ groups.Caller, place int) (engine.FeedPart, error) {
		ctx, cancel := context.WithTimeout(ctx, recheckInterval)
		defer cancel()
		e.AwaitFeedPart(ctx.Done(), place)
		return e.ReadFeedPart(&engine.FeedQuery{})
	})
	raiseMethod.Handle(g, func(ctx context.Context, from groups.Caller, version int) (engine.FeedPart, error) {
		part, err := read(ctx, from, engine.FeedQuery{})
		if err == nil && part.Version < version && !node.Frozen {
			_, err = g.Log(engine.RaiseFeedCall(version))
		}
		return part, err
	})
	return &Feed{groups: g, ends: ends{groups: g, last: map[string]int{}, isWatched: map[string]bool{}, changed: make(chan struct{})}}
}

// part is what a group has answered.
type part struct {
	engine.FeedPart
	group *groups.Group
}

// survey holds the answers of all groups.
type survey struct {
	parts  []part
	latest engine.FeedPart // is from the group that has the latest settings
	// missing is the error for a group that has not answered, or has yet to start the feed that the others have.
	missing error
}

// surveyAll asks every group. If their slots do not add up, there may be a group that this node has yet to hear of.
func surveyAll[Q any](ctx context.Context, f *Feed, method groups.Method[Q, engine.FeedPart], query Q) survey {
	view := f.groups.CurrentView()
	if view == nil {
		return survey{missing: reply.Error("TRYAGAIN the node does not know the other groups yet")}
	}
	s, served := surveySome(ctx, f, view.Groups, method, query), 0
	for _, p := range s.parts {
		served += p.ServedSlots
	}
	if served != slot.Count && s.missing == nil && f.hasOtherGroups(ctx, view) {
		return surveySome(ctx, f, f.groups.View().Groups, method, query)
	}
	return s
}

// hasOtherGroups reports whether a group has been added or removed since a view.
func (f *Feed) hasOtherGroups(ctx context.Context, view *groups.View) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	f.groups.Refresh(ctx)
	return !slices.EqualFunc(view.Groups, f.groups.View().Groups, func(a, b *groups.Group) bool { return a.ID == b.ID })
}

func surveySome[Q any](ctx context.Context, f *Feed, asked []*groups.Group, method groups.Method[Q, engine.FeedPart], query Q) (s survey) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	s.latest.Number = -1
	for _, answer := range method.AskEach(ctx, f.groups, asked, query) {
		if answer.Err != nil {
			s.missing = cmp.Or(s.missing, explain(answer.Group, answer.Err))
			continue
		}
		s.parts = append(s.parts, part{answer.Value, answer.Group})
		if p := &answer.Value; p.Number > s.latest.Number || p.Number == s.latest.Number && p.FeedID > s.latest.FeedID {
			s.latest = *p
		}
	}
	s.parts = slices.DeleteFunc(s.parts, func(p part) bool {
		// A group without slots that has yet to start the feed has no events, and gets no slots before it has.
		isBehind := p.FeedID != s.latest.FeedID
		if isBehind && p.ServedSlots > 0 {
			s.missing = cmp.Or[error](s.missing, reply.Errorf("TRYAGAIN the group %s has yet to get the feed's settings", p.group.Name))
		}
		return isBehind
	})
	return s
}

func explain(group *groups.Group, err error) error {
	if down, isDown := errors.AsType[*groups.DownError](err); isDown {
		return reply.Error(down.Error())
	}
	return reply.Errorf("TRYAGAIN the group %s did not give its part of the feed: %v", group.Name, err)
}

// end returns the place after the latest events. The groups answer at different moments, and a move may come in between.
// So the place in a source's part is at least as late as the move, if the place in its target's part is.
func (s *survey) end() *cursor {
	c := &cursor{feedID: s.latest.FeedID, places: map[string]int{}}
	for _, p := range s.parts {
		c.raise(map[string]int{p.Name: p.Last})
	}
	for _, p := range s.parts {
		for name, place := range p.Needs {
			if s.has(name) {
				c.raise(map[string]int{name: place})
			}
		}
	}
	return c
}

// start returns the place before the oldest events. Those of a removed group count as dropped.
func (s *survey) start() *cursor {
	c := &cursor{feedID: s.latest.FeedID, places: map[string]int{}}
	for _, p := range s.parts {
		c.raise(p.Needs)
	}
	for _, p := range s.parts {
		c.places[p.Name] = p.Oldest
	}
	return c
}

func (s *survey) has(name string) bool {
	return slices.ContainsFunc(s.parts, func(p part) bool { return p.Name == name })
}

// Info describes the whole feed.
type Info struct {
	Pattern  []byte // is empty while the feed is off
	MaxBytes int    // holds for each group
	// OldestTime is the time of the oldest event that any group keeps, or 0.
	SizeBytes, Events, OldestTime int
	// Version is not below that of any event from before the call, and is below that of every event after it.
	Version int
	Cursor  string
	Groups  int
}

// Describe needs every group. Their versions follow different clocks, so it has them all log the highest one.
func (f *Feed) Describe(ctx context.Context) (Info, error) {
	s := surveyAll(ctx, f, readMethod, engine.FeedQuery{})
	info := Info{Pattern: s.latest.Pattern, MaxBytes: s.latest.MaxBytes, Cursor: s.end().String(), Groups: len(s.parts)}
	if len(s.parts) > 0 && len(info.Pattern) == 0 {
		return info, nil
	}
	size := s.size()
	info.SizeBytes, info.Events, info.OldestTime = size.SizeBytes, size.Events, size.OldestTime
	for _, p := range s.parts {
		info.Version = max(info.Version, p.Version)
	}
	if s.missing != nil {
		return info, s.missing
	}
	return info, surveyAll(ctx, f, raiseMethod, info.Version).missing
}
