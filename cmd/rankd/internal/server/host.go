package server

import (
	"time"

	"rankd/engine"
)

var _ engine.Host = (*Server)(nil)

// KeyChanged implements engine.Host.
func (s *Server) KeyChanged(db int, name []byte, by engine.Caller) {
	s.tracking.Changed(name, by)
	s.blocking.Changed(db, name)
	s.topLists.Changed(db, name)
}

// Flushed implements engine.Host.
func (s *Server) Flushed() {
	s.tracking.Flushed()
	s.blocking.AllChanged() // A snapshot from the leader may have filled keys.
	s.topLists.AllChanged()
}

// Publish implements engine.Host.
func (s *Server) Publish(channel, message []byte) int { return s.broker.Publish(channel, message) }

// Audience implements engine.Host.
func (s *Server) Audience(channel []byte) int { return s.broker.CountReceivers(channel) }

// Runs implements engine.Host.
func (s *Server) Runs(name []byte) bool { return s.Commands.Find(name) != nil }

// Now implements engine.Host.
func (s *Server) Now() time.Time { return time.Now() }
