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

// activity is what others need to judge a client. Only its own goroutine writes it.
type activity struct {
	reading    atomic.Bool  // it waits for input, and so no command uses its memory
	progressAt atomic.Int64 // by the server's clock
	evicted    atomic.Bool

	arrivedBytes int           // since progressAt
	readAt       time.Duration // when the last read ended, under a budget
}

// socketReader is a client's input, which notes its activity.
type socketReader client

func (r *socketReader) Read(buffer []byte) (int, error) {
	a, stats := &r.activity, r.server.stats
	if (*client)(r).hasBudget() { // The time that the server took since the last read is no stall of the client's.
		now := stats.clock()
		a.progressAt.Store(min(int64(now), a.progressAt.Load()+int64(now-a.readAt)))
	}
	a.reading.Store(true)
	n, err := r.stream.Read(buffer)
	a.reading.Store(false)
	if (*client)(r).hasBudget() {
		a.readAt = stats.clock()
	}
	a.arrivedBytes += n
	if a.arrivedBytes >= progressBytes {
		a.noteProgress(stats.clock())
	}
	return n, err
}

func (a *activity) noteProgress(now time.Duration) {
	a.arrivedBytes = 0
	a.progressAt.Store(int64(now))
}

// Assess implements budget.Holder.
func (c *client) Assess(heldBytes int) budget.Standing {
	unreadBytes := c.conn.HeldBytes() + c.mailbox.heldBytes()
	standing := budget.Standing{FreeableBytes: unreadBytes, Quiet: c.conn.Quiet(), Transient: true}
	if c.activity.reading.Load() {
		standing.FreeableBytes = heldBytes
		if c.conn.Waiting() == 0 {
			standing.Quiet = c.server.stats.clock() - time.Duration(c.activity.progressAt.Load())
			// Subscriptions, watches and blocking pops are meant to last, so only a hoard of them counts as a stall.
			isHoard := heldBytes > c.server.pool.LimitBytes()/4
			standing.Transient = isHoard || c.isAmidRequest() || standing.Quiet < stallAfter
		}
	}
	standing.Stalled = standing.Transient && standing.Quiet >= stallAfter
	return standing
}

// isAmidRequest reports whether the client has sent part of a command or of a transaction.
func (c *client) isAmidRequest() bool {
	p := c.shownProfile()
	return p.inputBytes > 0 || p.queued >= 0
}

// Evict implements budget.Holder.
func (c *client) Evict(heldBytes int) (freedAll bool) {
	c.gone.Store(true)
	c.activity.evicted.Store(true)
	c.conn.Discard()
	c.mailbox.discard()
	c.server.stats.evictedClients.Add(1)
	go func() { // Closing waits for the socket's readers, and logging for the log's.
		_ = c.conn.SetLinger(0) // The kernel's buffers count towards a cgroup's limit too.
		c.disconnect()
		c.server.logEviction(c, heldBytes)
	}()
	// A client that is still reading will see that it was evicted before it runs anything.
	return c.activity.reading.Load()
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

func (s *Server) logEviction(c *client, heldBytes int) {
	if s.evictionLog.isDue() {
		s.Logger.Warn("disconnected a client, as clients hold more memory than maxmemory leaves for them",
			"id", c.id, "addr", c.conn.RemoteAddr().String(), "name", c.shownProfile().name, "held", memory.Format(heldBytes),
			"budget", memory.Format(s.budgetBytes()), "evicted_clients", s.stats.evictedClients.Load())
	}
}
