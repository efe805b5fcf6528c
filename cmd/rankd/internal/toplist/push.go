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
		for _, l := range h.takeStale() {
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

func (h *Hub) takeStale() []*list {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer clear(h.stale)
	return slices.Collect(maps.Keys(h.stale))
}

func (h *Hub) refresh(l *list, closed <-chan struct{}) {
	rows, ok := h.reader.read(l.board, l.count)
	if !ok {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.markStale(l)
		return
	}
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
