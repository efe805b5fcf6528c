package spread

import (
	"context"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/groups"
)

const (
	// searchInterval bounds how long a head waits that nothing has announced, such as one that another node has rebuilt.
	searchInterval = 500 * time.Millisecond
	checkInterval  = time.Second
	// A search or a check takes time in proportion to the boards, so it is followed by a pause of restFactor times as long.
	restFactor = 20
	// A board is not looked at again for a while after its turn, which is longer if that has failed.
	successPause, failurePause = 20 * time.Millisecond, 200 * time.Millisecond
	// Many boards may share a reset. Their steps then share log entries, up to maxBoardsAtOnce of them.
	maxBoardsAtOnce = 256
)

// run does the background work whenever this node leads a group and serves.
func (d *Driver) run() {
	const startPollInterval = 50 * time.Millisecond
	for d.lifetime.Err() == nil && !d.node.Frozen {
		changed, leading := d.groups.Changed(), d.groups.Leading()
		var poll <-chan time.Time
		switch {
		case d.groups.View() == nil:
		case leading == nil || leading.Err() != nil || d.node.Status().Loading:
			poll = time.After(startPollInterval)
		default:
			d.lead(leading)
			continue
		}
		select {
		case <-changed:
		case <-poll:
		case <-d.lifetime.Done():
		}
	}
}

func (d *Driver) lead(leading context.Context) {
	term, endTerm := context.WithCancel(leading)
	defer endTerm()
	defer context.AfterFunc(d.lifetime, endTerm)()
	if err := d.node.CatchUp(); err != nil { // The heads that the last leader has left are known only then.
		groups.Sleep(term, failurePause)
		return
	}
	d.running.Go(func() { d.checkParts(term) })
	d.finishDueHeads(term)
}

// finishDueHeads ends seasons on schedule, and carries on the changes that have no driver.
func (d *Driver) finishDueHeads(term context.Context) {
	var taken sync.Map // the names of the boards that are having their turn
	turns := make(chan struct{}, maxBoardsAtOnce)
	for term.Err() == nil {
		changed, started := d.groups.Changed(), time.Now()
		boards, next := d.protocol.Due(int(started.UnixMilli()))
		rested := time.Now().Add(restFactor * time.Since(started))
		for _, board := range boards {
			if _, isTaken := taken.LoadOrStore(string(board), true); isTaken {
				continue
			}
			select {
			case turns <- struct{}{}:
			case <-term.Done():
				return
			}
			d.running.Go(func() {
				pause := d.finish(board)
				<-turns
				groups.Sleep(term, pause)
				taken.Delete(string(board))
				d.wakeUp()
			})
		}
		untilNext := time.Duration(min(next-int(time.Now().UnixMilli()), int(time.Hour.Milliseconds()))) * time.Millisecond
		select {
		case <-time.After(min(untilNext, max(searchInterval, time.Until(rested)))):
			continue
		case <-d.wake:
		case <-changed:
		case <-term.Done():
		}
		groups.Sleep(term, min(time.Until(rested), untilNext))
	}
}

func (d *Driver) finish(board []byte) (pause time.Duration) {
	unlock, busy := d.locks.tryLock([][]byte{board})
	if busy != nil {
		return failurePause
	}
	defer unlock()
	if err := d.protocol.Finish(board); err != nil {
		d.logger.Debug("a change of a spread board must wait", "board", string(board), "error", err)
		return failurePause
	}
	return successPause
}

// checkParts compares this group's parts with their heads until the term ends.
func (d *Driver) checkParts(term context.Context) {
	const maxPause = time.Minute
	var reported map[string]bool
	for pause := checkInterval; groups.Sleep(term, pause); {
		started := time.Now()
		d.checking.Lock()
		rebuilt, displaced, err := d.protocol.CheckParts(int(started.UnixMilli()))
		d.checking.Unlock()
		pause = min(max(checkInterval, restFactor*time.Since(started)), maxPause)
		if err != nil { // The time has then gone into waiting for a group.
			pause = 2 * checkInterval
			d.logger.Debug("some parts could not be compared with their boards", "error", err)
		}
		for _, board := range rebuilt {
			d.logger.Warn("a spread board had lost its head, and was rebuilt from its parts", "board", string(board))
		}
		present := map[string]bool{}
		for _, board := range displaced {
			present[string(board)] = true
			if !reported[string(board)] {
				d.logger.Warn("a spread board has lost its head, and another key has its name; rename or delete that key to get the board back", "board", string(board))
			}
		}
		reported = present
	}
}
