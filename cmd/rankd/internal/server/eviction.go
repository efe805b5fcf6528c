package server

import (
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/memory"
)

const (
	// A client has stalled once it has neither sent nor read progressBytes for stallAfter.
	stallAfter, progressBytes = time.Second, 64 << 10

	evictionLogInterval = 5 * time.Second
)

// activity tells the budget whether a client is making progress. Other goroutines use only its atomic fields.
type activity struct {
	awaitsInput atomic.Bool  // no command is using the client's memory
	progressAt  atomic.Int64 // by the server's clock
	evicted     atomic.Bool

	arrivedBytes int           // since progressAt
	waitEndedAt  time.Duration // is recorded only under a budget
}

func (a *activity) beginWait(counters *counters, hasBudget bool) {
	if hasBudget { // The time that the server has taken since the last wait is not a stall of the client.
		now := counters.clock()
		a.progressAt.Store(min(int64(now), a.progressAt.Load()+int64(now-a.waitEndedAt)))
	}
	a.awaitsInput.Store(true)
}

func (a *activity) endWait(counters *counters, hasBudget bool, receivedBytes int) {
	a.awaitsInput.Store(false)
	if hasBudget {
		a.waitEndedAt = counters.clock()
	}
	a.arrivedBytes += receivedBytes
	if a.arrivedBytes >= progressBytes {
		a.noteProgress(counters.clock())
	}
}

func (a *activity) noteProgress(now time.Duration) {
	a.arrivedBytes = 0
	a.progressAt.Store(int64(now))
}

// Assess implements budget.Holder.
func (h *handle) Assess(heldBytes int) budget.Assessment {
	unreadBytes := h.transport.HeldBytes() + h.mailbox.heldBytes()
	a := budget.Assessment{FreeableBytes: unreadBytes, SinceProgress: h.transport.SinceProgress(), Transient: true}
	if h.activity.awaitsInput.Load() {
		a.FreeableBytes = heldBytes
		if h.transport.QueuedBytes() == 0 {
			a.SinceProgress = h.server.counters.clock() - time.Duration(h.activity.progressAt.Load())
			// Subscriptions, watches and blocking pops are meant to last, so they count as a stall
			// only if they hold a large share of the budget.
			holdsLargeShare := heldBytes > h.server.memory.pool.LimitBytes()/4
			a.Transient = holdsLargeShare || h.hasPartialRequest() || a.SinceProgress < stallAfter
		}
	}
	a.Stalled = a.Transient && a.SinceProgress >= stallAfter
	return a
}

// hasPartialRequest reports whether the client has sent part of a command or of a transaction.
func (h *handle) hasPartialRequest() bool {
	p := h.profile()
	return p.inputBytes > 0 || p.queued >= 0
}

// Evict implements budget.Holder.
func (h *handle) Evict(heldBytes int) (freedAll bool) {
	h.disconnected.Store(true)
	h.activity.evicted.Store(true)
	// A client that awaits input will see that it was evicted before it runs anything. The
	// flag is read first, because aborting the transport ends that wait.
	freedAll = h.activity.awaitsInput.Load()
	h.transport.Abort()
	h.mailbox.discard()
	h.server.counters.evictedClients.Add(1)
	go h.logEviction(heldBytes) // Logging may wait for the log's reader.
	return freedAll
}

func (h *handle) logEviction(heldBytes int) {
	s := h.server
	if s.memory.evictionLog.isDue() {
		s.Logger.Warn("disconnected a client, as clients hold more memory than maxmemory leaves for them",
			"id", h.id, "addr", h.transport.RemoteAddress(), "name", h.profile().name, "held", memory.Format(heldBytes),
			"budget", memory.Format(s.memory.totalBytes()), "evicted_clients", s.counters.evictedClients.Load())
	}
}

// evictionLog limits the rate of lines about evictions.
type evictionLog struct {
	mu       sync.Mutex
	loggedAt time.Time
}

func (l *evictionLog) isDue() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.loggedAt) < evictionLogInterval {
		return false
	}
	l.loggedAt = time.Now()
	return true
}
