package toplist

import (
	"fmt"
	"iter"
)

// Watch follows a list for a reader in this process. It keeps only the newest state of the list, so a
// slow reader skips states, and neither needs a queue nor holds up the hub.
type Watch struct {
	hub    *Hub
	list   *list
	newest chan Rows // holds the state that the reader has not taken yet, if there is one
}

// Rows is one state of a list. The hub and all watches share its memory, which nobody changes.
type Rows struct{ rows []row }

// Row is a line of a list.
type Row struct{ Member, Score, Data string }

// All gives the rows with their ranks, best first.
func (r Rows) All() iter.Seq2[int, Row] {
	return func(yield func(int, Row) bool) {
		for place, line := range r.rows {
			if !yield(place+1, Row{line.member, line.score, line.data}) {
				return
			}
		}
	}
}

// Watch follows the same list that subscribers get for this board and count. The caller must close the watch.
func (h *Hub) Watch(db int, name string, count int) (*Watch, error) {
	channel := fmt.Sprintf("%s%d__:%d:%s", channelPrefix, db, count, name)
	if err := h.Check([][]byte{[]byte(channel)}); err != nil {
		return nil, err
	}
	// The watch must know its list before the first delivery, which may come before Subscribe returns.
	w := &Watch{hub: h, list: h.acquire(channel), newest: make(chan Rows, 1)}
	defer h.release(channel)
	h.Subscribe(channel, w)
	return w, nil
}

// Newest gives the list once it has been read, and again whenever it has changed.
func (w *Watch) Newest() <-chan Rows { return w.newest }

// Deliver implements pubsub.Subscriber. The hub delivers after it has stored the list's rows, and before
// it replaces them, so the watch takes those and need not parse the message.
func (w *Watch) Deliver(_, _, _ []byte) {
	select {
	case <-w.newest:
	default:
	}
	w.newest <- Rows{w.list.rows} // This cannot block, because the deliveries of a list do not overlap.
}

// Close ends the watch.
func (w *Watch) Close() { w.hub.Unsubscribe(string(w.list.channel), w) }
