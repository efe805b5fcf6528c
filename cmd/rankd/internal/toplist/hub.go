// Package toplist pushes the top rows of boards to the subscribers of channels such as __top@0__:100:ladder.
//
// A list is no part of the data. Each node reads a list once for all of its own subscribers, when its key has changed.
package toplist

import (
	"fmt"
	"sync"
	"sync/atomic"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/raftfsm"
)

// Hub holds the lists that have subscribers. It is safe for concurrent use.
type Hub struct {
	reader   reader
	groups   Groups        // is nil unless UseGroups has been called
	pacer    pacer         // only Run uses it
	hasLists atomic.Bool   // lets writes skip the lock while nobody subscribes
	wanted   chan struct{} // holds one value, which asks for a round

	// mu is never held during a read or a delivery, because the engine calls Changed under its own lock.
	mu      sync.Mutex
	lists   map[string]*list
	byBoard map[boardKey]map[*list]bool
	stale   map[*list]bool
	// fetches has the origins whose lists are being read, or have been read and not yet sent.
	fetches map[origin]*fetch
	// rowsInAll sums the counts of the lists.
	rowsInAll int
}

type list struct {
	channel []byte
	board   boardKey
	count   int
	rows    []row // are what the subscribers have been told; only Run uses them
	// The hub's lock guards these three.
	users      int // counts the subscribers
	isFetching bool
	isSpread   bool // the latest read has found a spread board

	mu sync.Mutex
	// subscribers says of each whether it has got the whole list.
	subscribers map[pubsub.Subscriber]bool
}

// NewHub makes a hub, which sends nothing until Run is called.
func NewHub(node *raftfsm.Node) *Hub {
	return &Hub{
		reader: newReader(node), pacer: pacer{applyTime: node.ApplyTime}, wanted: make(chan struct{}, 1),
		lists: map[string]*list{}, byBoard: map[boardKey]map[*list]bool{}, stale: map[*list]bool{},
		fetches: map[origin]*fetch{},
	}
}

// Check returns an error for the client if any of these channels is a malformed top list, or one too many.
func (h *Hub) Check(channels [][]byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	rowsInAll := h.rowsInAll
	for _, name := range channels {
		if channel := string(name); IsChannel(channel) && h.lists[channel] == nil {
			board, rows, err := parseChannel(channel)
			if err != nil {
				return err
			}
			if board.db != 0 && h.reader.node.Engine().Slots() != nil {
				return errDatabase
			}
			rowsInAll += rows
			if rowsInAll > maxRowsInAll {
				return fmt.Errorf("ERR the top lists of this node would have more than %d rows", maxRowsInAll)
			}
		}
	}
	return nil
}

// Subscribe takes a channel that has passed Check, and a subscriber that does not have it yet.
func (h *Hub) Subscribe(channel string, s pubsub.Subscriber) {
	l := h.acquire(channel)
	l.mu.Lock()
	l.subscribers[s] = false
	l.mu.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.markStale(l)
}

func (h *Hub) acquire(channel string) *list {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.lists[channel]
	if l == nil {
		l = &list{channel: []byte(channel), subscribers: map[pubsub.Subscriber]bool{}}
		l.board, l.count, _ = parseChannel(channel)
		if h.byBoard[l.board] == nil {
			h.byBoard[l.board] = map[*list]bool{}
		}
		h.lists[channel], h.byBoard[l.board][l] = l, true
		h.rowsInAll += l.count
		h.hasLists.Store(true)
	}
	l.users++
	return l
}

// Unsubscribe ends a subscription that exists. Nothing is delivered for it afterwards.
func (h *Hub) Unsubscribe(channel string, s pubsub.Subscriber) {
	l := h.release(channel)
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.subscribers, s)
}

func (h *Hub) release(channel string) *list {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.lists[channel]
	l.users--
	if l.users == 0 {
		delete(h.lists, channel)
		h.rowsInAll -= l.count
		delete(h.stale, l)
		delete(h.byBoard[l.board], l)
		if len(h.byBoard[l.board]) == 0 {
			delete(h.byBoard, l.board)
		}
		h.hasLists.Store(len(h.lists) > 0)
	}
	return l
}

// Changed notes a write to a key.
func (h *Hub) Changed(db int, name []byte) {
	if !h.hasLists.Load() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for l := range h.byBoard[boardKey{db, string(name)}] {
		h.markStale(l)
	}
}

// AllChanged notes that any key may have changed.
func (h *Hub) AllChanged() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.lists {
		h.markStale(l)
	}
}

func (h *Hub) markStale(l *list) {
	if h.stale[l] || l.users == 0 {
		return
	}
	h.stale[l] = true
	h.askForRound()
}

func (h *Hub) askForRound() {
	select {
	case h.wanted <- struct{}{}:
	default:
	}
}
