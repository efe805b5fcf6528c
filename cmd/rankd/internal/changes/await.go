package changes

import (
	"context"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/groups"
)

// recheckInterval is the longest that a reader waits before it reads again. So it learns of a group that is down or new.
const recheckInterval = time.Second

// ends follows the end of every part while any reader of this node waits. All readers share one call to each group.
type ends struct {
	groups *groups.Groups

	mu        sync.Mutex
	waiters   int
	last      map[string]int  // by the part's name
	isWatched map[string]bool // by the group's ID
	changed   chan struct{}   // is closed and replaced when an end moves
}

// Await returns once there may be an event after a cursor that Read has given, or ctx has ended.
func (f *Feed) Await(ctx context.Context, cursorText string) {
	// The pause lets events gather, so that a pattern which matches none of them does not cause a read for each.
	const pause = 2 * time.Millisecond
	c, err := parseCursor(cursorText)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, recheckInterval)
	defer cancel()
	f.ends.join()
	defer f.ends.leave()
	groups.Sleep(ctx, pause)
	for {
		changed, isPassed := f.ends.compare(c)
		if isPassed {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (e *ends) join() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiters++
	for _, group := range e.groups.View().Groups {
		if !e.isWatched[group.ID] {
			e.isWatched[group.ID] = true
			go e.watch(group)
		}
	}
}

func (e *ends) leave() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiters--
}

func (e *ends) compare(c *cursor) (changed <-chan struct{}, isPassed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.changed, !c.hasReached(e.last)
}

// watch ends after a call that fails, or that no reader waits for any more.
func (e *ends) watch(group *groups.Group) {
	var names []string // of the part, once it is known
	for place, goesOn := 0, true; goesOn; {
		ctx, cancel := context.WithTimeout(context.Background(), recheckInterval+askTimeout)
		p, err := awaitMethod.Ask(ctx, e.groups, group.Name, place)
		cancel()
		e.mu.Lock()
		if err == nil && p.Last != place {
			names, place, e.last[p.Name] = append(names[:0], p.Name), p.Last, p.Last
			close(e.changed)
			e.changed = make(chan struct{})
		}
		goesOn = err == nil && e.waiters > 0
		if !goesOn {
			delete(e.isWatched, group.ID)
			for _, name := range names {
				delete(e.last, name)
			}
		}
		e.mu.Unlock()
	}
}
