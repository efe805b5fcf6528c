package server

import (
	"errors"
	"log/slog"
	"math"
	"runtime"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/memory"
	"rankd/engine"
)

const (
	// reservedBytes of the ceiling are for the runtime, Pebble, Raft's queues and garbage.
	reservedBytes = 96 << 20
	// usualHoleBytes of them are for the holes that any heap has.
	usualHoleBytes = reservedBytes / 4
	// leastBudgetBytes lets an operator connect and delete when the data is far past maxmemory.
	leastBudgetBytes = 16 << 20
	// The tracking table may take one in this many bytes of the budget.
	trackingShare = 4

	// These are a connection's goroutine and structures, and the records that TLS buffers.
	connectionBytes, tlsBytes = 12 << 10, 64 << 10

	// memoryInterval is how often the limits follow the size of the data.
	memoryInterval = 50 * time.Millisecond
)

const (
	errNoMemoryForCommand replyError = "OOM the command needs more memory than 'maxmemory' leaves for clients"
	errNoMemoryForQueue   replyError = "OOM the transaction needs more memory than 'maxmemory' leaves for clients"
	errNoMemoryForReply   replyError = "OOM the reply needs more memory than 'maxmemory' leaves for clients"
)

// setMemoryLimit shares out the ceiling of a maxmemory, which is 0 for none.
func (s *Server) setMemoryLimit(maxMemoryBytes int) {
	s.node.Engine().SetMemoryLimit(engineLimit(memory.Ceiling(maxMemoryBytes)))
	select {
	case s.memoryLimitChanged <- struct{}{}:
	default:
	}
}

// engineLimit leaves out the holes that deleted keys have left in the heap. The data's
// size does not count them, and a client can make them as large as the data.
func engineLimit(ceilingBytes int) int {
	if ceilingBytes == 0 {
		return 0
	}
	holeBytes := max(0, memory.Fragmented()-usualHoleBytes)
	// The collector's slack and its records grow with the holes too.
	return max(1, ceilingBytes-reservedBytes-holeBytes-holeBytes/3)
}

// holeRecount runs the collector after deletes, while holes keep writes out. Only a
// collection shows which holes have joined up, and a server that refuses writes seldom needs one.
type holeRecount struct {
	at        time.Time
	dataBytes int
	warnedAt  time.Time
}

func (h *holeRecount) refresh(e *engine.Engine, logger *slog.Logger) {
	const interval = 2 * time.Second
	if e.ClientMemoryBytes() < leastBudgetBytes && e.SizeBytes() != h.dataBytes && time.Since(h.at) > interval && memory.Fragmented() > usualHoleBytes {
		h.dataBytes = e.SizeBytes()
		runtime.GC()
		h.at = time.Now()
		if holeBytes := memory.Fragmented(); holeBytes > reservedBytes && time.Since(h.warnedAt) > time.Minute {
			h.warnedAt = time.Now()
			logger.Warn("holes that deleted keys have left in the heap leave little room for writes; a restart removes them", "holes", memory.Format(holeBytes))
		}
	}
}

// budgetBytes is the memory for all clients, the tracking table included.
func (s *Server) budgetBytes() int { return max(leastBudgetBytes, s.node.Engine().ClientMemoryBytes()) }

// poolBytes is what the tracking table leaves of the budget.
func (s *Server) poolBytes() int {
	total := s.budgetBytes()
	if total == math.MaxInt {
		return total
	}
	return total - min(s.tracking.SizeBytes(), total/trackingShare)
}

// watchMemory keeps the clients and the collector within what the data leaves.
func (s *Server) watchMemory() {
	var holes holeRecount
	for {
		ceilingBytes := memory.Ceiling(s.settings.Load().MaxMemoryBytes)
		holes.refresh(s.node.Engine(), s.Logger)
		s.node.Engine().SetMemoryLimit(engineLimit(ceilingBytes))
		memory.LimitCollector(ceilingBytes, engine.MappedBytes())
		s.tracking.SetMemoryLimit(s.budgetBytes() / trackingShare)
		s.pool.Trim()
		var tick <-chan time.Time
		if ceilingBytes > 0 {
			tick = time.After(memoryInterval)
		}
		select {
		case <-s.closed:
			return
		case <-s.memoryLimitChanged:
		case <-tick:
		}
	}
}

// OpenAccount is for memory that is held for a client of another protocol. It must be closed.
func (s *Server) OpenAccount() *budget.Account { return s.pool.Open(nil, 0) }

// replyQuota charges a reply as it is built.
type replyQuota struct {
	budget.Charge
	// deferredBytes, unless 0, is a size that was refused only because others hold the budget.
	deferredBytes int
}

// Allows implements resp.Quota.
func (q *replyQuota) Allows(totalBytes int) bool {
	err := q.Require(totalBytes)
	q.deferredBytes = 0
	if errors.Is(err, budget.ErrBusy) {
		q.deferredBytes = totalBytes
	}
	return err == nil
}
