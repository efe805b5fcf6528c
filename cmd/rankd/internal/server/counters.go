package server

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/memory"
)

// counters are the live values that Stats copies.
type counters struct {
	started time.Time

	commands, inputBytes, outputBytes         atomic.Int64
	connections, rejectedConnections          atomic.Int64
	outputLimitDisconnections, evictedClients atomic.Int64
	errorReplies                              atomic.Int64
	commandsPerSecond, peakBytes              atomic.Int64

	mu           sync.Mutex
	errorsByCode map[string]int
}

type commandCounters struct {
	calls, nanoseconds, rejected, failed atomic.Int64
}

func newCounters() *counters { return &counters{started: time.Now(), errorsByCode: map[string]int{}} }

// clock is the time since the start, which is cheaper to read than the date.
func (c *counters) clock() time.Duration { return time.Since(c.started) }

func (c *counters) countError(err error) {
	// Scripts can make up codes, so their number and size need bounds.
	const maxCodes, maxCodeBytes = 128, 32
	code, _, _ := strings.Cut(err.Error(), " ")
	if len(code) > maxCodeBytes || !isPlainWord([]byte(code)) || strings.Contains(code, ":") {
		code = "ERR"
	}
	c.errorReplies.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.errorsByCode[code] > 0 || len(c.errorsByCode) < maxCodes {
		c.errorsByCode[strings.Clone(code)]++
	}
}

// usedBytes is what maxmemory is compared with. It also updates the peak.
func (s *Server) usedBytes() int {
	used := s.StartupBytes + s.node.Engine().SizeBytes()
	s.counters.peakBytes.Store(max(s.counters.peakBytes.Load(), int64(used)))
	return used
}

func (s *Server) sampleStats() {
	for ticks, before := time.Tick(time.Second), int64(0); ; {
		select {
		case <-s.closed:
			return
		case <-ticks:
		}
		commands := s.counters.commands.Load()
		s.counters.commandsPerSecond.Store(max(0, commands-before))
		before = commands
		s.usedBytes()
		memory.PaceCollector()
	}
}

// ResetStats sets the counters of the server and of its commands to zero.
func (s *Server) ResetStats() {
	c := s.counters
	all := []*atomic.Int64{
		&c.commands, &c.inputBytes, &c.outputBytes, &c.connections, &c.rejectedConnections,
		&c.outputLimitDisconnections, &c.evictedClients, &c.errorReplies, &c.peakBytes,
	}
	for _, command := range s.Commands.all {
		all = append(all, &command.counters.calls, &command.counters.nanoseconds, &command.counters.rejected, &command.counters.failed)
	}
	for _, counter := range all {
		counter.Store(0)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.errorsByCode)
}
