package engine

import (
	"errors"
	"strconv"
	"time"

	"rankd/engine/internal/command"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/value/feed"
	"rankd/engine/resp"
)

// With sharding, each group records the events of its own slots, which are one part of the change feed.
// A reader has a place in each part, which is the version of the last event that it has passed.

// FeedQuery asks for some events of a group's part. It can be sent as JSON.
type FeedQuery struct {
	// Places holds the reader's place in each part, by the part's name. A part without one is read from its first event.
	Places          map[string]int
	Pattern         []byte
	Count, MaxBytes int // A count of 0 only describes the part.
	RESP3           bool
}

// FeedPart describes a group's part, and holds the answer to a FeedQuery. It can be sent as JSON.
type FeedPart struct {
	Name string // is empty for the first group
	// FeedID is the same in all groups, once they have come to the same Number of shared changes.
	FeedID, Number int
	ServedSlots    int

	Pattern                                 []byte // is empty while the feed is off
	MaxBytes, SizeBytes, Events, OldestTime int
	// Oldest and Last are the places before the oldest and after the latest event. Version is not below any event's so far, and is below every later one's.
	Oldest, Last, Version int
	// Needs has the places that a reader must reach in other parts, to read this one to its end. It is set only if the count is 0.
	Needs map[string]int

	// Replies holds Count events as LB.CHANGES gives them. First is the version of the first, and Next is the place after them.
	Replies            []byte
	Count, First, Next int
	// Awaited has the places that the reader must reach in other parts before it may go on from Next. Slots have come from those.
	Awaited map[string]int
	Error   string // is the reply if the place is no longer valid
}

// ParseChanges takes the arguments of LB.CHANGES, and returns a query without places. Its error is a reply.
func ParseChanges(args [][]byte) (query FeedQuery, blocks bool, timeout time.Duration, err error) {
	parsed, err := command.ParseChanges(args)
	return FeedQuery{Pattern: parsed.Pattern, Count: parsed.Count}, parsed.Blocks, parsed.Timeout, err
}

// ReadFeedPart fails only while sharding is off or a snapshot loads.
func (e *Engine) ReadFeedPart(query *FeedQuery) (FeedPart, error) {
	const maxReplyBytes = 1 << 31 // One event may be as large as a member and a key.
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.restoring || e.space.Slots == nil {
		return FeedPart{}, errors.New(Loading)
	}
	state, info := shared.Read(e.space), feed.Describe(e.space)
	p := FeedPart{
		Name: state.FeedPart, FeedID: state.FeedID, Number: state.Number, ServedSlots: e.space.Slots.Served.Len(),
		Pattern: info.Pattern, MaxBytes: info.MaxBytes, SizeBytes: info.SizeBytes, Events: info.Events, OldestTime: info.OldestTime, Version: info.Version,
	}
	_, p.Oldest, p.Last = feed.Bounds(e.space)
	if query.Count == 0 {
		p.Needs = feed.Needs(e.space)
		return p, nil
	}
	out := resp.Writer{RESP3: query.RESP3, LimitBytes: maxReplyBytes - 1}
	page, count, first, err := command.ReadPart(e.space, &out, p.Name, query.Places, query.Pattern, query.Count, query.MaxBytes)
	if err != nil {
		p.Error = err.Error()
	}
	p.Replies, p.Count, p.First, p.Next, p.Awaited = out.Buffer, count, first, page.Next, page.Awaited
	return p, nil
}

// AwaitFeedPart returns once the part has an event after a place, or done is closed. It may also return earlier.
func (e *Engine) AwaitFeedPart(done <-chan struct{}, place int) {
	w, woken := &ChangesWait{engine: e}, make(chan struct{})
	e.mu.RLock()
	_, _, last := feed.Bounds(e.space)
	if last <= place {
		e.feedWaits.add(w, func() { close(woken) })
	}
	e.mu.RUnlock()
	if last <= place {
		defer w.Cancel()
		select {
		case <-done:
		case <-woken:
		}
	}
}

var raiseFeedCommand = register(command.RaiseFeedVersion)

// RaiseFeedCall makes a call after which every event of the group has a higher version than the given one.
func RaiseFeedCall(version int) Call {
	return raiseFeedCommand.call(strconv.AppendInt(nil, int64(version), 10))
}
