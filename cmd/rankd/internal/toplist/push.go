package toplist

import (
	"maps"
	"slices"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/pubsub"
)

// roundPause keeps a subscriber at ten messages a second. It follows the end of a round, so very many subscribers get fewer.
const roundPause = 100 * time.Millisecond

// Run sends the messages until closed is closed. It sleeps while no list has changed.
func (h *Hub) Run(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case <-h.wanted:
		}
		fetched, stale := h.takeWork()
		for l, rows := range fetched {
			h.send(l, rows, closed)
		}
		for _, l := range stale {
			if !sleep(closed, 0) {
				return
			}
			h.refresh(l, closed)
		}
		sleep(closed, roundPause)
	}
}

// sleep returns false, and at once, if closed is closed.
func sleep(closed <-chan struct{}, pause time.Duration) bool {
	if pause > 0 {
		select {
		case <-closed:
		case <-time.After(pause):
		}
	}
	select {
	case <-closed:
		return false
	default:
		return true
	}
}

// takeWork returns the lists that other groups have answered for, and the stale ones of this group.
func (h *Hub) takeWork() (fetched map[*list][]row, stale []*list) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.groups != nil && h.reader.node.Engine().Slots() != nil {
		fetched = h.takeFetched()
		return fetched, h.startFetches()
	}
	defer clear(h.stale)
	return nil, slices.Collect(maps.Keys(h.stale))
}

func (h *Hub) refresh(l *list, closed <-chan struct{}) {
	reply := h.reader.read(l.board, l.count)
	rows, ok := parseRows(reply)
	if !ok {
		h.mu.Lock()
		defer h.mu.Unlock()
		l.isSpread = meetsHead(reply)
		h.markStale(l)
		return
	}
	h.send(l, rows, closed)
}

func (h *Hub) send(l *list, rows []row, closed <-chan struct{}) {
	changes, whole := changesMessage(l.rows, rows), sync.OnceValue(func() []byte { return listMessage(rows) })
	l.rows = rows
	for _, s := range l.recipients(changes != nil) {
		if !sleep(closed, h.pacer.pauseAfter(l.deliver(s, changes, whole), time.Now())) {
			return
		}
	}
}

// recipients leaves out the subscribers that have the list, unless it has changed.
func (l *list) recipients(hasChanged bool) (recipients []pubsub.Subscriber) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, hasList := range l.subscribers {
		if hasChanged || !hasList {
			recipients = append(recipients, s)
		}
	}
	return recipients
}

// deliver looks the subscriber up again, because it may have left, or left and come back, during a pause.
func (l *list) deliver(s pubsub.Subscriber, changes []byte, whole func() []byte) (sizeBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hasList, isSubscribed := l.subscribers[s]
	if !isSubscribed {
		return 0
	}
	message := changes
	if !hasList {
		l.subscribers[s], message = true, whole()
	}
	s.Deliver(nil, l.channel, message)
	return len(message)
}
