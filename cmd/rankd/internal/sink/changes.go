package sink

import (
	"context"
	"fmt"
)

// changes is a batch of the feed's events.
type changes struct {
	from, next string // are the cursors before and after the events
	events     []Event
	isCaughtUp bool // the last page was not a full one
	err        error
}

// changeReader reads the next batch while the target is busy with a large one.
type changeReader struct {
	server source
	ahead  chan changes // is nil unless a batch has been asked for
}

func (r *changeReader) read(ctx context.Context, cursor string) (batch changes) {
	if r.ahead != nil {
		batch, r.ahead = <-r.ahead, nil
	}
	if batch.from != cursor {
		batch = r.server.readChanges(ctx, cursor)
	}
	// After a small batch it is better to ask later, and get the events that arrive meanwhile too.
	const leastEventsToReadAhead = 500
	if batch.err == nil && len(batch.events) >= leastEventsToReadAhead {
		ahead, next := make(chan changes, 1), batch.next
		go func() { ahead <- r.server.readChanges(ctx, next) }()
		r.ahead = ahead
	}
	return batch
}

// readChanges gathers many pages if the sink is behind. A database takes a larger batch at less cost for
// each row, because more of the rows share a page of its table.
func (s source) readChanges(ctx context.Context, cursor string) changes {
	const (
		maxPages              = 16  // The server ends a page at about 512 KiB.
		leastEventsOfFullPage = 100 // Even with the most data, that many events fit in one page.
	)
	batch, wait := changes{from: cursor, next: cursor}, []any{"BLOCK", pollTimeout.Milliseconds()}
	for pages := 0; pages < maxPages && !batch.isCaughtUp && batch.err == nil; pages++ {
		next, page, err := s.readPage(ctx, batch.next, wait)
		if err != nil && pages > 0 { // The events so far count, even if the rest waits for a group that is down.
			break
		}
		batch.next, batch.err = next, err
		batch.events, batch.isCaughtUp, wait = append(batch.events, page...), len(page) < leastEventsOfFullPage, nil
	}
	return batch
}

func (s source) readPage(ctx context.Context, cursor string, options []any) (next string, events []Event, err error) {
	reply, err := s.client.Do(ctx, append([]any{"LB.CHANGES", cursor, "COUNT", eventsPerBatch}, options...)...).Slice()
	if err == nil && len(reply) != 2 {
		err = fmt.Errorf("LB.CHANGES gave %v", reply)
	}
	if err != nil {
		return "", nil, s.explain(err)
	}
	next, _ = reply[0].(string)
	items, _ := reply[1].([]any)
	events = make([]Event, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		events[i], err = parseEvent(items[i])
	}
	return next, events, s.explain(err)
}
