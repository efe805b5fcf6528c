package server

import (
	"maps"
	"time"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/reply"
)

// Stats is a copy of the server's counters, for monitoring.
type Stats struct {
	Uptime                  time.Duration
	Clients, BlockedClients int

	// UsedBytes is what maxmemory is compared with.
	UsedBytes, PeakBytes int
	// ClientBytes is the memory of all clients, and ClientBudgetBytes is its limit. Both include the tracking table.
	ClientBytes, ClientBudgetBytes int

	Commands, CommandsPerSecond               int
	InputBytes, OutputBytes                   int
	Connections, RejectedConnections          int
	OutputLimitDisconnections, EvictedClients int
	ErrorReplies                              int
	ErrorsByCode                              map[string]int
	// ByCommand has the commands that were called or rejected, sorted by name.
	ByCommand []CommandStats
}

// CommandStats is a copy of one command's counters.
type CommandStats struct {
	Name                    string
	Calls, Rejected, Failed int
	Spent                   time.Duration
}

// Stats never waits for a command.
func (s *Server) Stats() Stats {
	c, usedBytes := s.counters, s.usedBytes()
	stats := Stats{
		Uptime: c.clock(), Clients: len(s.clients.connected()), BlockedClients: s.blocking.Blocked(),
		UsedBytes: usedBytes, PeakBytes: int(c.peakBytes.Load()),
		ClientBytes: s.memory.pool.UsedBytes() + s.tracking.SizeBytes(), ClientBudgetBytes: s.memory.totalBytes(),
		Commands: int(c.commands.Load()), CommandsPerSecond: int(c.commandsPerSecond.Load()),
		InputBytes: int(c.inputBytes.Load()), OutputBytes: int(c.outputBytes.Load()),
		Connections: int(c.connections.Load()), RejectedConnections: int(c.rejectedConnections.Load()),
		OutputLimitDisconnections: int(c.outputLimitDisconnections.Load()), EvictedClients: int(c.evictedClients.Load()),
		ErrorReplies: int(c.errorReplies.Load()),
	}
	for _, command := range s.Commands.all {
		counted := &command.counters
		if calls, rejected := counted.calls.Load(), counted.rejected.Load(); calls+rejected > 0 {
			stats.ByCommand = append(stats.ByCommand, CommandStats{
				Name: command.Name, Calls: int(calls), Rejected: int(rejected), Failed: int(counted.failed.Load()),
				Spent: time.Duration(counted.nanoseconds.Load()),
			})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	stats.ErrorsByCode = maps.Clone(c.errorsByCode)
	return stats
}

// SessionStats counts the subscriptions, watches and tracked keys of all clients.
type SessionStats struct {
	Subscribers, Channels, Patterns, ShardChannels int
	Watchers                                       int
	// TrackedItems counts the pairs of a key and a client that has read it.
	Trackers, TrackedKeys, TrackedItems int
}

func (s *Server) sessionStats() SessionStats {
	stats := SessionStats{Channels: s.broker.Count(pubsub.Channel), Patterns: s.broker.Count(pubsub.Pattern), ShardChannels: s.broker.Count(pubsub.ShardChannel)}
	stats.Trackers, stats.TrackedKeys, stats.TrackedItems = s.tracking.Stats()
	for _, h := range s.clients.connected() {
		p := h.profile()
		stats.Subscribers += reply.OneIf(p.isSubscriber())
		stats.Watchers += reply.OneIf(p.watched > 0)
	}
	return stats
}
