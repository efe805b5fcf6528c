package server

import (
	"log/slog"
	"math"
	"runtime"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/tracking"
	"rankd/engine"
)

const (
	// reservedBytes is the part of the ceiling that is for the runtime, Pebble, Raft's queues and garbage.
	reservedBytes = 96 << 20
	// usualFragmentedBytes is the part of reservedBytes that is for the fragmentation that any heap has.
	usualFragmentedBytes = reservedBytes / 4
	// minBudgetBytes lets an operator connect and delete keys when the data is far past maxmemory.
	minBudgetBytes = 16 << 20
	// The tracking table may take one in this many bytes of the budget.
	trackingShare = 4

	// memoryInterval is how often the limits are adjusted to the size of the data.
	memoryInterval = 50 * time.Millisecond
)

// memoryBudget divides the ceiling that maxmemory sets among the engine, the clients and the tracking table.
type memoryBudget struct {
	engine   *engine.Engine
	tracking *tracking.Table
	logger   *slog.Logger

	pool         *budget.Pool
	retryTurn    chan struct{} // holds a token while a read runs again for lack of memory
	limitChanged chan struct{}
	evictionLog  evictionLog

	// Only watch uses these fields.
	collectedAt, warnedAt time.Time
	collectedDataBytes    int // the size of the data at collectedAt
}

func newMemoryBudget(e *engine.Engine, tracked *tracking.Table, logger *slog.Logger) *memoryBudget {
	m := &memoryBudget{engine: e, tracking: tracked, logger: logger, retryTurn: make(chan struct{}, 1), limitChanged: make(chan struct{}, 1)}
	m.pool = budget.NewPool(m.poolBytes)
	return m
}

// OpenAccount opens an account for a client of another protocol. The caller must close it.
func (s *Server) OpenAccount() *budget.Account { return s.memory.pool.Open(nil, 0) }

// setLimit takes the value of maxmemory, which is 0 for no limit.
func (m *memoryBudget) setLimit(maxMemoryBytes int) {
	m.engine.SetMemoryLimit(engineLimit(memory.Ceiling(maxMemoryBytes)))
	select {
	case m.limitChanged <- struct{}{}:
	default:
	}
}

// engineLimit subtracts the fragmentation that deleted keys have left in the heap. The
// data's size does not count it, and a client can make it as large as the data.
func engineLimit(ceilingBytes int) int {
	if ceilingBytes == 0 {
		return 0
	}
	fragmentedBytes := max(0, memory.Fragmented()-usualFragmentedBytes)
	// The garbage collector's headroom and its metadata also grow with the fragmentation.
	return max(1, ceilingBytes-reservedBytes-fragmentedBytes-fragmentedBytes/3)
}

// totalBytes is the memory for all clients, the tracking table included.
func (m *memoryBudget) totalBytes() int { return max(minBudgetBytes, m.engine.ClientMemoryBytes()) }

// poolBytes is what the tracking table leaves of totalBytes.
func (m *memoryBudget) poolBytes() int {
	total := m.totalBytes()
	if total == math.MaxInt {
		return total
	}
	return total - min(m.tracking.SizeBytes(), total/trackingShare)
}

// watch keeps the clients and the garbage collector within the memory that the data leaves.
func (m *memoryBudget) watch(settings func() *config.Values, stop <-chan struct{}) {
	for {
		ceilingBytes := memory.Ceiling(settings().MaxMemoryBytes)
		m.collectIfFragmented()
		m.engine.SetMemoryLimit(engineLimit(ceilingBytes))
		memory.LimitCollector(ceilingBytes, engine.MappedBytes())
		m.tracking.SetMemoryLimit(m.totalBytes() / trackingShare)
		m.pool.EnforceLimit()
		var tick <-chan time.Time
		if ceilingBytes > 0 {
			tick = time.After(memoryInterval)
		}
		select {
		case <-stop:
			return
		case <-m.limitChanged:
		case <-tick:
		}
	}
}

// collectIfFragmented runs the garbage collector after deletes, while fragmentation causes
// writes to be refused. Only a collection shows which free spaces have merged, and a server
// that refuses writes seldom starts one by itself.
func (m *memoryBudget) collectIfFragmented() {
	const interval = 2 * time.Second
	if m.engine.ClientMemoryBytes() >= minBudgetBytes || m.engine.SizeBytes() == m.collectedDataBytes ||
		time.Since(m.collectedAt) <= interval || memory.Fragmented() <= usualFragmentedBytes {
		return
	}
	m.collectedDataBytes = m.engine.SizeBytes()
	runtime.GC()
	m.collectedAt = time.Now()
	if fragmentedBytes := memory.Fragmented(); fragmentedBytes > reservedBytes && time.Since(m.warnedAt) > time.Minute {
		m.warnedAt = time.Now()
		m.logger.Warn("heap fragmentation from deleted keys leaves little memory for writes; a restart removes it", "fragmented", memory.Format(fragmentedBytes))
	}
}
