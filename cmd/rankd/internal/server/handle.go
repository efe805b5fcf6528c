package server

import (
	"sync"
	"sync/atomic"
	"time"
)

// handle is the part of a client that other clients and the server use. It is safe for concurrent use.
type handle struct {
	server      *Server
	id          int
	transport   Transport
	connectedAt time.Duration // by the server's clock

	disconnected atomic.Bool // the client is no longer listed
	woken        atomic.Bool // its blocking call has been served or unblocked
	overLimit    atomic.Bool // it has been counted as passing the output limit
	activity     activity
	mailbox      mailbox

	mu                 sync.Mutex
	published          profile
	blocked            bool
	unblockedWithError bool
}

// profile is a copy of the client's state, which is made at the end of each round.
type profile struct {
	name, library, libraryVersion string
	account                       *account
	activeAt                      time.Duration
	latest                        *Command
	db, channels, patterns        int
	shardChannels                 int
	monitoring                    bool
	queued                        int // is -1 outside a transaction
	watched, inputBytes           int
	redirect                      int
	resp3, tracking, broadcasting bool
}

func (p profile) isSubscriber() bool { return p.channels+p.patterns+p.shardChannels > 0 }

func (h *handle) profile() profile {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.published
}

func (h *handle) setProfile(p *profile) {
	h.mu.Lock()
	h.published = *p
	h.mu.Unlock()
}

func (h *handle) ageSeconds() int { return int((h.server.counters.clock() - h.connectedAt).Seconds()) }

func (h *handle) disconnect() {
	h.disconnected.Store(true)
	h.transport.Close()
}

// countOverLimit counts a client at most once. Both its output and its mailbox check the limit,
// on different goroutines, so both may find it passed before the client has closed.
func (h *handle) countOverLimit() {
	if h.overLimit.CompareAndSwap(false, true) {
		h.server.counters.outputLimitDisconnections.Add(1)
	}
}

func (h *handle) isBlocked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.blocked
}

func (h *handle) beginBlocking() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.blocked = true
}

// endBlocking reports whether CLIENT UNBLOCK asked for an error.
func (h *handle) endBlocking() (withError bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	withError = h.unblockedWithError
	h.blocked, h.unblockedWithError = false, false
	h.woken.Store(false)
	return withError
}

func (h *handle) unblock(withError bool) (wasBlocked bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.blocked {
		return false
	}
	h.blocked, h.unblockedWithError = false, withError
	h.wake()
	return true
}

// wake ends the wait of a blocking call.
func (h *handle) wake() {
	h.woken.Store(true)
	h.transport.Wake()
}
