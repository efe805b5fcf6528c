package server

import (
	"time"

	"rankd/cmd/rankd/internal/config"
)

// Figures are the server's own counters, for monitoring.
type Figures struct {
	Uptime                  time.Duration
	Clients, BlockedClients int
	UsedBytes               int
	Commands, ErrorReplies  int
	ByCommand               []CommandFigures
}

// CommandFigures are those of a command that has been called.
type CommandFigures struct {
	Name          string
	Calls, Failed int
	Spent         time.Duration
}

// Figures never waits for a command.
func (s *Server) Figures() Figures {
	f := Figures{
		Uptime: s.stats.clock(), Clients: len(s.connected()), BlockedClients: s.blocking.Blocked(), UsedBytes: s.usedBytes(),
		Commands: int(s.stats.commands.Load()), ErrorReplies: int(s.stats.errorReplies.Load()),
	}
	for name, c := range s.commands.byName {
		if calls := c.stats.calls.Load(); calls > 0 {
			f.ByCommand = append(f.ByCommand, CommandFigures{name, int(calls), int(c.stats.failed.Load()), time.Duration(c.stats.nanoseconds.Load())})
		}
	}
	return f
}

// Settings are those in force. They must not be changed.
func (s *Server) Settings() *config.Values { return s.settings.Load() }
