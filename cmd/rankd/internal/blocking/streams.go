package blocking

import (
	"container/list"
	"maps"
	"math"
	"slices"
	"time"

	"rankd/engine"
)

const (
	// maxCountedEntries bounds the work of one check. The next round hands out the entries beyond it.
	maxCountedEntries = 4096
	// minClaimDelay spaces out the attempts of a node whose clock is ahead of the leader's.
	minClaimDelay = 20 * time.Millisecond
)

// streamQueue holds the waiters that read one key as a stream.
type streamQueue struct {
	waiters list.List // of streamWaiter, oldest first
	// waits counts the waiters by what they wait for, so that a check looks at the stream once for each.
	waits map[engine.StreamWait]int

	// timer fires when a pending entry becomes claimable, and sets isDue.
	timer *time.Timer
	isDue bool
}

type streamWaiter struct {
	*Waiter
	wait engine.StreamWait
}

func (q *streamQueue) push(w *Waiter, wait engine.StreamWait) *list.Element {
	if q.waits == nil {
		q.waits = map[engine.StreamWait]int{}
	}
	q.waits[wait]++
	return q.waiters.PushBack(streamWaiter{w, wait})
}

func (q *streamQueue) remove(position *list.Element) {
	wait := q.waiters.Remove(position).(streamWaiter).wait
	q.waits[wait]--
	if q.waits[wait] == 0 {
		delete(q.waits, wait)
	}
}

func (q *streamQueue) stopTimer() {
	if q.timer != nil {
		q.timer.Stop()
	}
}

// chooseForStream checks a key for its stream waiters, and appends to chosen those that it can serve. Like
// check, it releases the dispatcher's lock meanwhile.
func (d *Dispatcher) chooseForStream(k key, chosen []*Waiter) []*Waiter {
	if d.queues[k] == nil || len(d.queues[k].streams.waits) == 0 {
		return chosen
	}
	q := &d.queues[k].streams
	waits, isDue := slices.Collect(maps.Keys(q.waits)), q.isDue
	q.isDue = false
	d.mu.Unlock()
	ready, delay := d.checkStream(k, waits, isDue)
	d.mu.Lock()
	// If the queue has been dropped meanwhile, it is empty.
	q.stopTimer()
	if delay > 0 && q.waiters.Len() > 0 {
		q.timer = time.AfterFunc(delay, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			q.isDue = true
			d.scheduleCheck(k)
		})
	}
	return q.choose(ready, chosen)
}

// checkStream counts the entries for each wait that has any. It also returns the time until a pending entry
// becomes claimable, or 0. The log time stands still on an idle server, so once the timer has fired the clock decides.
func (d *Dispatcher) checkStream(k key, waits []engine.StreamWait, isDue bool) (ready map[engine.StreamWait]int, delay time.Duration) {
	const maxDelayMilliseconds = 60 * 60 * 1000
	ready = map[engine.StreamWait]int{}
	for _, wait := range waits {
		entries, dueAt := d.node.Engine().StreamReady(wait, k.db, []byte(k.name), maxCountedEntries)
		if dueAt != 0 {
			left := time.Duration(min(int64(dueAt)-time.Now().UnixMilli(), maxDelayMilliseconds)) * time.Millisecond
			if isDue && left <= 0 {
				entries++
			}
			if delay == 0 || left < delay {
				delay = max(left, minClaimDelay)
			}
		}
		if entries > 0 {
			ready[wait] = entries
		}
	}
	return ready, delay
}

// choose marks as submitted every reader that is ready, and the oldest consumers of each group for whom
// there are entries. So a new entry puts one call for each group in the log, however many consumers wait.
func (q *streamQueue) choose(ready map[engine.StreamWait]int, chosen []*Waiter) []*Waiter {
	for position := q.waiters.Front(); position != nil && len(ready) > 0; position = position.Next() {
		w := position.Value.(streamWaiter)
		if w.submitted || ready[w.wait] == 0 {
			continue
		}
		if !w.hasTurn {
			w.submitted = true
			chosen = append(chosen, w.Waiter)
		}
		if group, takes := w.wait.Group(); takes && w.IsProbe {
			takeEntries(ready, group, math.MaxInt)
		} else if takes {
			takeEntries(ready, group, min(w.Count, maxCountedEntries))
		}
	}
	return chosen
}

func takeEntries(ready map[engine.StreamWait]int, group string, n int) {
	for wait, entries := range ready {
		if other, takes := wait.Group(); !takes || other != group {
			continue
		}
		if entries > n {
			ready[wait] -= n
		} else {
			delete(ready, wait)
		}
	}
}
