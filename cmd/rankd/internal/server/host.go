package server

import (
	"time"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine"
)

var (
	_ engine.Host         = (*Server)(nil)
	_ engine.ShardHost    = (*Server)(nil)
	_ engine.GroupingHost = (*Server)(nil)
	_ engine.RelayHost    = (*Server)(nil)
)

// KeyChanged implements engine.Host.
func (s *Server) KeyChanged(db int, name []byte, by engine.Caller) {
	s.tracking.Changed(name, by)
	s.blocking.Changed(db, name)
	s.topLists.Changed(db, name)
}

// EndChanges implements engine.GroupingHost.
func (s *Server) EndChanges() { s.tracking.EndChanges() }

// Flushed implements engine.Host.
func (s *Server) Flushed() {
	s.tracking.Flushed()
	s.blocking.AllChanged() // A swap, or a snapshot from the leader, may have filled keys.
	s.topLists.AllChanged()
}

// Publish implements engine.Host.
func (s *Server) Publish(channel, message []byte) int { return s.broker.Publish(channel, message) }

// Audience implements engine.Host.
func (s *Server) Audience(channel []byte) int { return s.broker.CountReceivers(channel) }

// PublishToShard implements engine.ShardHost.
func (s *Server) PublishToShard(channel, message []byte) int {
	return s.broker.PublishToShard(channel, message)
}

// ShardAudience implements engine.ShardHost.
func (s *Server) ShardAudience(channel []byte) int {
	return s.broker.Subscribers(pubsub.ShardChannel, channel)
}

// Relay implements engine.RelayHost.
func (s *Server) Relay(entry int, toShard bool, channel, message []byte) {
	kind := pubsub.Channel
	if toShard {
		kind = pubsub.ShardChannel
	}
	s.relay.Publish(entry, kind, channel, message)
}

// Runs implements engine.Host.
func (s *Server) Runs(name []byte) bool { return s.Commands.Find(name) != nil }

// Now implements engine.Host.
func (s *Server) Now() time.Time { return time.Now() }
