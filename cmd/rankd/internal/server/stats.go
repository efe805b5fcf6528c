package server

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/memory"
)

// stats are the counters behind INFO.
type stats struct {
	started      time.Time
	runID        string
	startupBytes int

	commands, inputBytes, outputBytes         atomic.Int64
	connections, rejectedConnections          atomic.Int64
	outputLimitDisconnections, evictedClients atomic.Int64
	errorReplies                              atomic.Int64
	commandsPerSecond, peakBytes              atomic.Int64

	mu     sync.Mutex
	errors map[string]int // by code
}

type commandStats struct {
	calls, nanoseconds, rejected, failed atomic.Int64
}

func newStats(startupBytes int) *stats {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return &stats{started: time.Now(), runID: hex.EncodeToString(id[:]), startupBytes: startupBytes, errors: map[string]int{}}
}

// clock is the time since the start, which is cheaper to read than the date.
func (s *stats) clock() time.Duration { return time.Since(s.started) }

func (s *stats) noteError(err error) {
	// Scripts can make up codes.
	const maxCodes, maxCodeBytes = 128, 32
	code, _, _ := strings.Cut(err.Error(), " ")
	if len(code) > maxCodeBytes || !isPlainWord([]byte(code)) || strings.Contains(code, ":") {
		code = "ERR"
	}
	s.errorReplies.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.errors[code] > 0 || len(s.errors) < maxCodes {
		s.errors[strings.Clone(code)]++
	}
}

// usedBytes is what maxmemory is compared with.
func (s *Server) usedBytes() int {
	used := s.stats.startupBytes + s.node.Engine().SizeBytes()
	s.stats.peakBytes.Store(max(s.stats.peakBytes.Load(), int64(used)))
	return used
}

func (s *Server) sampleStats() {
	for ticks, before := time.Tick(time.Second), int64(0); ; {
		select {
		case <-s.closed:
			return
		case <-ticks:
		}
		commands := s.stats.commands.Load()
		s.stats.commandsPerSecond.Store(max(0, commands-before))
		before = commands
		s.usedBytes()
		memory.PaceCollector()
	}
}

func configResetStat(c *client, _ [][]byte) error {
	s := c.server.stats
	counters := []*atomic.Int64{
		&s.commands, &s.inputBytes, &s.outputBytes, &s.connections, &s.rejectedConnections,
		&s.outputLimitDisconnections, &s.evictedClients, &s.errorReplies, &s.peakBytes,
	}
	for _, command := range c.server.commands.byName {
		counters = append(counters, &command.stats.calls, &command.stats.nanoseconds, &command.stats.rejected, &command.stats.failed)
	}
	for _, counter := range counters {
		counter.Store(0)
	}
	c.server.node.Engine().ResetStats()
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.errors)
	c.out.OK()
	return nil
}
